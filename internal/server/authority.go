package server

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A grant is a peer's authority over one entity. Every correction begins a new one, so that updates which were made
// before the client knew of it are ignored.
type grant struct {
	peer   *Peer
	entity *world.Entity
	// since is the first frame that can tell the client of it.
	since, baseline, seq int64
	agreed               []byte
	table                *Table
	judge                func(current, proposed unsafe.Pointer) bool
	playout
	// One that has come from another region may lack the judge that it had there. One that is handedOver stays until its
	// client has moved, which would otherwise give the entity up.
	lacksJudge, handedOver bool
}

// Delegate hands an entity's state to a peer. judge, if set, may reject or correct each update.
func (t *Table) Delegate(e uint64, p *Peer, judge func(current, proposed unsafe.Pointer) bool) error {
	s, found := t.server, t.server.find(e)
	if found == nil || found.Kind != t.kind || p == nil || p.Err() != nil {
		return fmt.Errorf("afterimage: cannot delegate: the %s or the peer is gone", t.kind.Type.Name)
	}
	for v := range schema.Viewer(schema.Viewers) {
		size, most := uplink.MaxStateBytes(t.kind.For(v).Layout), s.config.MaxDatagram-wire.UnreliableMargin
		if size > most {
			return fmt.Errorf("afterimage: %s can take %d bytes, and a delegated entity at most %d; lower a len",
				t.kind.Type.Name, size, most)
		}
	}
	if g := s.grants[found.ID]; g != nil && g.peer == p {
		g.judge, g.lacksJudge = judge, false // it changes no hands
		return nil
	}
	s.Reclaim(e)
	g := &grant{peer: p, entity: found, table: t, judge: judge}
	s.grants[found.ID], found.Access.Authority = g, p.sender.ID
	s.renew(g)
	return nil
}

// SetJudge sets the judge for entities that are delegated without one, or in another region.
func (t *Table) SetJudge(judge func(current, proposed unsafe.Pointer) bool) { t.judge = judge }

// Reclaim takes back an entity that was delegated. Updates still under way are ignored.
func (s *Server) Reclaim(e uint64) {
	if g := s.grants[e]; g != nil {
		delete(s.grants, e)
		g.entity.Access.Authority = 0
		g.peer.sender.Regrant(e)
	}
}

// Authority returns the peer that an entity is delegated to, or nil.
func (s *Server) Authority(e uint64) *Peer {
	if g := s.grants[e]; g != nil && !g.handedOver {
		return g.peer
	}
	return nil
}

func (s *Server) renew(g *grant) {
	g.since, g.seq, g.agreed = s.source.Frame+1, 0, g.pack(g.entity.Value)
	g.updates, g.playing = nil, false
	g.peer.sender.Regrant(g.entity.ID)
}

func (g *grant) projection() *bind.Projection {
	return g.entity.Kind.For(g.peer.sender.ViewerOf(g.entity)).Projection
}

func (g *grant) pack(value unsafe.Pointer) []byte {
	packed, _ := uplink.Pack(nil, g.projection(), value)
	for _, id := range g.projection().AppendRefs(nil, value) {
		packed = binary.AppendUvarint(packed, id)
	}
	return packed
}

// overruled reports whether the server holds something other than what the client last knew or sent.
func (g *grant) overruled() bool { return !bytes.Equal(g.pack(g.entity.Value), g.agreed) }

// renewGrants runs before each frame. Whatever the server holds that the client did not send is a correction.
func (s *Server) renewGrants() {
	for id, g := range s.grants {
		switch {
		case g.handedOver && !g.entity.Dead && g.peer.err == nil:
		case g.entity.Dead || g.entity.Mirrored || g.peer.Err() != nil:
			s.Reclaim(id)
		case !g.peer.catchingUp && g.overruled(): // a client that crosses keeps its own value at the first frame
			s.renew(g)
		}
	}
}

func (p uplinkHandler) State(st *uplink.State) {
	g := p.server.grants[p.sender.EntityOf(st.NetID)]
	if g == nil || g.peer != p.Peer || p.moved || g.entity.Mirrored || st.Seq <= g.seq && st.OldestBaseline == g.baseline ||
		st.OldestBaseline < g.since || st.OldestBaseline != p.sender.OldestBaselineOf(st.Slot) {
		return
	}
	if !g.listed {
		g.listed, p.proposals = true, append(p.proposals, g)
	}
	g.baseline, g.seq = st.OldestBaseline, st.Seq
	g.add(update{st.Time, slices.Clone(st.Packed)})
	p.timing.Note(float64(p.server.step.Tick) + 0.5 - st.Time) // it should leave a tick in hand
}

func (p *Peer) applyProposals() {
	p.proposals = slices.DeleteFunc(p.proposals, func(g *grant) bool {
		// A change by the server since the last frame wins.
		if p.err != nil || p.server.grants[g.entity.ID] != g || g.entity.Dead || g.overruled() {
			g.updates = nil
		} else if err := g.apply(); err != nil {
			p.fail(fmt.Errorf("the client sent a bad %s: %w", g.entity.Kind.Type.Name, err))
		}
		g.listed = len(g.updates) > 0
		g.playing = g.playing && g.listed
		return !g.listed
	})
}

// apply gives the entity its state for this tick, if the game accepts it. Only one is judged, so sending faster gains
// nothing.
func (g *grant) apply() error {
	proposed, err := g.propose(float64(g.peer.server.step.Tick))
	if proposed == nil || err != nil {
		return err
	}
	// Packed again, because rounding a rotation twice need not give the same lanes.
	g.agreed = g.pack(proposed)
	judge := g.judge
	if judge == nil {
		judge = g.table.judge
	}
	if current := g.table.Get(g.entity.ID); judge == nil || judge(current, proposed) {
		g.table.values.Copy(current, proposed)
	}
	return nil
}
