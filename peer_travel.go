package afterimage

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/afterimage/afterimage/internal/border"
	"github.com/afterimage/afterimage/internal/client/redial"
	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/snapshot"
)

const maxReadyBytes = binary.MaxVarintLen64

var (
	errMoved        = errors.New("the player has moved to another server")
	errNoConnection = errors.New("the player has no connection to this server")
)

// journey is a peer's part in a world of several servers.
type journey struct {
	// admitted is set for one that joined elsewhere. It is unseated until it has had a connection here.
	admitted, unseated bool
	acquainted         bool
	readyFor           int64
	moved              bool
}

// guest keeps the methods that the cluster package calls out of the Peer's API.
type guest struct{ p *Peer }

func (g guest) Peer() any                { return g.p }
func (g guest) Sender() *snapshot.Sender { return g.p.sender }
func (g guest) Dismiss()                 { g.p.end(errMoved, "") }
func (g guest) Gone() bool               { return g.p.err != nil }

func (g guest) Describe() (*border.Player, error) {
	p, f := g.p, g.p.sender
	player := &border.Player{
		ID: f.ID, Owned: slices.Clone(f.Owned(p.server.world)), Fixed: p.fixed, Aimed: p.aimed, Radius: f.Radius,
		Zones: f.Zones(), Overrides: f.Overrides(), Relevance: f.Relevance(), Tolerance: f.Tolerance,
		Budget: f.Budget.Limit, Points: slices.Clone(f.Points), Inputs: p.queue.Backlog(p.server.step.Tick),
	}
	for _, e := range p.following {
		player.Following = append(player.Following, uint64(e))
	}
	var errs []error
	for _, r := range p.server.rules {
		group, err := persist.Marshal(r.groupOf(p))
		player.Groups, errs = append(player.Groups, group), append(errs, err)
	}
	return player, errors.Join(errs...)
}

// configure undoes Describe, but for the inputs.
func (g guest) configure(player *border.Player) {
	p, f, w := g.p, g.p.sender, g.p.server.world
	p.following, p.fixed, p.aimed = nil, player.Fixed, player.Aimed
	f.Points, f.Radius, f.Tolerance, f.Budget.Limit = player.Points, player.Radius, player.Tolerance, player.Budget
	p.setZones(player.Zones)
	for _, id := range player.Following {
		p.following = append(p.following, Entity(id))
	}
	for _, id := range player.Owned {
		f.Own(w, id)
	}
	for id, shown := range player.Overrides {
		f.Override(id, shown)
	}
	for id, factor := range player.Relevance {
		f.SetRelevance(w, id, factor)
	}
	for i, r := range p.server.rules[:min(len(p.server.rules), len(player.Groups))] {
		if err := r.join(p, func(group any) error { return persist.Unmarshal(player.Groups[i], group) }); err != nil {
			p.Kick("the game's rules have changed; join again")
		}
	}
}

func (g guest) Seat(conn redial.Carrier) bool {
	p := g.p
	if !p.admitted || p.session != "" || p.err != nil || p.moved {
		return false
	}
	if !p.unseated {
		// The client has given up the session that began here, before it could be resumed.
		player, _ := g.Describe() // a group that could not be written would not have come
		p.sender, p.reader, p.mail = p.server.newSender(p.sender.ID), uplink.Reader{}, message.ReceiveQueue{}
		g.configure(player)
	}
	_ = p.conn.Close()
	p.conn, p.lost, p.unseated, p.acquainted, p.readyFor = conn, nil, false, false, 0
	return true
}

func (g guest) Unacquainted() bool {
	was := g.p.acquainted
	g.p.acquainted = true
	return !was
}

func (g guest) ReadyFor() int64 {
	if g.p.err != nil || g.p.mail.HoldsFrom(wire.FirstChannel) {
		return 0
	}
	return g.p.readyFor
}

func (g guest) Depart() {
	p, s := g.p, g.p.server
	p.moved, s.departed = true, append(s.departed, p)
	s.peers = slices.DeleteFunc(s.peers, func(other *Peer) bool { return other == p })
	delete(s.peersByID, p.sender.ID)
	s.members.remove(p)
}

// hearReady takes a parcel of the notice stream.
func (p *Peer) hearReady(parcel []byte) error {
	s := wire.Scanner{Rest: parcel}
	p.readyFor = s.Frame()
	return s.Err()
}
