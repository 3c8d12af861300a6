package server

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// Neighbours is the rest of the world, as a region's server needs it.
type Neighbours interface {
	// Forward stamps a message that the game has sent, and takes it to the other regions that may need it.
	Forward(*Forwarded)
	// Locate returns the region that has an entity or a player, if this one knows.
	Locate(subject uint64) (region int, known bool)
	Regions() int
	// IsFollowed reports whether a message that was sent to a player while it was elsewhere has yet to reach it.
	IsFollowed(player uint64) bool
	// IsElsewhere reports whether another region should have a Transfer, and notes which in its Toward.
	IsElsewhere(*Transfer) bool
}

// A Stamp names a message. Its Number rises with each one of its region.
type Stamp struct {
	Region int
	Number uint64
	Tick   int64
}

// An Addressee is whom a forwarded message is for.
type Addressee uint8

// The addressees. All but ToWorld have a subject, which is an entity or a player.
const (
	ToViewers Addressee = iota
	ToWorld
	ToKeeper
	ToPlayer
)

// Forwarded is a message as regions pass it on. It travels and is stored by its fields' names.
type Forwarded struct {
	Stamp   Stamp
	To      Addressee
	Subject uint64
	// Zone, if InZone is set, narrows ToWorld. Except are players.
	Zone   string
	InZone bool
	Except []uint64

	// Regions are those that one ToViewers is sent to. Zones are its subject's, which is Guarded if more than those
	// decide who sees it.
	Regions []int
	Zones   []string
	Guarded bool

	// One that follows its subject gets a new Stamp in each region. Sent is its first, and After are those of the
	// messages that must come before it. Age is in ticks.
	Sent  Stamp
	After []Stamp
	Age   int64

	// Value is in persist's format, which any build can read. It is the text of an error if Failed is set.
	Type       string
	Value      []byte
	Call       uint32
	Failed     bool
	Caused     []uint64
	Unreliable bool

	outgoing *message.Outgoing
}

// FollowsSubject reports whether the message is for one region only: whichever has its subject.
func (f *Forwarded) FollowsSubject() bool { return f.To >= ToKeeper }

// forward returns nil for a message that only this server needs.
func (r Recipients) forward(m *message.Outgoing) *Forwarded {
	s := r.server
	if s.neighbours == nil {
		return nil
	}
	to, subject := ToWorld, r.entity
	switch {
	case r.kind == toViewers:
		to = ToViewers
	case r.kind == toKeeper:
		to = ToKeeper
	case r.kind == toOne && (r.only.moved || s.neighbours.IsFollowed(r.only.id)) && !slices.Contains(r.except, r.only):
		to, subject = ToPlayer, r.only.sender.ID
	case r.kind == toOne || !r.worldWide:
		return nil
	}
	f := &Forwarded{
		To: to, Subject: subject, Zone: r.zone, InZone: r.kind == toZone, Unreliable: m.Stream == wire.Unreliable,
		Type: s.types.Messages[m.Type-wire.FirstMessage].Type.Name, outgoing: m,
	}
	for _, p := range r.except {
		if p != nil {
			f.Except = append(f.Except, p.id)
		}
	}
	s.neighbours.Forward(f)
	return f
}

// Export fills in what another server needs of a message that was sent here.
func (r Region) Export(f *Forwarded) {
	m := f.outgoing
	if f.Value != nil || m == nil {
		return
	}
	f.Call, f.Failed, f.Caused, f.Value = m.Call, m.Failed, r.forwardedCaused(m, f.Subject), m.Body
	if t := r.types.Messages[m.Type-wire.FirstMessage]; !m.Failed {
		value, _, _ := message.Decode(t, bodyOf(t), &m.Message, m.RefIDs) // this server has encoded it
		f.Value, _ = persist.Marshal(reflect.NewAt(bodyOf(t).Go, value).Interface())
	}
}

// bodyOf returns what a server sends of a type.
func bodyOf(t *registry.Message) *bind.Binding { return cmp.Or(t.Reply, t.Binding) }

func (r Region) encode(f *Forwarded) (*message.Outgoing, error) {
	t := r.messagesByName[f.Type]
	if t == nil {
		return nil, errors.New("this server's schema lacks it")
	}
	m := message.New(t)
	if f.Failed {
		m.Failed, m.Body = true, f.Value
	} else {
		value := bodyOf(t).New(1)
		err := persist.Unmarshal(f.Value, reflect.NewAt(bodyOf(t).Go, value).Interface())
		if err == nil {
			m, err = message.Encode(t, bodyOf(t), value, r.config.MaxDatagram)
		}
		if err != nil {
			return nil, err
		}
	}
	m.Call, m.Caused = f.Call, f.Caused
	return m, nil
}

// Deliver takes a message for this region's peers, or for its game in the next tick.
func (r Region) Deliver(f *Forwarded) {
	m := f.outgoing
	if m == nil {
		var err error
		if m, err = r.encode(f); err != nil {
			r.WarnOnce("afterimage: a message from a server of another version is dropped", "type", f.Type, "error", err)
			return
		}
	}
	to := Recipients{server: r.Server, kind: toViewers, entity: f.Subject}
	switch {
	case f.To == ToKeeper:
		r.deliverToKeeper(f.Subject, m)
		return
	case f.To == ToPlayer:
		to.kind, to.only = toOne, r.peersByID[f.Subject]
	case f.InZone:
		to.kind, to.zone = toZone, f.Zone
	case f.To == ToWorld:
		to.kind = toAll
	}
	for _, id := range f.Except {
		to.except = append(to.except, r.peerEvenIfDeparted(id))
	}
	if to.enqueue(m, f) != nil && f.To == ToPlayer && !f.Unreliable {
		to.only.disconnect(queueFull)
	}
}

// deliverToKeeper hands a message to the game in the next tick, if its entity is still there.
func (s *Server) deliverToKeeper(entity uint64, m *message.Outgoing) {
	s.Post(func() {
		if t := s.types.Messages[m.Type-wire.FirstMessage]; s.Exists(entity) {
			value, _, _ := message.Decode(t, t.Binding, &m.Message, m.RefIDs) // this server has encoded it
			s.inboxes[t.Index].Add(nil, value)
		}
	})
}
