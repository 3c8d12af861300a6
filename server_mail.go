package afterimage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/afterimage/afterimage/internal/border"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/snapshot"
)

// What one peer's messages may cost a tick. The rest wait for the next.
const (
	maxMessagesPerTick = 2048 // on each channel
	// maxInflatedPerTick is an average. It keeps a trickle of well-compressed letters from costing gigabytes.
	maxInflatedPerTick = 256 << 10
)

const queueFull = "too many messages were waiting to be sent"

// Recipients says which peers a message goes to.
type Recipients struct {
	server   *Server
	only     *Peer
	except   []*Peer
	zone     string
	entity   Entity
	kind     recipientsKind
	joinedBy int64 // a tick, if set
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

// ViewersOf addresses the peers that see an entity when state is next sent. In a world of several servers, those on
// the others get it too, at most once.
func (s *Server) ViewersOf(e Entity) Recipients {
	return Recipients{server: s, kind: toViewers, entity: e}
}

// KeeperOf addresses the server that keeps an entity, which is this one unless it is [Server.Mirrored]. That server
// receives the message in a later tick, with no peer as its sender. Between servers it arrives at most once.
func (s *Server) KeeperOf(e Entity) Recipients {
	return Recipients{server: s, kind: toKeeper, entity: e}
}

// Except leaves out some peers, such as the one that a message came from.
func (r Recipients) Except(peers ...*Peer) Recipients {
	r.except = slices.Concat(r.except, peers)
	return r
}

// send is post for a letter that starts here, and so may be for other servers too.
func (r Recipients) send(l *snapshot.Message) error {
	s := r.server
	parcel := border.Parcel{Entity: uint64(r.entity), Tick: s.step.Tick, Letter: l.Message, Refs: l.RefIDs}
	switch parcel.ToKeeper = r.kind == toKeeper; {
	case parcel.ToKeeper && !s.Mirrored(r.entity):
		local := parcel
		s.Post(func() { s.deliverToKeeper(local) })
	case r.entity != 0 && s.forward != nil:
		s.forward(parcel)
	}
	if parcel.ToKeeper {
		return nil
	}
	return r.post(l)
}

func (r Recipients) post(l *snapshot.Message) (err error) {
	r.server.letters++
	if l.Order = r.server.letters; r.kind == toViewers {
		r.multicast(l)
		return nil
	}
	r.markExcepted(true)
	defer r.markExcepted(false)
	for p := range r.candidates {
		if p.excepted || p.Err() != nil {
			continue
		}
		if p.sender.Queued()+l.Size() <= r.server.config.MaxQueuedBytes {
			p.sender.Enqueue(l)
			continue
		}
		err = fmt.Errorf("afterimage: %w: a peer has %d bytes waiting", ErrQueueFull, p.sender.Queued())
		if r.kind != toOne && l.Stream != wire.Unreliable {
			p.Kick(queueFull)
		}
	}
	return err
}

// multicast leaves the letter for the next frame, when it is known who sees the entity.
func (r Recipients) multicast(l *snapshot.Message) {
	s, id := r.server, uint64(r.entity)
	joinedBy, except := cmp.Or(r.joinedBy, s.step.Tick), map[*Peer]bool{}
	for _, p := range r.except {
		except[p] = true
	}
	admits := func(observer uint64) bool {
		p := s.peersByID[observer]
		return p != nil && p.joinedTick <= joinedBy && !except[p]
	}
	s.source.Multicasts[id] = append(s.source.Multicasts[id], snapshot.Multicast{Message: l, Admits: admits})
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

func (p listener) Message(stream int, seq int64, letter []byte) error {
	if stream == wire.FirstChannel+len(p.server.schema.described.Channels) {
		return p.hearReady(letter)
	}
	return p.mail.Add(stream, seq, letter)
}

func (p listener) WantsMessages() bool { return p.mail.Bytes() < p.server.config.MaxQueuedBytes }

// openMail hands the peer's messages to the game.
func (p *Peer) openMail() {
	p.inflated = max(p.inflated-maxInflatedPerTick, 0)
	// A step sees a peer join before anything hears from it.
	if p.err != nil || p.mail.Empty() || p.joinedTick == p.server.step.Tick {
		return
	}
	stream, count := wire.Unreliable, 0
	err := p.mail.Drain(func(l *message.Received) (bool, error) {
		if l.Stream != stream {
			stream, count = l.Stream, 0
		}
		if count++; count > maxMessagesPerTick || !p.mayOpen(l) {
			return false, nil
		}
		return true, p.open(l)
	})
	if err != nil {
		p.fail(fmt.Errorf("the client sent a bad message: %w", err))
	}
}

// mayOpen is false once a handler has kicked the peer, or the letter would cost more inflating than a tick allows.
func (p *Peer) mayOpen(l *message.Received) bool {
	return p.err == nil && (!l.Deflated || p.inflated <= maxInflatedPerTick)
}

func (p *Peer) open(l *message.Received) error {
	s := p.server
	t, err := s.schema.typeOf(l)
	if err != nil {
		return err
	}
	if t.config.Sender == FromServer {
		return fmt.Errorf("only the server may send %s", t.body.Type.Name)
	}
	refs := make([]uint64, len(l.Refs))
	for i, name := range l.Refs {
		refs[i] = p.sender.EntityOf(name)
	}
	// Ownership can change while a message is under way, so this is no fault of the client's.
	if t.config.Sender == FromOwner && (len(refs) == 0 || !p.owns(s.world.Find(refs[0]))) {
		p.refuse(t, l.Call, "only the entity's owner may ask this")
		return nil
	}
	if t.config.Delivery == NewestOnly && !p.mail.IsNewest(l) {
		return nil
	}
	if t.reply != nil && !s.handled[t.index] {
		p.refuse(t, l.Call, "the server does not handle "+t.body.Type.Name)
		return nil
	}
	body, err := t.open(l)
	if err != nil {
		return err
	}
	if l.Deflated {
		p.inflated += len(body)
	}
	return s.trays[t.index].add(t.body, p, l.Call, body, refs)
}
