package server

import (
	"fmt"
	"maps"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema/registry"
	"github.com/afterimage/afterimage/internal/server/snapshot"
)

const queueFull = "too many messages were waiting to be sent"

// Recipients says which peers a message goes to.
type Recipients struct {
	server    *Server
	only      *Peer
	except    []*Peer
	zone      string
	entity    uint64
	kind      recipientsKind
	worldWide bool
}

type recipientsKind uint8

const (
	toAll recipientsKind = iota
	toOne
	toZone
	toViewers
	toKeeper
)

// Only addresses this peer.
func (p *Peer) Only() Recipients { return Recipients{server: p.server, kind: toOne, only: p} }

// Everyone addresses all of this server's peers.
func (s *Server) Everyone() Recipients { return Recipients{server: s} }

// InZone addresses the peers in a zone.
func (s *Server) InZone(zone string) Recipients {
	return Recipients{server: s, kind: toZone, zone: zone}
}

// ViewersOf addresses the peers that see an entity in the next frame.
func (s *Server) ViewersOf(e uint64) Recipients {
	return Recipients{server: s, kind: toViewers, entity: e}
}

// KeeperOf addresses the server that keeps an entity.
func (s *Server) KeeperOf(e uint64) Recipients {
	return Recipients{server: s, kind: toKeeper, entity: e}
}

// WorldWide extends Everyone or InZone to the peers of all regions.
func (r Recipients) WorldWide() Recipients {
	r.worldWide = true
	return r
}

// Except leaves out some peers.
func (r Recipients) Except(peers ...*Peer) Recipients {
	r.except = slices.Concat(r.except, peers)
	return r
}

// Send sends a message. The value must not change afterwards, as a Tap may keep it.
func (r Recipients) Send(t *registry.Message, value unsafe.Pointer) error {
	s := r.server
	s.mustHave(&t.Declared)
	m, err := message.Encode(t, t.Binding, value, s.config.MaxDatagram)
	if err != nil {
		return err
	}
	s.inboxes[t.Index].Echo(t, value)
	if r.kind == toKeeper {
		if r.forward(m) == nil {
			s.deliverToKeeper(r.entity, m)
		}
		return nil
	}
	for _, tap := range s.taps {
		if tap.Sent != nil {
			tap.Sent(t.Index, value, r.only)
		}
	}
	return r.send(m)
}

func (r Recipients) send(m *message.Outgoing) error {
	f := r.forward(m)
	if f != nil && f.FollowsSubject() {
		return nil
	}
	return r.enqueue(m, f)
}

// Received returns the messages of a type that have arrived in this tick.
func (s *Server) Received(t *registry.Message) []message.Item[*Peer] {
	s.mustHave(&t.Declared)
	return s.inboxes[t.Index].Items
}

// enqueue takes a Forwarded too, if other regions have the same message.
func (r Recipients) enqueue(m *message.Outgoing, f *Forwarded) (err error) {
	r.server.messagesSent++
	m.Order = r.server.messagesSent
	if f != nil && f.FollowsSubject() {
		f = nil
	} else if f != nil && !f.Unreliable {
		r.server.recent.addMessage(f, m, r.server.step.Tick)
	}
	if r.kind == toViewers {
		r.multicast(m, f)
		return nil
	}
	r.markExcepted(true)
	defer r.markExcepted(false)
	for p := range r.candidates {
		if p.excepted || p.Err() != nil || f != nil && !p.isLiveFor(f, m) {
			continue
		}
		if p.sender.Queued()+m.Size() <= r.server.config.MaxQueuedBytes {
			p.sender.Enqueue(m)
			continue
		}
		err = fmt.Errorf("afterimage: %w: a peer has %d bytes waiting", message.ErrQueueFull, p.sender.Queued())
		if m.Stream == wire.Unreliable {
			p.sender.MessagesDropped++
		} else if r.kind != toOne {
			p.disconnect(queueFull)
		}
	}
	return err
}

// multicast leaves the message for the next frame, when it is known who sees the entity.
func (r Recipients) multicast(m *message.Outgoing, f *Forwarded) {
	s, id := r.server, r.entity
	tick, except := s.step.Tick, map[*Peer]bool{}
	for _, p := range r.except {
		except[p] = true
	}
	admits := func(observer uint64) bool {
		p := s.peerEvenIfDeparted(observer)
		return p != nil && p.joinedTick <= tick && !except[p] && (f == nil || p.isLiveFor(f, m))
	}
	s.source.Multicasts[id] = append(s.source.Multicasts[id], snapshot.Multicast{Outgoing: m, Admits: admits})
}

func (r Recipients) candidates(yield func(*Peer) bool) {
	switch r.kind {
	case toOne:
		yield(r.only)
	case toZone:
		maps.Keys(r.server.members[r.zone])(yield)
	default:
		slices.Values(r.server.peers)(yield)
	}
}

func (r Recipients) markExcepted(excepted bool) {
	for _, p := range r.except {
		if p != nil && p.server == r.server { // an echo has no sender, and another server has its own goroutine
			p.excepted = excepted
		}
	}
}
