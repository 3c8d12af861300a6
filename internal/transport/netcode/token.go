package netcode

import (
	"crypto/rand"
	"errors"
	"fmt"

	"golang.org/x/crypto/chacha20poly1305"
)

const (
	tokenSize   = 2048
	sealedSize  = 1024
	requestSize = 1 + len(version) + 8 + 8 + chacha20poly1305.NonceSizeX + sealedSize
)

// Token is a connect token as a client sees it.
type Token struct {
	Protocol         uint64
	Created, Expires uint64 // Unix seconds
	Route

	nonce  [chacha20poly1305.NonceSizeX]byte
	sealed [sealedSize]byte
}

// Grant is the private part of a token, which only the issuer and the server can read. Its user data is all zeros.
type Grant struct {
	ClientID uint64
	Route
}

// Seal encrypts grant into the token. Set Protocol and Expires first: the seal covers them.
func (t *Token) Seal(key *Key, grant *Grant) {
	rand.Read(t.nonce[:])
	plain := grant.appendTo(le.AppendUint64(nil, grant.ClientID))
	aead := must(chacha20poly1305.NewX(key[:]))
	aead.Seal(t.sealed[:0], t.nonce[:], padded(plain, sealedSize-tagSize), t.appendTerms(nil))
}

// Bytes returns the token in the form that a client is given.
func (t *Token) Bytes() []byte {
	data := append(make([]byte, 0, tokenSize), version...)
	data = le.AppendUint64(data, t.Protocol)
	data = le.AppendUint64(data, t.Created)
	data = le.AppendUint64(data, t.Expires)
	return padded(t.appendTo(t.appendSeal(data)), tokenSize)
}

// ParseToken is the reverse of Bytes.
func ParseToken(data []byte) (*Token, error) {
	if len(data) != tokenSize {
		return nil, fmt.Errorf("it has %d bytes, not %d", len(data), tokenSize)
	}
	r := reader(data)
	if string(r.bytes(len(version))) != version {
		return nil, errors.New("it is not for netcode 1.02")
	}
	t := &Token{Protocol: r.uint64(), Created: r.uint64(), Expires: r.uint64()}
	if t.Created > t.Expires {
		return nil, errors.New("it expires before it was created")
	}
	copy(t.nonce[:], r.bytes(len(t.nonce)))
	copy(t.sealed[:], r.bytes(sealedSize))
	if err := t.read(&r); err != nil {
		return nil, err
	}
	return t, nil
}

// Request returns the packet with which a client presents the token.
func (t *Token) Request() []byte {
	return t.appendSeal(t.appendTerms([]byte{byte(Request)}))
}

func (t *Token) appendTerms(data []byte) []byte {
	return le.AppendUint64(le.AppendUint64(append(data, version...), t.Protocol), t.Expires)
}

func (t *Token) appendSeal(data []byte) []byte {
	return append(append(data, t.nonce[:]...), t.sealed[:]...)
}

// TokenID tells tokens apart. It is the seal's authentication tag.
type TokenID [tagSize]byte

// Claim is a genuine token as a server sees it.
type Claim struct {
	ID      TokenID
	Expires uint64
	Grant
}

// OpenRequest returns the token in a request packet if it is genuine and unexpired at the Unix time now.
// It overwrites the packet.
func OpenRequest(packet []byte, key *Key, protocol, now uint64) (claim Claim, ok bool) {
	if len(packet) != requestSize || KindOf(packet) != Request {
		return Claim{}, false
	}
	r := reader(packet[1:])
	terms := r[:len(version)+8+8]
	if string(r.bytes(len(version))) != version || r.uint64() != protocol {
		return Claim{}, false
	}
	if claim.Expires = r.uint64(); claim.Expires <= now {
		return Claim{}, false
	}
	nonce, sealed := r.bytes(chacha20poly1305.NonceSizeX), r.bytes(sealedSize)
	claim.ID = TokenID(sealed[sealedSize-tagSize:])
	r, err := must(chacha20poly1305.NewX(key[:])).Open(sealed[:0], nonce, sealed, terms)
	if err != nil {
		return Claim{}, false
	}
	claim.ClientID = r.uint64()
	ok = claim.read(&r) == nil
	return claim, ok
}
