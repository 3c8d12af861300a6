package soak

import (
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/schema/registry"
	"github.com/afterimage/afterimage/internal/unwrap"
	"github.com/afterimage/afterimage/nettest"
)

// A game is one seed's server, network and players, with the model of what each should have.
type game struct {
	seed uint64
	rng  rng
	// timing draws the faults of timing, apart from the rest so that old seeds keep their games.
	timing rng
	stats  *Stats

	release
	types   []*entityType
	replies []func() // that the server has put off until its next tick

	config    afterimage.ServerConfig
	server    *afterimage.Server
	network   *nettest.Network
	frameTime time.Duration
	// extraTransit is the most that faults of timing have added to the age of a sample.
	extraTransit time.Duration

	firstTick, tick int64
	ranAt           []time.Time // by tick since firstTick
	faultTicks      int
	faulty          bool // whether faults and changes are still being made

	entities, alive []*entity // entities is indexed by serial
	byID            map[afterimage.Entity]*entity
	players         []*player
	joins           int
	adversary       *adversary
	save            *save

	// checksum covers all that the players have been sent, and checksums holds its value after each tick.
	checksums []uint32
	checksum  uint32
}

func newGame(seed uint64, stats *Stats) *game {
	return &game{seed: seed, rng: newRNG(seed, 0), timing: newRNG(seed, math.MaxUint64-1), stats: stats, byID: map[afterimage.Entity]*entity{}}
}

// start draws the schema and the settings, and starts the server.
func (g *game) start() {
	r := g.rng
	tickRate, frameRate := pick(r, 10, 20, 20, 30, 60), pick(r, 15, 30, 50)
	g.schema = afterimage.NewSchema("soak", tickRate).Strings("colours", "blue", "red")
	for range 1 + r.IntN(3) {
		k := drawEntityType(r, g.schema, len(g.types))
		g.types, g.kinds, g.fields = append(g.types, k), append(g.kinds, k.EntityType), append(g.fields, k.fields)
	}
	g.declareOthers()
	(*registry.Registry)(g.schema).Types().FirstSeq = newRNG(g.seed, math.MaxUint64).nearWrap(1<<16, 1<<20, 1<<32)
	g.config = drawServerConfig(r, tickRate)
	g.config.Logger = slog.New(slog.DiscardHandler)
	var err error
	g.server, err = afterimage.NewServer(g.schema, g.config)
	g.must(Containment, err)
	for _, k := range g.types {
		k.table = k.Table(g.server)
		k.ghosts = afterimage.NewRule(k.table, func(s *state) bool { return s.Ghost },
			func(seesGhosts, ghost bool) bool { return seesGhosts || !ghost })
	}
	g.requests.Handle(g.server, g.answer)
	g.firstTick = r.nearWrap(1<<16, 1<<31, 1<<32)
	g.tick = g.firstTick
	unwrap.Server(g.server).SkipTo(g.firstTick)

	g.network = nettest.New(g.schema, g.server, nettest.Config{Seed: g.seed, FrameRate: frameRate})
	g.network.Step, g.ranAt, g.frameTime = g.step, []time.Time{g.network.Now()}, time.Second/time.Duration(frameRate)
	g.faultTicks = usualFaultTicks
	if r.oneIn(40) {
		g.faultTicks = 800 // enough for an outage to outlast the window of packets and the history
	}
	for range 1 + r.IntN(3) {
		g.join()
	}
}

func (g *game) playWithFaults() {
	g.start()
	g.faulty = true
	for i := range g.faultTicks {
		if i == g.faultTicks/2 && g.adversary != nil { // the rerun then shows that saving changes nothing
			g.takeSave()
		}
		g.injectFaults()
		g.injectTimingFault()
		g.advance()
		g.checksums = append(g.checksums, g.checksum)
	}
	g.faulty = false
}

func (g *game) advance() {
	g.must(Truth, g.network.Tick())
	g.stats.Ticks++
	g.recordTick()
	for _, p := range g.players {
		p.checkConnection()
	}
	g.players = slices.DeleteFunc(g.players, func(p *player) bool { return p.Err() != nil && p.left })
	if g.adversary != nil {
		g.adversary.updateFuzzer()
	}
}

func (g *game) step(step *afterimage.Step) {
	g.tick, g.ranAt = step.Tick, append(g.ranAt, g.network.Now())
	for _, p := range g.players {
		if !p.joined && p.Peer() != nil {
			p.onJoined()
		}
	}
	for peer := range g.server.Left() {
		if p := playerOf(peer); p != nil {
			p.left = true
			g.remove(func(ent *entity) bool { return ent.owner == p }) // the library destroys them
		}
	}
	g.readMessages()
	g.applyInputs(step)
	if g.faulty {
		g.mutateWorld(step)
		g.sendMessages()
		if g.adversary != nil {
			g.adversary.changeHiddenState()
		}
	}
}

// timeOf returns when the server ran a tick.
func (g *game) timeOf(tick int64) time.Time { return g.ranAt[tick-g.firstTick] }

// present returns the players that are in the game.
func (g *game) present() []*player {
	return slices.DeleteFunc(slices.Clone(g.players), func(p *player) bool { return !p.present() })
}
