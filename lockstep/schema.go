package lockstep

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/internal/lockstep/tickinput"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// A Schema is what a relay and its clients must agree on. I is a player's input: a struct with net tags.
type Schema[I any] struct {
	compiled
	err error
}

// compiled is the part of a Schema that does not depend on I.
type compiled struct {
	described schema.Schema
	binding   *bind.Binding
	handshake []byte
	cadence   clock.Cadence
}

// NewSchema describes a game that runs at 1 to 128 ticks a second. Put the version of its rules in the name, so that
// builds that would desync refuse each other. A mistake is reported by [NewRelay] and [NewClient].
func NewSchema[I any](name string, tickRate int) *Schema[I] {
	s := new(Schema[I])
	if err := s.compile(name, tickRate); err != nil {
		s.err = fmt.Errorf("lockstep: schema %q: %w", name, err)
	}
	return s
}

func (s *Schema[I]) compile(name string, tickRate int) (err error) {
	if tickRate < 1 || tickRate > schema.MaxTickRate {
		return fmt.Errorf("the tick rate is %d; choose one from 1 to %d", tickRate, schema.MaxTickRate)
	}
	if s.binding, err = bind.Compile[I](bind.Options{}); err != nil {
		return err
	}
	// The suffix tells a client that replicates state why it is refused.
	s.described = schema.Schema{Name: name + " (lockstep)", TickRate: tickRate, Inputs: []*schema.Type{s.binding.Type}}
	s.cadence = clock.Cadence{TickRate: tickRate, SendRate: tickRate}
	s.handshake, err = wire.Handshake{Schema: &s.described}.Marshal()
	return err
}

func (c *compiled) ticks(d time.Duration) int64 { return int64(c.cadence.Frames(d)) }

// checkHandshake checks the hello or welcome of the peer, "client" or "server".
func (c *compiled) checkHandshake(handshake []byte, peer string) error {
	theirs, err := wire.ParseHandshake(handshake, peer)
	if err != nil {
		return err
	}
	server, client := &c.described, theirs.Schema
	if peer == "server" {
		server, client = client, server
	}
	if difference := schema.Difference(server, client); difference != "" {
		return errors.New("the client's schema differs from the relay's: " + difference)
	}
	return nil
}

// format describes one player's inputs.
func (s *Schema[I]) format() tickinput.Format {
	scratch := new(I)
	return tickinput.Format{
		Seats: 1, Size: s.binding.MaxBytes(), Variable: s.binding.Type.Struct().Size().Variable,
		Check: func(value []byte) error { return s.binding.Unmarshal(unsafe.Pointer(scratch), value, nil) },
	}
}
