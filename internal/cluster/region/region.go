// Package region runs a server as one part of a world. Around each step it takes in what other regions hand over,
// hands over what has left, and exchanges mirrors of what is near the borders.
//
// At most one region keeps an entity or a player: it gives them up before their handover is stored, and the next takes
// them only after. The package opens no socket, and reaches the others through a Cluster. Start reading at Region.Tick.
//
// # Why so
//
// A handover is one message, and the receiver's checkpoint says up to which it has taken them in. There is no second
// phase to be caught between. A transfer goes the same way, after a checkpoint. Keeping it inside its two entities
// would spare that wait, but needs three phases and outlives neither entity.
//
// A client changes sessions, and keeps its screen. Moving a sender's baselines between servers would tie them to one
// build, and could not follow a crash. So the next server starts afresh while the last still sends, and entities are
// matched by an identity. That is a keyed hash, since an ID counts hidden spawns. A crash is the same move, unprepared.
//
// A player crosses only when its client agrees. The client then knows where to look whatever fails, and each of its
// messages has reached one server or waits for the other. What it owns goes along, so inputs and prediction need no
// forwarding. It brings a cursor, from which the next region replays its recent messages and changes of reliable
// fields.
package region

import (
	"cmp"
	"errors"
	"log/slog"
	"math"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/cluster/build"
	"github.com/afterimage/afterimage/internal/cluster/mirror"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/world"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// A Cluster is the rest of the world, as one region needs it. Its methods must not block.
type Cluster interface {
	// SendMirrorFrame sends a frame to a region's ReceiveMirrorFrame. Frames may be lost, but keep their order.
	SendMirrorFrame(to int, frame []byte)
	// SendHandover has a bundle stored, and then given to a region's ReceiveHandover, once, whatever fails.
	SendHandover(to int, compress func() []byte)
	// TryCheckpoint stores the region's Checkpoint, unless that would be too soon after the last.
	TryCheckpoint() error
	// Running reports whether a region has a holder that is heard from.
	Running(region int) bool
	// Reachable reports whether a handover to a region would soon be stored and taken in.
	Reachable(region int) bool
	// Takes reports whether the build that holds a region can take an entity type whole, or build.PlayerData.
	Takes(region int, typeName string) bool
	// Mixed reports whether the world has servers of several builds.
	Mixed() bool
	// Servers returns the URLs that players can join at, this server's first.
	Servers() []string
}

// Config is the same for all regions of a world, down to Margin.
type Config struct {
	Map     partition.Map
	Tickets *Tickets
	// PlayerData is the type of what is attached to peers, besides strings.
	PlayerData reflect.Type
	// Margin is how far from a border players connect ahead, and how far beyond it they can still see all around.
	ViewRadius, Margin float64

	Index int
	// Epoch and Prefix are those of the lease. No other holder of any region has had them.
	Epoch, Prefix int64
	// Build is the ID of this server's build.Description.
	Build int64
	// Lobby, if set, has connections that were made before the region opened.
	Lobby *Lobby
	// Patience is how long a tick may wait for its neighbours' mirrors.
	Patience time.Duration
	Log      *slog.Logger
}

// A Region is not safe for concurrent use, but for Expect, Greet, Accept, Resume, Stalled and the Receive methods.
type Region struct {
	// Crossings is what has crossed the border since the last step.
	Crossings Crossings

	config  Config
	cluster Cluster
	box     partition.Box
	server  server.Region
	world   *world.World
	types   []server.Unrestricted

	infos []entityInfo // by entity Index
	// marks has the seq of the last handover that was taken in from each region.
	marks   map[int]uint64
	scratch persist.Writer
	near    []int            // see othersNear
	leaving map[int]outbound // by region
	// stranded entities could not leave in the last tick, and must not fall dormant here.
	stranded []uint64
	players
	mirrors
	routing
	move

	// mu guards what other goroutines leave for the next tick.
	mu       sync.Mutex
	arrivals []arrival
	frames   []*mirror.Frame
	stalled  bool
	expected expected
}

// Crossings lists what has come and gone. A restored region's players and entities have all arrived.
type Crossings struct {
	Arrived, Departed []*afterimage.Peer
	Entered, Exited   []afterimage.Entity
}

// An entityInfo is what the region knows of an entity beyond the world's record.
type entityInfo struct {
	id      uint64
	epoch   uint32
	unknown persist.Unknown
	// The rest is for a mirrored entity. If expiresIn is set, it goes after so many ticks without an update.
	keeper    int
	expiresIn int
	teleports uint32
	mirrored  *mirror.Entity // nil while no region sends it
}

// New makes a region of a server that has had no entities, and will first run the tick after the given one.
func New(s *afterimage.Server, config Config, cluster Cluster, tick int64) (r *Region, err error) {
	if config.Prefix > world.MaxPrefix {
		return nil, errors.New("the world has started its regions too often; move it to a fleet of another name")
	}
	r = &Region{
		config: config, cluster: cluster, box: config.Map.Box(config.Index),
		marks: map[int]uint64{}, leaving: map[int]outbound{},
		players: players{byID: map[uint64]*player{}, parked: map[uint64]afterimage.Conn{}, destroyed: map[uint64]bool{}},
		mirrors: mirrors{byRegion: map[int]*link{}, orphans: map[orphan]*mirror.Entity{}, frameArrived: make(chan struct{}, 1)},
	}
	if r.server, err = unwrap.Server(s).BecomeRegion(config.Index, uint64(config.Prefix), neighbours{r}); err != nil {
		return nil, err
	}
	r.world, r.types, r.server.Source().Identify = r.server.Source().World, r.server.Unrestricted, config.Tickets.Key.identify
	r.config.Lobby = cmp.Or(config.Lobby, NewLobby(config.Tickets, r.server.Server))
	r.startRouting()
	r.watchForDestruction()
	// Neighbours must learn that this region has started afresh, even if it has nothing for them.
	for _, other := range r.othersNear(r.box, config.ViewRadius+config.Margin) {
		r.link(other)
	}
	r.SkipTo(tick)
	return r, nil
}

// Describe uses up a new server to check that it could be a region's, and describes its build. The server can then
// greet clients for a Lobby.
func Describe(s *afterimage.Server, playerData reflect.Type) (*build.Description, error) {
	r, err := New(s, Config{Tickets: new(Tickets)}, nil, 0)
	if err != nil {
		return nil, err
	}
	types := map[string]reflect.Type{build.PlayerData: playerData}
	for _, t := range r.types {
		types[t.Name] = t.Go
	}
	hello, _ := wire.Handshake{Tool: true}.Marshal() // it has no schema to be too large
	welcome, err := s.Greet(hello)
	return build.Describe(welcome, r.server.Types().Described.Version, types), err
}

// SkipTo makes tick the last that has run.
func (r *Region) SkipTo(tick int64) { r.server.SkipTo(tick) }

func (r *Region) tick() int64 { return r.server.Step().Tick }

func (r *Region) ticksIn(d time.Duration) int64 { return int64(r.server.Source().Cadence.Ticks(d)) + 1 }

// Tick runs the server's tick, for a region whose lease holds. After an error, close the region with no checkpoint.
func (r *Region) Tick(now time.Time, step func(*afterimage.Step)) (err error) {
	if r.awaitsMirrors() {
		return nil
	}
	if err := r.takeArrivals(now); err != nil {
		return err
	}
	r.deliverFollowing()
	r.seatPlayers(false)
	(*afterimage.Server)(r.server.Server).Tick(now, func(s *afterimage.Step) {
		r.registerPlayers()
		if step != nil {
			step(s)
		}
		r.Crossings = Crossings{}
		r.server.AfterStep()
		r.noteOwnFields(r.tick())
		r.pruneOverrides()
		if r.server.TransfersUnstored() || r.awaitsCheckpoint {
			err = r.cluster.TryCheckpoint()
		}
		r.routePlayers()
		r.scanBorders()
		r.routeMessages()
		r.routeTransfers()
		r.sendMirrors()
		err = cmp.Or(err, r.handOver())
		r.receiveMirrors()
	})
	return err
}

// Idle stands in for Tick while the lease does not hold. Nothing changes, and nothing is sent to other regions.
func (r *Region) Idle(now time.Time) {
	r.seatPlayers(true)
	for _, p := range slices.Concat(r.present, r.departed) {
		p.status.Stalled = true
		r.renewTicket(p)
		p.sendStatus()
	}
	r.server.Idle(now, true)
}

// Close drops the players' connections, so that they look for the region elsewhere.
func (r *Region) Close() {
	r.config.Lobby.Close()
	r.seatPlayers(true)
	r.server.Abandon()
}

func (r *Region) infoOf(e *world.Entity) *entityInfo {
	r.infos = append(r.infos, make([]entityInfo, max(int(e.Index)+1-len(r.infos), 0))...)
	p := &r.infos[e.Index]
	if p.id != e.ID {
		*p = entityInfo{id: e.ID}
	}
	return p
}

// scanBorders finds what has left, and offers the rest to the mirrors of the regions that can see it.
func (r *Region) scanBorders() {
	for _, id := range r.stranded {
		if e := r.world.Find(id); e != nil {
			r.world.Touch(e)
		}
	}
	r.stranded = r.stranded[:0]
	restarting := r.restartLinks()
	for _, k := range r.world.Kinds {
		r.offerSingle(k)
		if !k.Placed {
			continue
		}
		entities := k.Awake
		if restarting {
			entities = k.All
		}
		for _, e := range entities {
			if e.Dead || e.Mirrored || r.wasDeepInside(e) || world.IsSingle(e.ID) {
				continue
			}
			at, reach := r.locate(e)
			if beyond := r.box.Beyond(at); beyond > -reach {
				for _, other := range r.othersNear(partition.Box{Min: at, Max: at}, reach) {
					r.link(other).sender.Offer(e, r.infoOf(e).epoch, r.tick())
				}
				r.considerLeaving(e, at, beyond)
			}
		}
	}
}

func (r *Region) offerSingle(k *world.Kind) {
	if e := r.world.Find(k.SingleID); e != nil && !e.Mirrored {
		for _, other := range r.allOthers() {
			r.link(other).sender.Offer(e, 0, r.tick())
		}
	}
}

func (r *Region) allOthers() []int { return r.othersNear(r.box, math.Inf(1)) }

// othersNear lists the other regions within a distance of a box, in a slice that the next call reuses.
func (r *Region) othersNear(box partition.Box, distance float64) []int {
	r.near = r.near[:0]
	for other := range r.config.Map.Near(box, distance) {
		if other != r.config.Index {
			r.near = append(r.near, other)
		}
	}
	return r.near
}

// locate returns where the root of an entity's tree is, and from how far a region's players may see that.
func (r *Region) locate(e *world.Entity) (at partition.Point, reach float64) {
	root := r.world.RootOf(e)
	return r.world.Place(root).Position(), r.reach(root)
}

func (r *Region) reach(e *world.Entity) float64 {
	m := &r.world.CullInfo[e.Index]
	return float64(m.Reach) + float64(m.ObserverShare)*r.config.ViewRadius + r.config.Margin
}

// wasDeepInside goes by the last frame, which is far cheaper than locate. A jump from there is seen a frame later.
func (r *Region) wasDeepInside(e *world.Entity) bool {
	return e.Captured() && !e.Kind.Public().Attachable &&
		r.box.Beyond(pointOf(r.world.CullInfo[e.Index].Pos)) < -r.reach(e)-r.config.Margin
}

func pointOf(v geom.Vec3) partition.Point {
	return partition.Point{float64(v.X), float64(v.Y), float64(v.Z)}
}

// slack is how far beyond a border a thing goes before it is handed over, so that pacing along it hands over nothing.
func (r *Region) slack() float64 { return r.config.Margin / 8 }
