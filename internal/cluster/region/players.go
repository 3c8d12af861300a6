package region

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/unwrap"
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

// players tells each client where its player is heading, and hands the player over once the client is ready.
type players struct {
	*Region
	present, departed []*player
	byID              map[uint64]*player // of those present
	// changed is set when one joins or leaves the game.
	changed bool
	// destroyed are the entities that have been since the tick prunedIn.
	destroyed map[uint64]bool
	prunedIn  int64
	door
}

type player struct {
	*server.Peer
	id   uint64
	peer *afterimage.Peer
	// toward is the region ahead, or this one.
	toward        int
	crossings     int64
	notice, told  wire.RegionStatus
	departedAfter int64 // a tick
	burials       []burial
}

func (ps *players) start(r *Region) {
	ps.Region, ps.byID, ps.parked = r, map[uint64]*player{}, map[uint64]afterimage.Conn{}
	ps.watchForDestruction()
}

func (ps *players) add(g *server.Peer) *player {
	p := &player{Peer: g, id: g.Sender().ID, peer: (*afterimage.Peer)(g), toward: ps.config.Index}
	p.notice = wire.RegionStatus{Ticket: ps.config.Key.ticket(p.id), Room: Room(ps.config.Index)}
	ps.present, ps.byID[p.id] = append(ps.present, p), p
	return p
}

func (ps *players) remove(p *player) {
	ps.present = slices.DeleteFunc(ps.present, func(other *player) bool { return other == p })
	delete(ps.byID, p.id)
}

// register follows those that join and leave the game in this tick.
func (ps *players) register() {
	for peer := range ps.server.Joined() {
		ps.add(unwrap.Peer(peer))
		if ps.changed = true; !ps.canCarry(peer.Data()) {
			ps.config.Log.Error("a player's data cannot travel: give an example of it as the world's PlayerData",
				"type", fmt.Sprintf("%T", peer.Data()))
			peer.Kick("the server is not set up to move this player's data between servers")
		}
	}
	for peer := range ps.server.Left() {
		ps.remove(ps.byID[unwrap.Peer(peer).Sender().ID])
		ps.changed = true
	}
}

func (ps *players) admit(described *server.PlayerState, now time.Time) error {
	data, err := ps.readData(described.Data)
	if err != nil {
		return fmt.Errorf("a player's data cannot be read: %w", err)
	} else if ps.byID[described.ID] != nil {
		return fmt.Errorf("the player with ID %d is here already", described.ID)
	}
	p := ps.add(ps.inner.Admit(described, data, now))
	ps.Traffic.Arrived = append(ps.Traffic.Arrived, p.peer)
	return nil
}

func (ps *players) describe(p *player) (*server.PlayerState, error) {
	described, err := p.State()
	if err == nil {
		described.Data, err = ps.writeData(p.peer.Data())
	}
	return described, err
}

func (ps *players) depart(p *player) {
	p.Depart()
	ps.remove(p)
	p.departedAfter, ps.departed = ps.tick, append(ps.departed, p)
	ps.Traffic.Departed = append(ps.Traffic.Departed, p.peer)
}

func (ps *players) isDeparting(id uint64) bool {
	return slices.ContainsFunc(ps.departed, func(p *player) bool { return p.id == id })
}

func (ps *players) steer() {
	servers := ps.realm.Servers()
	for _, p := range ps.present {
		p.notice.Servers, p.notice.Stalled = servers, false
		if points := p.Sender().Points; len(points) > 0 {
			ps.head(p, partition.Point{float64(points[0].X), float64(points[0].Y), float64(points[0].Z)})
		}
		if p.notice.Crossing != 0 && p.ReadyFor() == p.notice.Crossing {
			ps.consign(p)
		}
		p.tell()
	}
	ps.departed = slices.DeleteFunc(ps.departed, func(p *player) bool {
		if ps.tick-p.departedAfter > ps.mirrors.ticksIn(departureTime) {
			p.EndDeparted()
		}
		p.notice.Left, p.notice.Stalled = p.notice.Left || p.Sender().MessagesDelivered(), false
		p.tell()
		return p.Ended()
	})
}

// head decides from a player's viewpoint which region to connect to, and whether to cross.
func (ps *players) head(p *player, at partition.Point) {
	here, beyond := ps.config.Index, ps.box.Beyond(at)
	toward := ps.config.Map.Find(at)
	if toward == here {
		toward = ps.nearest(at, p.toward)
	}
	// Once asked to cross, a player is not called back unless it has come back.
	crossing := toward != here && ps.realm.Reachable(toward) &&
		(beyond > ps.slack() || beyond > 0 && p.notice.Crossing != 0)
	if !crossing {
		p.notice.Crossing = 0
	} else if p.notice.Crossing == 0 || toward != p.toward {
		p.crossings++
		p.notice.Crossing = p.crossings
	}
	if toward != p.toward {
		if p.toward, p.notice.Toward = toward, ""; toward != here {
			p.notice.Toward = Room(toward)
		}
	}
}

// nearest returns the closest other region within the margin, or this one. It favours the one chosen before.
func (ps *players) nearest(at partition.Point, before int) int {
	margin := ps.config.Margin
	best, least := ps.config.Index, margin
	for other := range ps.config.Map.Near(partition.Box{Min: at, Max: at}, margin+margin/4) {
		box := ps.config.Map.Box(other)
		distance := box.Beyond(at)
		if other == before {
			distance -= margin / 4
		}
		if other != ps.config.Index && distance < least {
			best, least = other, distance
		}
	}
	return best
}

func (ps *players) consign(p *player) {
	c := ps.consignment(p.toward)
	c.players = append(c.players, p)
	for _, id := range p.Sender().Owned(ps.world) {
		if e := ps.world.Find(id); !e.Mirrored {
			c.entities = append(c.entities, e)
		}
	}
}

func (ps *players) stall() {
	for _, p := range slices.Concat(ps.present, ps.departed) {
		p.notice.Stalled = true
		p.tell()
	}
}

func (p *player) tell() {
	n, told := &p.notice, &p.told
	same := n.Toward == told.Toward && n.Crossing == told.Crossing && n.Left == told.Left &&
		n.Stalled == told.Stalled && slices.Equal(n.Servers, told.Servers)
	// A client that takes nothing in must not make notices pile up.
	if p.TakeNewSession() || !same && !p.Sender().RegionStatusPending() {
		p.Sender().SendRegionStatus(n)
		p.told = *n
	}
}

func (ps *players) canCarry(data any) bool {
	_, isText := data.(string)
	return data == nil || isText || reflect.TypeOf(data) == ps.config.PlayerData
}
