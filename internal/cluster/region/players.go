package region

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server"
)

// departureTime is how long a client may take to move on, once its player has.
const departureTime = 15 * time.Second

const roomPrefix = "region-"

// Room returns the name under which clients join a region.
func Room(region int) string { return roomPrefix + strconv.Itoa(region) }

// OfRoom undoes Room.
func OfRoom(room string, regions int) (region int, ok bool) {
	region, err := strconv.Atoi(strings.TrimPrefix(room, roomPrefix))
	return region, err == nil && region >= 0 && region < regions && room == Room(region)
}

// players has a region's players. Each client is told where its player is heading, and the player is handed over once
// the client is ready.
type players struct {
	present, departed []*player
	byID              map[uint64]*player // of those present
	// parked has the connections that wait for their players, by ID.
	parked map[uint64]afterimage.Conn
	// playersChanged is set when one joins or leaves the game.
	playersChanged bool
	// destroyed has the entities that were destroyed since the tick prunedIn.
	destroyed map[uint64]bool
	prunedIn  int64
}

type player struct {
	*server.Peer
	id uint64
	// toward is the region ahead, or this one.
	toward         int
	crossings      int64
	status, sent   wire.RegionStatus
	departedAfter  int64 // a tick
	staleOverrides []staleOverride
}

func (r *Region) addPlayer(peer *server.Peer) {
	p := &player{Peer: peer, id: peer.Sender().ID, toward: r.config.Index}
	p.status = wire.RegionStatus{Ticket: r.config.Key.ticket(p.id), Room: Room(r.config.Index)}
	r.present, r.byID[p.id] = append(r.present, p), p
}

func (r *Region) removePlayer(p *player) {
	r.present = slices.DeleteFunc(r.present, func(other *player) bool { return other == p })
	delete(r.byID, p.id)
}

// registerPlayers adds and removes those that join and leave the game in this tick.
func (r *Region) registerPlayers() {
	for _, peer := range r.server.Joined() {
		r.addPlayer(peer)
		r.playersChanged = true
		if !r.canCarry(peer.Data()) {
			r.config.Log.Error("a player's data cannot travel: give an example of it as the world's PlayerData",
				"type", fmt.Sprintf("%T", peer.Data()))
			peer.Kick("the server is not set up to move this player's data between servers")
		}
	}
	for _, peer := range r.server.Left() {
		r.removePlayer(r.byID[peer.Sender().ID])
		r.playersChanged = true
	}
}

func (r *Region) admitPlayer(state *server.PlayerState, now time.Time) error {
	data, err := r.readData(state.Data)
	if err != nil {
		return fmt.Errorf("a player's data cannot be read: %w", err)
	} else if r.byID[state.ID] != nil {
		return fmt.Errorf("the player with ID %d is here already", state.ID)
	}
	peer := r.server.Admit(state, data, now)
	r.addPlayer(peer)
	r.Crossings.Arrived = append(r.Crossings.Arrived, (*afterimage.Peer)(peer))
	return nil
}

func (r *Region) isDeparting(id uint64) bool {
	return slices.ContainsFunc(r.departed, func(p *player) bool { return p.id == id })
}

func (r *Region) routePlayers() {
	servers := r.cluster.Servers()
	for _, p := range r.present {
		p.status.Servers, p.status.Stalled = servers, false
		if points := p.Sender().Points; len(points) > 0 {
			r.route(p, pointOf(points[0]))
		}
		if p.status.Crossing != 0 && p.ReadyFor() == p.status.Crossing {
			r.leaveWithOwned(p)
		}
		p.sendStatus()
	}
	r.departed = slices.DeleteFunc(r.departed, func(p *player) bool {
		if r.tick()-p.departedAfter > r.ticksIn(departureTime) {
			p.EndDeparted()
		}
		p.status.Left, p.status.Stalled = p.status.Left || p.Sender().MessagesDelivered(), false
		p.sendStatus()
		return p.Ended()
	})
}

// route decides from a player's viewpoint which region to connect to, and whether to cross.
func (r *Region) route(p *player, at partition.Point) {
	here, beyond := r.config.Index, r.box.Beyond(at)
	toward := r.config.Map.Find(at)
	if toward == here {
		toward = r.nearest(at, p.toward)
	}
	// Once asked to cross, a player is not called back unless it has come back.
	crossing := toward != here && r.cluster.Reachable(toward) &&
		(beyond > r.slack() || beyond > 0 && p.status.Crossing != 0)
	if !crossing {
		p.status.Crossing = 0
	} else if p.status.Crossing == 0 || toward != p.toward {
		p.crossings++
		p.status.Crossing = p.crossings
	}
	if toward != p.toward {
		p.toward, p.status.Toward = toward, ""
		if toward != here {
			p.status.Toward = Room(toward)
		}
	}
}

// nearest returns the closest other region within the margin, or this one. It favours the one chosen before.
func (r *Region) nearest(at partition.Point, before int) int {
	margin := r.config.Margin
	best, least := r.config.Index, margin
	for _, other := range r.othersNear(partition.Box{Min: at, Max: at}, margin+margin/4) {
		box := r.config.Map.Box(other)
		distance := box.Beyond(at)
		if other == before {
			distance -= margin / 4
		}
		if distance < least {
			best, least = other, distance
		}
	}
	return best
}

func (r *Region) leaveWithOwned(p *player) {
	out := r.leaving[p.toward]
	out.players = append(out.players, p)
	r.leaving[p.toward] = out
	for _, id := range p.Sender().Owned(r.world) {
		if e := r.world.Find(id); !e.Mirrored {
			r.leave(e, p.toward)
		}
	}
}

// sendStatus sends the region status to a new session, or when it has changed.
func (p *player) sendStatus() {
	status, sent := &p.status, &p.sent
	same := status.Toward == sent.Toward && status.Crossing == sent.Crossing && status.Left == sent.Left &&
		status.Stalled == sent.Stalled && slices.Equal(status.Servers, sent.Servers)
	// A client that acknowledges nothing must not make them pile up.
	if p.TakeNewSession() || !same && !p.Sender().RegionStatusPending() {
		p.Sender().SendRegionStatus(status)
		p.sent = *status
	}
}
