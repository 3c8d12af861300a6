package server

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// A Region is a Server that holds one part of a larger world. It has what internal/cluster/region needs beyond the
// game's API.
type Region struct {
	*Server
	// Unrestricted goes by the index of a world.Kind.
	Unrestricted []Unrestricted
}

// An Unrestricted is an entity type with all its fields, whatever their audience.
type Unrestricted struct {
	Name string
	Go   reflect.Type
	*bind.Projection
	// Local are the indexes of the struct's fields that the Projection leaves out.
	Local []int
}

// BecomeRegion takes a new server. Its IDs will start with prefix, and forward gets what other regions may need.
func (s *Server) BecomeRegion(prefix uint64, forward func(Forwarded)) (r Region, err error) {
	if s.config.ResumeGrace < 0 {
		return r, errors.New("players could not follow a region that moves: the ResumeGrace must not be negative")
	}
	r.Server = s
	for _, t := range s.types.Entities {
		open, tables := t.Type.Unrestricted(), s.types.Described.Tables
		if err := open.Validate(schema.ForEntity, tables); err != nil {
			return r, fmt.Errorf("with the fields of every audience: %w", err)
		}
		r.Unrestricted = append(r.Unrestricted, Unrestricted{open.Name, t.Go, bind.Bind(open, t.ValueType, tables).For(schema.Owner), t.LocalFields()})
	}
	s.world.BecomeRegion(prefix)
	s.limits.StreamBytes, s.forward = append(s.limits.StreamBytes, maxReadyBytes), forward
	s.welcome, err = s.config.handshake(s.types, true).Marshal()
	return r, err
}

// Idle stands in for a tick while the game must not run. Clients stay connected, and see a pause.
func (r Region) Idle(now time.Time) {
	r.notify(TickBegan)
	r.step = r.source.Cadence.Step(r.step.Tick+1, true)
	r.mu.Lock()
	arrivals := r.arrivals
	r.arrivals = slices.DeleteFunc(slices.Clone(arrivals), func(a arrival) bool { return a.session != "" })
	r.mu.Unlock()
	for _, a := range arrivals {
		if a.session != "" {
			r.admit(a)
		}
	}
	for _, p := range r.peers {
		p.readPackets(now)
	}
	r.receiveFromDeparted(now)
	r.notify(Stepped)
	r.sendFrame(now)
	r.pollLingering(now)
	r.notify(TickEnded)
}

// Abandon closes every connection with no disconnect packet, so that the clients look for their region again.
func (r Region) Abandon() {
	r.mu.Lock()
	waiting := r.arrivals
	r.arrivals, r.abandoned = nil, true
	r.mu.Unlock()
	for _, a := range waiting {
		_ = a.conn.Close()
	}
	for _, p := range slices.Concat(r.peers, r.departed) {
		p.end(errMoved, "")
	}
}

// Forwarded is a message for the viewers of an entity, or for the server that keeps it. It travels by its fields' names.
type Forwarded struct {
	Entity   uint64
	ToKeeper bool
	// Tick is that in which it was sent.
	Tick   int64
	Letter wire.Message // the name that other builds expect
	Refs   []uint64
}

// Deliver takes what another region has forwarded.
func (r Region) Deliver(f Forwarded) {
	switch index := f.Letter.Type - wire.FirstMessage; {
	case index < 0 || index >= len(r.types.Messages):
		r.config.Logger.Error("afterimage: another server sent a message of no known type", "type", index)
	case f.ToKeeper:
		r.deliverToKeeper(f)
	default:
		m := message.New(r.types.Messages[index])
		m.Message, m.RefIDs = f.Letter, f.Refs
		// Peers that have come since may have had it from its sender. Any whose queue is full is disconnected.
		_ = Recipients{server: r.Server, kind: toViewers, entity: f.Entity, joinedBy: f.Tick}.enqueue(m)
	}
}

// deliverToKeeper hands a message to the game in the next tick, or passes it on if its entity has left by then.
func (s *Server) deliverToKeeper(f Forwarded) {
	s.Post(func() {
		switch e := s.world.Find(f.Entity); {
		case e == nil:
		case e.Mirrored:
			s.forward(f)
		default:
			t := s.types.Messages[f.Letter.Type-wire.FirstMessage]
			if value, _, err := message.Decode(t, t.Binding, &f.Letter, f.Refs); err != nil {
				s.config.Logger.Error("afterimage: another server sent a bad message", "error", err)
			} else {
				s.inboxes[t.Index].Add(nil, value)
			}
		}
	})
}
