// Package region runs a server as one part of a world. Around each step it takes in what other regions hand over,
// hands over what has left, and trades mirrors of what is near the borders.
//
// It opens no socket: what it has to say goes to a Realm, and the caller brings what others have said.
package region

import (
	"errors"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/cluster/checkpoint"
	"github.com/afterimage/afterimage/internal/cluster/mirror"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	core "github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/world"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// A Realm is the rest of the world, as one region needs it. Its methods must not block.
type Realm interface {
	// Mirror sends a frame to a region's Hear. Frames may be lost, but keep their order.
	Mirror(to int, frame []byte)
	// Hand has a load stored, and then given to a region's Arrive, once, whatever fails.
	Hand(to int, seal func() []byte)
	// Reachable reports whether a load for a region would soon be stored and taken in.
	Reachable(region int) bool
	// Servers returns the URLs that players can join at, this server's first.
	Servers() []string
}

// Config is the same for all regions of a world, down to Margin.
type Config struct {
	Map partition.Map
	Key Key
	// PlayerData is the type of what is attached to peers, besides strings.
	PlayerData reflect.Type
	// Margin is how far from a border players connect ahead, and how far beyond it they can still see all around.
	ViewRadius, Margin float64

	Index int
	// Epoch is that of the lease. No other holder of any region has had it.
	Epoch int64
	// Patience is how long a tick may wait for its neighbours' mirrors.
	Patience time.Duration
	Log      *slog.Logger
}

// A Region is not safe for concurrent use, but for Greet, Accept, Resume, Hear and Arrive.
type Region struct {
	// Traffic is what has crossed the border since the last step.
	Traffic Traffic

	config Config
	realm  Realm
	box    partition.Box
	server *afterimage.Server
	inner  core.Region
	world  *world.World
	types  []core.Unrestricted
	tick   int64

	passports []passport // by entity Index
	// marks has the last load that was taken in from each region.
	marks   map[int]uint64
	packer  checkpoint.Packer
	players players
	mirrors mirrors
	leaving map[int]*consignment
	// stranded entities could not leave in the last tick, and must not fall dormant here.
	stranded []uint64

	mu       sync.Mutex
	arrivals []arrival
}

// Traffic lists comings and goings. A restored region's players and entities have all arrived.
type Traffic struct {
	Arrived, Departed []*afterimage.Peer
	Entered, Exited   []afterimage.Entity
}

// A passport is what the region knows of an entity beyond the world's record.
type passport struct {
	id    uint64
	epoch uint32
	// The rest is for a mirrored entity. One that is fading goes after so many ticks, unless it is heard of again.
	keeper    int
	fading    int
	teleports uint32
	twin      *mirror.Twin // nil while no region tells of it
}

// New makes a region of a server that has had no entities, and will first run the tick after the given one.
func New(server *afterimage.Server, config Config, realm Realm, tick int64) (*Region, error) {
	if config.Epoch > world.MaxPrefix {
		return nil, errors.New("the world has started its regions too often; move it to a fleet of another name")
	}
	r := &Region{
		config: config, realm: realm, box: config.Map.Box(config.Index), server: server,
		marks: map[int]uint64{}, leaving: map[int]*consignment{},
	}
	var err error
	if r.inner, err = unwrap.Server(server).BecomeRegion(uint64(config.Epoch), r.forward); err != nil {
		return nil, err
	}
	r.world, r.types, r.inner.Source().Identify = r.inner.Source().World, r.inner.Unrestricted, config.Key.identify
	r.players.start(r)
	r.mirrors.start(r)
	r.SkipTo(tick)
	return r, nil
}

// Describe spends a new server to check that it could be a region's. It returns what its clients must agree with.
func Describe(server *afterimage.Server) (welcome []byte, err error) {
	if _, err := New(server, Config{}, nil, 0); err != nil {
		return nil, err
	}
	hello, _ := wire.Handshake{}.Marshal() // it has no schema to be too large
	return server.Greet(hello)
}

// SkipTo makes tick the last that has run.
func (r *Region) SkipTo(tick int64) {
	r.tick = tick
	r.inner.SkipTo(tick)
}

// Tick is the server's, for a region whose lease holds. After an error, close the region with no checkpoint.
func (r *Region) Tick(now time.Time, step func(*afterimage.Step)) (err error) {
	r.tick++
	if err := r.takeArrivals(now); err != nil {
		return err
	}
	r.players.seat(false)
	r.server.Tick(now, func(s *afterimage.Step) {
		r.players.register()
		if step != nil {
			step(s)
		}
		r.Traffic = Traffic{}
		r.players.pruneOverrides()
		r.players.steer()
		r.survey()
		r.mirrors.send()
		err = r.handOver()
		r.mirrors.receive()
	})
	return err
}

// Idle stands in for Tick while the lease does not hold. Nothing changes, and nothing is told to other regions.
func (r *Region) Idle(now time.Time) {
	r.tick++
	r.players.seat(true)
	r.players.stall()
	r.inner.Idle(now)
}

// Close drops the players' connections, so that they look for the region elsewhere.
func (r *Region) Close() {
	r.players.close()
	r.inner.Abandon()
}

func (r *Region) passport(e *world.Entity) *passport {
	if missing := int(e.Index) + 1 - len(r.passports); missing > 0 {
		r.passports = append(r.passports, make([]passport, missing)...)
	}
	p := &r.passports[e.Index]
	if p.id != e.ID {
		*p = passport{id: e.ID}
	}
	return p
}

// survey finds what has left, and offers the rest to the mirrors of the regions that can see it.
func (r *Region) survey() {
	for _, id := range r.stranded {
		if e := r.world.Find(id); e != nil {
			r.world.Touch(e)
		}
	}
	r.stranded = r.stranded[:0]
	restarting := r.mirrors.restarting()
	for _, k := range r.world.Kinds {
		if !k.Placed {
			continue
		}
		entities := k.Awake
		if restarting {
			entities = k.All
		}
		for _, e := range entities {
			if e.Dead || e.Mirrored || r.wasDeepInside(e) {
				continue
			}
			at, reach := r.locate(e)
			if beyond := r.box.Beyond(at); beyond > -reach {
				r.mirrors.offer(e, at, reach)
				r.considerLeaving(e, at, beyond)
			}
		}
	}
}

// locate returns where the root of an entity's tree is, and from how far a region's players may see that.
func (r *Region) locate(e *world.Entity) (at partition.Point, reach float64) {
	root := r.world.RootOf(e)
	return r.world.Place(root).Position(), r.reach(root)
}

func (r *Region) reach(e *world.Entity) float64 {
	m := &r.world.Markers[e.Index]
	return float64(m.Reach) + float64(m.ObserverShare)*r.config.ViewRadius + r.config.Margin
}

// wasDeepInside goes by the last frame, which is far cheaper than locate. A jump from there is seen a frame later.
func (r *Region) wasDeepInside(e *world.Entity) bool {
	at := r.world.Markers[e.Index].Pos
	return e.Captured() && !e.Kind.Public().Attachable &&
		r.box.Beyond(partition.Point{float64(at.X), float64(at.Y), float64(at.Z)}) < -r.reach(e)-r.config.Margin
}

// slack is how far beyond a border a thing goes before it is handed over, so that pacing along it hands over nothing.
func (r *Region) slack() float64 { return r.config.Margin / 8 }
