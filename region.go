package afterimage

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/border"
	"github.com/afterimage/afterimage/internal/probe"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/server/snapshot"
)

func init() { border.Enter = enterRegion }

// region keeps the methods that the cluster package calls out of the Server's API.
type region struct {
	*Server
	types []border.Type
}

func enterRegion(server any, prefix uint64, forward func(border.Parcel)) (_ border.Server, err error) {
	s := server.(*Server)
	if s.config.ResumeGrace < 0 {
		return nil, errors.New("players could not follow a region that moves: the ResumeGrace must not be negative")
	}
	r := region{Server: s}
	for _, t := range s.schema.entities {
		options := bind.Options{Name: t.config.Name, Open: true}
		if t.config.Prediction != NotPredicted {
			options.Prediction = predictions[PredictedByAll]
		}
		open, err := s.schema.bind(t.goType, options)
		if err != nil {
			return nil, fmt.Errorf("with the fields of every audience: %w", err)
		}
		r.types = append(r.types, border.NewType(t.goType, open))
	}
	s.world.BecomeRegion(prefix)
	s.limits.StreamBytes, s.forward = append(s.limits.StreamBytes, maxReadyBytes), forward
	s.welcome, err = s.config.welcome(s.schema, true)
	return r, err
}

// Mirrored reports whether an entity is kept by another server of the same world. This one can read it, with
// [Table.Peek], [Scope.All] and the searches, but not change it; see [Server.KeeperOf].
func (s *Server) Mirrored(e Entity) bool {
	found := s.world.Find(uint64(e))
	return found != nil && found.Mirrored
}

func (r region) Source() *snapshot.Source { return &r.source }

func (r region) Types() []border.Type { return r.types }

func (r region) Guest(peer any) border.Guest { return guest{peer.(*Peer)} }

func (r region) SkipTo(tick int64) {
	r.step.Tick, r.source.Frame = tick, r.source.Cadence.Frame(tick)
}

func (r region) Idle(now time.Time) {
	r.reach(probe.TickBegan)
	r.step.begin(r.step.Tick+1, r.TickRate(), true)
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
	r.hearDeparted(now)
	r.reach(probe.Stepped)
	r.sendFrame(now)
	r.reach(probe.TickEnded)
}

func (r region) Admit(player *border.Player, data any, now time.Time) border.Guest {
	p := r.newPeer(arrival{conn: noConn{}, data: data}, player.ID)
	p.admitted, p.unseated, p.joinedTick = true, true, r.step.Tick+1
	p.lost, p.lostAt = errNoConnection, now
	guest{p}.configure(player)
	p.queue.TakeOver(&player.Inputs, r.step.Tick+1)
	r.peers = append(r.peers, p)
	r.frames.add([]*Peer{p})
	return guest{p}
}

func (r region) Abandon() {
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

func (r region) Deliver(parcel border.Parcel) {
	if index := parcel.Message(); index < 0 || index >= len(r.schema.messages) {
		r.config.Logger.Error("afterimage: another server sent a message of no known type", "type", index)
		return
	}
	if parcel.ToKeeper {
		r.Post(func() { r.deliverToKeeper(parcel) })
		return
	}
	t := r.schema.messages[parcel.Message()]
	letter := &snapshot.Message{
		Message: parcel.Letter, Stream: t.stream(), RefIDs: parcel.Refs, NewestOnly: t.config.Delivery == NewestOnly,
	}
	// Those who have come since may have had it from its sender. Any whose queue is full is sent away.
	_ = Recipients{server: r.Server, kind: toViewers, entity: Entity(parcel.Entity), joinedBy: parcel.Tick}.post(letter)
}

// deliverToKeeper runs at the start of a tick.
func (s *Server) deliverToKeeper(parcel border.Parcel) {
	switch e := s.world.Find(parcel.Entity); {
	case e == nil:
	case e.Mirrored:
		s.forward(parcel)
	default:
		t := s.schema.messages[parcel.Message()]
		body, err := t.open(&message.Received{Message: parcel.Letter})
		if err == nil {
			err = s.trays[t.index].add(t.body, nil, 0, body, parcel.Refs)
		}
		if err != nil {
			s.config.Logger.Error("afterimage: another server sent a bad message", "error", err)
		}
	}
}

// hearDeparted keeps up the sessions of players who have moved on, and forgets those that have ended.
func (s *Server) hearDeparted(now time.Time) {
	before := len(s.departed)
	s.departed = slices.DeleteFunc(s.departed, func(p *Peer) bool {
		if p.readPackets(now); p.err != nil {
			p.leaveRules()
		}
		return p.err != nil
	})
	if len(s.departed) < before {
		s.frames.dropEnded()
	}
}
