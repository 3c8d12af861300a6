package netcode

import (
	"crypto/cipher"
	"crypto/rand"

	"golang.org/x/crypto/chacha20poly1305"
)

const (
	challengeTokenSize = 300
	challengeSize      = 8 + challengeTokenSize
)

// Challenger makes the challenges that a client must echo, to show that it receives at the address it sends from.
// It is not safe for concurrent use.
type Challenger struct {
	aead     cipher.AEAD
	sequence uint64
	nonce    sequenceNonce
}

// NewChallenger returns a Challenger with a random key.
func NewChallenger() *Challenger {
	var key Key
	rand.Read(key[:])
	return &Challenger{aead: must(chacha20poly1305.New(key[:]))}
}

// Challenge returns the body of a Challenge packet.
func (c *Challenger) Challenge(clientID uint64) []byte {
	sequence := c.sequence
	c.sequence++
	plain := padded(le.AppendUint64(nil, clientID), challengeTokenSize-tagSize)
	return c.aead.Seal(le.AppendUint64(nil, sequence), c.nonce.of(sequence), plain, nil)
}

// Verify reports whether the body of a Response packet echoes a challenge made for this client.
func (c *Challenger) Verify(body []byte, clientID uint64) bool {
	if len(body) != challengeSize {
		return false
	}
	plain, err := c.aead.Open(nil, c.nonce.of(le.Uint64(body)), body[8:], nil)
	return err == nil && le.Uint64(plain) == clientID
}
