package server

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// A Handler answers a request, by calling reply once, at once or in a later tick.
type Handler func(p *Peer, request unsafe.Pointer, reply func(answer unsafe.Pointer, err error))

// Handle sets the handler of a request type.
func (s *Server) Handle(t *registry.Message, handler Handler) {
	s.mustHave(&t.Declared)
	s.handlers[t.Index] = handler
}

// handle has a reply wait for the entities that its handler touched and, if it comes later, for those of its tick so far.
func (p *Peer) handle(t *registry.Message, call uint32, request unsafe.Pointer) {
	var sent *message.Outgoing
	var caused []uint64
	touched := &p.server.touched
	handling := true
	touched.byHandler, touched.handling = touched.byHandler[:0], true
	touched.unanswered++
	p.server.handlers[t.Index](p, request, func(answer unsafe.Pointer, err error) {
		if sent != nil {
			return
		}
		touched.unanswered--
		sent = p.reply(t, call, answer, err)
		if !handling {
			sent.Caused, sent.Touches, sent.TouchCount = caused, touched.inTick, len(touched.inTick.IDs)
			touched.shared = true
		}
	})
	handling, touched.handling = false, false
	slices.Sort(touched.byHandler)
	if caused = slices.Clone(slices.Compact(touched.byHandler)); sent != nil {
		sent.Caused = caused
	}
}

// maxForwardedCaused bounds the entities that are named with a reply that follows its player to another server.
const maxForwardedCaused = 1024

// forwardedCaused lists the entities that such a reply waits for, with the player's own first, and then the latest.
func (s *Server) forwardedCaused(m *message.Outgoing, player uint64) []uint64 {
	var own, others []uint64
	add := func(id uint64) {
		if e := s.world.Find(id); e != nil && e.Access.Owner == player {
			own = append(own, id)
		} else if len(others) < maxForwardedCaused {
			others = append(others, id)
		}
	}
	for _, id := range m.Caused {
		add(id)
	}
	for i := range m.TouchCount {
		add(m.Touches.IDs[m.TouchCount-1-i])
	}
	all := slices.Concat(own, others)
	return all[:min(len(all), maxForwardedCaused)]
}

func (p *Peer) reply(t *registry.Message, call uint32, answer unsafe.Pointer, err error) (m *message.Outgoing) {
	if err == nil {
		m, err = message.Encode(t, t.Reply, answer, p.server.config.MaxDatagram)
	}
	if err != nil {
		m = message.New(t)
		m.Failed, m.Body = true, []byte(wire.TrimReason(err.Error()))
	}
	m.Call = call
	if p.Only().send(m) != nil {
		p.disconnect("too many replies were waiting to be sent")
	}
	return m
}

// refuse answers a request with an error. For a plain message it does nothing.
func (p *Peer) refuse(t *registry.Message, call uint32, why string) {
	if t.Reply != nil {
		p.reply(t, call, nil, errors.New(why))
	}
}

// A touchLog notes the entities that the game spawns, fetches or changes, while a reply may have to wait for them.
type touchLog struct {
	// byHandler is all that the handler under way has touched.
	byHandler  []uint64
	handling   bool
	unanswered int
	// inTick is shared once a reply holds it.
	inTick *message.Touches
	shared bool
}

func (t *touchLog) beginTick() {
	if t.inTick == nil || t.shared {
		t.inTick, t.shared = new(message.Touches), false
	}
	t.inTick.IDs = t.inTick.IDs[:0]
	t.handling = false // a handler may have panicked
}

func (t *touchLog) wanted() bool { return t.handling || t.unanswered > 0 }

func (s *Server) touch(id uint64) {
	if s.touched.handling {
		s.touched.byHandler = append(s.touched.byHandler, id)
	}
	if e := s.world.Find(id); e != nil && e.NoteTouch(s.step.Tick) {
		s.touched.inTick.IDs = append(s.touched.inTick.IDs, id)
	}
}
