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

// handle has a reply wait for the entities that its handler touched or, if it comes later, those of its tick so far.
func (p *Peer) handle(t *registry.Message, call uint32, request unsafe.Pointer) {
	var sent *message.Outgoing
	touched := &p.server.touched
	handling := true
	touched.byHandler, touched.handling = touched.byHandler[:0], true
	p.server.handlers[t.Index](p, request, func(answer unsafe.Pointer, err error) {
		if sent != nil {
			return
		}
		sent = p.reply(t, call, answer, err)
		if !handling {
			sent.Caused = p.caused(touched.inTick())
		}
	})
	handling, touched.handling = false, false
	if sent != nil {
		sent.Caused = p.caused(touched.byHandler)
	}
}

// maxCaused bounds the entities that are sent at once with a reply.
const maxCaused = 1024

// caused lists touched entities once each: the peer's own first, and then the latest.
func (p *Peer) caused(touched []uint64) []uint64 {
	var own, others []uint64
	listed := map[uint64]bool{}
	for _, id := range slices.Backward(touched) {
		if listed[id] {
			continue
		}
		listed[id] = true
		if p.owns(p.server.world.FindPast(id)) {
			own = append(own, id)
		} else if len(others) < maxCaused {
			others = append(others, id)
		}
	}
	all := slices.Concat(own, others)
	return all[:min(len(all), maxCaused)]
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

// A touchLog remembers the last entities that the game has spawned, fetched or changed, since a reply may have to wait for them.
type touchLog struct {
	ring              [256]uint64
	count, beforeTick uint64
	// byHandler is all that the handler under way has touched.
	byHandler []uint64
	handling  bool
}

func (t *touchLog) add(id uint64) {
	t.ring[t.count%uint64(len(t.ring))] = id
	t.count++
	if t.handling {
		t.byHandler = append(t.byHandler, id)
	}
}

// inTick lists the last that were added in this tick.
func (t *touchLog) inTick() (ids []uint64) {
	for n := t.count - min(t.count-t.beforeTick, uint64(len(t.ring))); n < t.count; n++ {
		ids = append(ids, t.ring[n%uint64(len(t.ring))])
	}
	return ids
}
