package region

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/cluster/build"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/world"
)

// departureTime is how long a client may take to move on, once its player has.
const departureTime = 15 * time.Second

const roomPrefix, nextSuffix = "region-", "-next"

// Room returns the name under which clients join a region.
func Room(region int) string { return roomPrefix + strconv.Itoa(region) }

// OfRoom undoes Room. next is set for the room of the region's next holder, in a planned move.
func OfRoom(room string, regions int) (region int, next, ok bool) {
	room, next = strings.CutSuffix(room, nextSuffix)
	region, err := strconv.Atoi(strings.TrimPrefix(room, roomPrefix))
	return region, next, err == nil && region >= 0 && region < regions && room == Room(region)
}

// NextRoom is Room for the next holder.
func NextRoom(region int) string { return Room(region) + nextSuffix }

// players has a region's players. Each client is told where its player is heading, and the player is handed over once
// the client is ready.
type players struct {
	present, departed []*player
	byID              map[uint64]*player // of those present
	// parked has the connections that wait for their players, by ID.
	parked map[uint64]afterimage.Conn
	// playersChanged is set when one joins or leaves the game.
	playersChanged bool
	// awaitsCheckpoint is set when one cannot cross before the next.
	awaitsCheckpoint bool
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
	seated         bool
	ticketRenewsIn int64 // a tick
	handovers      uint32
	unknown        persist.Unknown // of its data
	// storedOwned is what it owned in the last checkpoint, or in the handover that brought it since.
	storedOwned []uint64
}

func (r *Region) addPlayer(peer *server.Peer) *player {
	p := &player{Peer: peer, id: peer.Sender().ID, toward: r.config.Index}
	p.status = wire.RegionStatus{Room: Room(r.config.Index)}
	r.renewTicket(p)
	r.present, r.byID[p.id] = append(r.present, p), p
	return p
}

func (r *Region) renewTicket(p *player) {
	if tickets := r.config.Tickets; r.tick() >= p.ticketRenewsIn {
		p.status.Ticket, p.ticketRenewsIn = tickets.issue(p.id, p.Data()), r.tick()+r.ticksIn(ticketRenewal)
	}
}

func (r *Region) depart(p *player) {
	p.Depart()
	r.removePlayer(p)
	p.departedAfter, r.departed = r.tick(), append(r.departed, p)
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
	data, unknown, err := r.readData(state)
	if err != nil {
		return fmt.Errorf("a player's data cannot be read: %w", err)
	} else if r.byID[state.ID] != nil {
		r.config.Log.Error("a player has come who is here already, since NATS has lost a handover", "player", state.ID)
		return nil
	}
	peer := r.server.Admit(state, data, now)
	p := r.addPlayer(peer)
	p.handovers, p.unknown, p.status.Seamless = state.Crossings, unknown, true
	p.storedOwned = state.Owned
	r.Crossings.Arrived = append(r.Crossings.Arrived, (*afterimage.Peer)(peer))
	return nil
}

func (r *Region) isDeparting(id uint64) bool {
	return slices.ContainsFunc(r.departed, func(p *player) bool { return p.id == id })
}

func (r *Region) routePlayers() {
	servers, moving := r.cluster.Servers(), r.asksToMove()
	for _, p := range r.present {
		p.status.Servers, p.status.Stalled = servers, false
		r.renewTicket(p)
		if next := NextRoom(r.config.Index); moving && p.status.Toward != next {
			p.crossings++
			p.status.Toward, p.status.Crossing = next, p.crossings
		} else if points := p.Sender().Points; !moving && len(points) > 0 {
			r.route(p, pointOf(points[0]))
		}
		if !moving && p.isReady() && r.mayHandOver() && r.cluster.Reachable(p.toward) {
			r.leaveWithOwned(p)
		}
		p.sendStatus()
	}
	r.tendDeparted()
}

// isReady reports whether the client has agreed to the crossing that it was last asked for.
func (p *player) isReady() bool { return p.status.Crossing != 0 && p.ReadyFor() == p.status.Crossing }

func (r *Region) tendDeparted() {
	r.departed = slices.DeleteFunc(r.departed, func(p *player) bool {
		if r.tick()-p.departedAfter > r.ticksIn(departureTime) {
			p.EndDeparted()
		}
		p.status.Left, p.status.Stalled = p.status.Left || p.HasAll(), false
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
	crossing := toward != here && (beyond > r.slack() || beyond > 0 && p.status.Crossing != 0) &&
		r.cluster.Reachable(toward) && r.takesPlayer(toward, p)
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

// goWith lists the entities that go with a player, but for their children.
func (r *Region) goWith(p *player) (entities []*world.Entity) {
	for _, id := range p.Sender().Owned(r.world) {
		if e := r.world.Find(id); !e.Mirrored && !world.IsSingle(id) {
			entities = append(entities, e)
		}
	}
	return append(entities, p.Delegated()...)
}

func (r *Region) takesPlayer(region int, p *player) bool {
	return !r.cluster.Mixed() || r.cluster.Takes(region, build.PlayerData) &&
		!slices.ContainsFunc(r.goWith(p), func(e *world.Entity) bool { return !r.takes(region, e) })
}

// leaveWithOwned first waits for a checkpoint if the player leaves something that was stored as its own, since a restore
// would take that for destroyed.
func (r *Region) leaveWithOwned(p *player) {
	staysBehind := func(id uint64) bool {
		e := r.world.Find(id)
		return e != nil && !e.Mirrored && e.Access.Owner != p.id
	}
	if slices.ContainsFunc(p.storedOwned, staysBehind) {
		r.awaitsCheckpoint = true
		return
	}
	out := r.leaving[p.toward]
	out.players, out.entities = append(out.players, p), append(out.entities, r.goWith(p)...)
	r.leaving[p.toward] = out
}

// sendStatus sends the region status to a new session, or when it has changed.
func (p *player) sendStatus() {
	status, sent := &p.status, &p.sent
	same := status.Toward == sent.Toward && status.Crossing == sent.Crossing && status.Left == sent.Left &&
		status.Stalled == sent.Stalled && slices.Equal(status.Servers, sent.Servers) && bytes.Equal(status.Ticket, sent.Ticket)
	// A client that acknowledges nothing must not make them pile up.
	if p.TakeNewSession() || !same && !p.Sender().RegionStatusPending() {
		p.Sender().SendRegionStatus(status)
		p.sent = *status
	}
}
