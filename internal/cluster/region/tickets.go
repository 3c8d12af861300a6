package region

import (
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"time"

	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/rooms"
	"golang.org/x/crypto/chacha20poly1305"
)

const (
	// A client is given a new ticket every ticketRenewal. Each lasts two of those, and the time in which it may resume.
	ticketRenewal = 30 * time.Second
	// maxTicketData bounds the player's data that a ticket holds.
	maxTicketData = 512
)

// A Key is a world's secret.
type Key [32]byte

// identify gives every region the same identity for an entity, and the client no hint of its ID, which counts spawns.
func (k Key) identify(observer, entity uint64) uint64 {
	var input [len(k) + 2*8]byte
	binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(append(input[:0], k[:]...), observer), entity)
	sum := sha256.Sum256(input[:])
	return binary.BigEndian.Uint64(sum[:]) >> (64 - wire.IdentityBits)
}

// Tickets let clients claim their players at any region. A client can neither read nor forge one.
type Tickets struct {
	Key Key
	// Now tells the world's time. Grace is the servers' ResumeGrace.
	Now   func() time.Duration
	Grace time.Duration
}

// A Ticket travels by its fields' names.
type Ticket struct {
	Player  uint64
	Expires time.Duration
	// Account is rooms.AccountOf the player's data. Text is that data, if it is a short string.
	Account, Text string
}

// IsTicket tells a hello's ticket from the secret of a session.
func IsTicket(resume []byte) bool { return len(resume) > uplink.SessionBytes }

func (t *Tickets) cipher() cipher.AEAD {
	key := sha256.Sum256(append(t.Key[:], "tickets"...))
	aead, _ := chacha20poly1305.NewX(key[:]) // the key has the right size
	return aead
}

func (t *Tickets) issue(player uint64, data any) []byte {
	ticket := Ticket{Player: player, Expires: t.Now() + 2*ticketRenewal + t.Grace, Account: rooms.AccountOf(data)}
	if text, _ := data.(string); len(text) <= maxTicketData {
		ticket.Text = text
	}
	plain, _ := persist.Marshal(&ticket) // only deep nesting fails
	nonce := make([]byte, chacha20poly1305.NonceSizeX)
	rand.Read(nonce)
	return t.cipher().Seal(nonce, nonce, plain, nil)
}

var errForeignTicket = errors.New("the ticket is not from this world")

// Open returns what a ticket says. It returns that with the error of one that has expired.
func (t *Tickets) Open(sealed []byte) (ticket Ticket, err error) {
	if len(sealed) < chacha20poly1305.NonceSizeX {
		return ticket, errForeignTicket
	}
	plain, err := t.cipher().Open(nil, sealed[:chacha20poly1305.NonceSizeX], sealed[chacha20poly1305.NonceSizeX:], nil)
	switch {
	case err != nil || persist.Unmarshal(plain, &ticket) != nil:
		return Ticket{}, errForeignTicket
	case t.Now() > ticket.Expires:
		return ticket, errors.New("the ticket has expired; join again")
	}
	return ticket, nil
}
