package netcode

import (
	"crypto/cipher"
	"math/bits"

	"golang.org/x/crypto/chacha20poly1305"
)

// Kind is the type of a packet.
type Kind byte

// The packets of the standard. All but Request are encrypted.
const (
	Request Kind = iota
	Denied
	Challenge
	Response
	KeepAlive
	Payload
	Disconnect
)

// Sizes in bytes.
const (
	MaxPayload = 1200
	MaxPacket  = 1 + 8 + MaxPayload + tagSize
)

// KindOf returns the kind that a packet claims to be. An empty packet claims to be a Request.
func KindOf(packet []byte) Kind {
	if len(packet) == 0 || packet[0] == 0 {
		return Request
	}
	if kind := Kind(packet[0] & 0x0f); kind != Request {
		return kind
	}
	return Disconnect + 1
}

func (k Kind) allows(bodySize int) bool {
	switch k {
	case Denied, Disconnect:
		return bodySize == 0
	case Challenge, Response:
		return bodySize == challengeSize
	case KeepAlive:
		return bodySize == 8
	default:
		return bodySize >= 1 && bodySize <= MaxPayload
	}
}

// KeepAliveBody returns what a keep-alive packet carries.
func KeepAliveBody(clientIndex, maxClients int) []byte {
	return le.AppendUint32(le.AppendUint32(nil, uint32(clientIndex)), uint32(maxClients))
}

// Cipher seals or opens the packets of one direction of one connection. It is not safe for concurrent use.
type Cipher struct {
	aead   cipher.AEAD
	seen   replayWindow
	nonce  sequenceNonce // a field, because a local would escape through the interface
	header [len(version) + 8 + 1]byte
}

// NewCipher returns the cipher for one of a token's keys.
func NewCipher(key *Key, protocol uint64) *Cipher {
	c := &Cipher{aead: must(chacha20poly1305.New(key[:]))}
	le.PutUint64(c.header[copy(c.header[:], version):], protocol)
	return c
}

// Seal appends a packet to dst. The caller must never use a sequence number twice under one key.
func (c *Cipher) Seal(dst []byte, kind Kind, sequence uint64, body []byte) []byte {
	width := max(1, (bits.Len64(sequence)+7)/8)
	prefix := byte(width)<<4 | byte(kind)
	nonce := c.nonce.of(sequence)
	dst = append(append(dst, prefix), nonce[4:4+width]...)
	return c.aead.Seal(dst, nonce, body, c.associated(prefix))
}

// Open decrypts a packet in place. It refuses one that is malformed, forged or replayed.
func (c *Cipher) Open(packet []byte) (kind Kind, body []byte, ok bool) {
	kind = KindOf(packet)
	if kind == Request || kind > Disconnect {
		return 0, nil, false
	}
	width := int(packet[0] >> 4)
	if width < 1 || width > 8 || len(packet) < 1+width+tagSize {
		return 0, nil, false
	}
	var digits [8]byte
	copy(digits[:], packet[1:1+width])
	sequence, guarded := le.Uint64(digits[:]), kind >= KeepAlive
	if guarded && c.seen.has(sequence) {
		return 0, nil, false
	}
	sealed := packet[1+width:]
	body, err := c.aead.Open(sealed[:0], c.nonce.of(sequence), sealed, c.associated(packet[0]))
	if err != nil {
		return 0, nil, false
	}
	if guarded {
		c.seen.add(sequence)
	}
	return kind, body, kind.allows(len(body))
}

func (c *Cipher) associated(prefix byte) []byte {
	c.header[len(c.header)-1] = prefix
	return c.header[:]
}
