// Package netcode reads and writes the tokens and packets of the netcode 1.02 standard
// (https://github.com/mas-bandwidth/netcode). It has no sockets and no clock, and it opens no packet that is forged or
// replayed. Start at [Token] for the handshake, and at [Cipher] for all later packets.
package netcode

import (
	"crypto/cipher"
	"encoding/binary"

	"golang.org/x/crypto/chacha20poly1305"
)

const (
	version = "NETCODE 1.02\x00"
	tagSize = chacha20poly1305.Overhead
)

var le = binary.LittleEndian

// Key is a secret key.
type Key = [chacha20poly1305.KeySize]byte

// sequenceNonce holds four zero bytes, then a sequence number.
type sequenceNonce [chacha20poly1305.NonceSize]byte

func (n *sequenceNonce) of(sequence uint64) []byte {
	le.PutUint64(n[4:], sequence)
	return n[:]
}

// must unwraps a cipher's constructor. Given a Key, it fails only where Go is set to forbid ChaCha20 altogether.
func must(aead cipher.AEAD, err error) cipher.AEAD {
	if err != nil {
		panic(err)
	}
	return aead
}

// reader consumes a buffer. Its callers check first that the buffer is long enough for anything they may read.
type reader []byte

func (r *reader) bytes(n int) []byte {
	head := (*r)[:n]
	*r = (*r)[n:]
	return head
}

func (r *reader) uint16() uint16 { return le.Uint16(r.bytes(2)) }
func (r *reader) uint32() uint32 { return le.Uint32(r.bytes(4)) }
func (r *reader) uint64() uint64 { return le.Uint64(r.bytes(8)) }

func padded(data []byte, size int) []byte {
	return append(data, make([]byte, size-len(data))...)
}
