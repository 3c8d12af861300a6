package server

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// SinglesKeeper is the region that keeps what WorldSingle returns.
const SinglesKeeper = 0

// A Region is a Server that holds one part of a larger world. It has what internal/cluster/region needs beyond the
// game's API.
type Region struct {
	*Server
	// Unrestricted goes by the index of a world.Kind.
	Unrestricted []Unrestricted

	messagesByName map[string]*registry.Message
}

// An Unrestricted is an entity type with all its fields, whatever their audience.
type Unrestricted struct {
	Name string
	Go   reflect.Type
	*bind.Projection
	// Local are the indexes of the struct's fields that the Projection leaves out.
	Local []int
}

// BecomeRegion takes a new server. Its IDs will start with prefix, and no other's.
func (s *Server) BecomeRegion(index int, prefix uint64, neighbours Neighbours) (r Region, err error) {
	if s.config.ResumeGrace < 0 {
		return r, errors.New("players could not follow a region that moves: the ResumeGrace must not be negative")
	}
	r.Server, r.messagesByName = s, map[string]*registry.Message{}
	for _, t := range s.types.Messages {
		r.messagesByName[t.Type.Name] = t
	}
	for _, t := range s.types.Entities {
		open, tables := t.Type.Unrestricted(), s.types.Described.Tables
		if err := open.Validate(schema.ForEntity, tables); err != nil {
			return r, fmt.Errorf("with the fields of every audience: %w", err)
		}
		r.Unrestricted = append(r.Unrestricted, Unrestricted{open.Name, t.Go, bind.Bind(open, t.ValueType, tables).For(schema.Owner), t.LocalFields()})
	}
	s.world.BecomeRegion(prefix)
	s.limits.StreamBytes, s.neighbours = append(s.limits.StreamBytes, maxReadyBytes), neighbours
	s.region, s.keepsSingles = index, index == SinglesKeeper
	s.welcome, err = s.config.handshake(s.types, true).Marshal()
	return r, err
}

// Idle stands in for a tick while the game must not run. Clients stay connected.
func (r Region) Idle(now time.Time, paused bool) {
	r.notify(TickBegan)
	r.step = r.source.Cadence.Step(r.step.Tick+1, paused || r.paused)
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

// AfterStep does at once what would wait for the end of the tick, so that the world can be stored or handed over.
func (r Region) AfterStep() {
	for _, p := range slices.Concat(r.left, r.lateOwners) {
		p.destroyOwned()
	}
	r.reclaimUnjudged()
	r.world.FindExposedWrites(r.step.Tick)
}

// Arriving reports whether a connection waits for the next tick.
func (r Region) Arriving() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.arrivals) > 0
}

// SpawnSingle is WorldSingle for the type that has an ID.
func (r Region) SpawnSingle(id uint64) {
	for _, t := range r.tables {
		if t.kind.SingleID == id {
			t.WorldSingle()
		}
	}
}

// Place returns the server's region and its neighbours, which are nil for a lone server.
func (s *Server) Place() (region int, neighbours Neighbours) { return s.region, s.neighbours }
