package afterimage

import (
	"bytes"
	"fmt"
	"unsafe"

	"github.com/afterimage/afterimage/internal/bind"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/uplink"
	"github.com/afterimage/afterimage/internal/wire"
	"github.com/afterimage/afterimage/internal/world"
)

// A grant is a peer's authority over one entity. Every correction begins a new one, so that updates which were made
// before the client knew of it are ignored.
type grant struct {
	peer   *Peer
	entity *world.Entity
	// since is the first frame that can tell the client of it.
	since, floor, seq int64
	agreed            []byte
	// judge applies an update if the game accepts it.
	judge func(p *bind.Projection, packed []byte) error
}

// Delegate hands an entity's state to a peer, until [Server.Reclaim] or the peer leaves. The client then changes it
// through [View.Delegated]. Each update goes to judge, before the step: return false to reject it, or change proposed
// to correct it. The client is told of either, and of any change that the server makes itself.
// The error is for a type too large for one datagram.
func (t *Table[T]) Delegate(e Entity, p *Peer, judge func(current, proposed *T) bool) error {
	s, found := t.server, t.server.find(e)
	if found == nil || found.Kind != t.kind || p.err != nil {
		return nil
	}
	for v := range schema.Teammate + 1 {
		if size, most := uplink.MaxStateBytes(t.kind.For(v).Layout), s.config.MaxDatagram-wire.LooseMargin; size > most {
			return fmt.Errorf("afterimage: %s can take %d bytes, and a delegated entity at most %d; lower a len, or split it",
				t.kind.Type.Name, size, most)
		}
	}
	s.Reclaim(e)
	g := &grant{peer: p, entity: found}
	g.judge = func(projection *bind.Projection, packed []byte) error {
		current, _ := t.Get(e)
		proposed := *current
		err := uplink.Unpack(packed, projection, unsafe.Pointer(&proposed))
		if err != nil {
			return err
		}
		// Packed again, because rounding a rotation twice need not give the same lanes.
		if g.agreed, _ = uplink.Pack(nil, projection, unsafe.Pointer(&proposed)); judge(current, &proposed) {
			*current = proposed
		}
		return nil
	}
	s.grants[found.ID], found.Access.Authority = g, p.feed.ID
	s.renew(g)
	return nil
}

// Reclaim takes back an entity that was delegated. Updates still under way are ignored.
func (s *Server) Reclaim(e Entity) {
	if g := s.grants[uint64(e)]; g != nil {
		delete(s.grants, uint64(e))
		g.entity.Access.Authority = 0
		g.peer.feed.Regrant(uint64(e))
	}
}

// Authority returns the peer that an entity is delegated to, or nil.
func (s *Server) Authority(e Entity) *Peer {
	if g := s.grants[uint64(e)]; g != nil {
		return g.peer
	}
	return nil
}

func (s *Server) renew(g *grant) {
	g.since, g.seq, g.agreed = s.source.Frame+1, 0, g.pack()
	g.peer.feed.Regrant(g.entity.ID)
}

func (g *grant) projection() *bind.Projection {
	return g.entity.Kind.For(g.peer.feed.ViewerOf(g.entity)).Projection
}

func (g *grant) pack() []byte {
	packed, _ := uplink.Pack(nil, g.projection(), g.entity.Value)
	return packed
}

// reviewGrants runs before each frame. Whatever the server holds that the client did not send is a correction.
func (s *Server) reviewGrants() {
	for id, g := range s.grants {
		if g.entity.Dead || g.peer.err != nil {
			s.Reclaim(Entity(id))
		} else if !bytes.Equal(g.pack(), g.agreed) {
			s.renew(g)
		}
	}
}

func (p listener) State(st *uplink.State) error {
	s := p.server
	g := s.grants[p.feed.EntityOf(st.Name)]
	if g == nil || g.peer != p.Peer || g.entity.Dead || st.Seq <= g.seq && st.Floor == g.floor ||
		st.Floor < g.since || st.Floor != p.feed.FloorOf(st.Slot) {
		return nil
	}
	if !bytes.Equal(g.pack(), g.agreed) {
		s.renew(g) // the server has changed it since the last frame, and that wins
		return nil
	}
	g.floor, g.seq = st.Floor, st.Seq
	return g.judge(g.projection(), st.Packed)
}
