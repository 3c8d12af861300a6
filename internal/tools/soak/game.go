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
	seed  uint64
	dice  dice
	tally *Tally

	schema *afterimage.Schema
	kinds  []*kind
	controls
	post

	config    afterimage.ServerConfig
	server    *afterimage.Server
	network   *nettest.Network
	frameTime time.Duration

	firstTick, tick int64
	started         time.Time
	stormTicks      int
	stormy          bool

	things, alive []*thing // the first goes by serial
	byID          map[afterimage.Entity]*thing
	players       []*player
	joins         int
	intruders     *intruders

	// transcript sums up what the players were sent until the end of each tick.
	transcript []uint32
	sent       uint32
}

func newGame(seed uint64, tally *Tally) *game {
	return &game{seed: seed, dice: newDice(seed, 0), tally: tally, byID: map[afterimage.Entity]*thing{}}
}

// open draws the schema and the settings, and starts the server.
func (g *game) open() {
	d := g.dice
	tickRate, frameRate := pick(d, 10, 20, 20, 30, 60), pick(d, 15, 30, 50)
	g.schema = afterimage.NewSchema("soak", tickRate).Strings("colours", "blue", "red")
	for range 1 + d.IntN(3) {
		g.kinds = append(g.kinds, drawKind(d, g.schema, len(g.kinds)))
	}
	g.controls, g.post = declareControls(g.schema), declarePost(g.schema)
	(*registry.Registry)(g.schema).Types().FirstSeq = newDice(g.seed, math.MaxUint64).nearWrap(1<<16, 1<<20, 1<<32)
	g.config = drawServerConfig(d, tickRate)
	g.config.Logger = slog.New(slog.DiscardHandler)
	var err error
	g.server, err = afterimage.NewServer(g.schema, g.config)
	g.must(Containment, err)
	for _, k := range g.kinds {
		k.table = k.Table(g.server)
		k.ghosts = afterimage.NewRule(k.table, func(s *state) bool { return s.Ghost },
			func(medium, ghost bool) bool { return medium || !ghost })
	}
	g.questions.Handle(g.server, g.answer)
	g.firstTick = d.nearWrap(1<<16, 1<<31, 1<<32)
	g.tick = g.firstTick
	unwrap.Server(g.server).SkipTo(g.firstTick)

	g.network = nettest.New(g.schema, g.server, nettest.Config{Seed: g.seed, FrameRate: frameRate})
	g.network.Step, g.started, g.frameTime = g.step, g.network.Now(), time.Second/time.Duration(frameRate)
	if g.stormTicks = 100; d.oneIn(40) {
		g.stormTicks = 800 // enough for an outage to outlast the window of packets and the history
	}
	for range 1 + d.IntN(3) {
		g.join()
	}
}

// nearWrap returns where a counter starts: at 0, or just short of one of the given numbers.
func (d dice) nearWrap(wraps ...int64) int64 {
	return max(pick(d, append(wraps, 0)...)-1-d.Int64N(pick[int64](d, 4, 60)), 0)
}

// storm plays with faults and changes.
func (g *game) storm() {
	g.stormy = true
	for range g.stormTicks {
		g.disturb()
		g.advance()
		g.transcript = append(g.transcript, g.sent)
	}
	g.stormy = false
}

func (g *game) advance() {
	g.must(Truth, g.network.Tick())
	g.tally.Ticks++
	g.remember()
	for _, p := range g.players {
		p.checkConnection()
	}
	g.players = slices.DeleteFunc(g.players, func(p *player) bool { return p.Err() != nil && p.left })
	if g.intruders != nil {
		g.intruders.vandalise()
	}
}

func (g *game) step(step *afterimage.Step) {
	g.tick = step.Tick
	for _, p := range g.players {
		if !p.joined && p.Peer() != nil {
			p.admit()
		}
	}
	for peer := range g.server.Left() {
		if p := playerOf(peer); p != nil {
			p.left = true
			g.forget(func(t *thing) bool { return t.owner == p }) // the library destroys them
		}
	}
	g.readPost()
	g.applyInputs(step)
	if g.stormy {
		g.act(step)
		g.writePost()
		if g.intruders != nil {
			g.intruders.scheme()
		}
	}
}

// timeOf returns when the server ran a tick.
func (g *game) timeOf(tick int64) time.Time {
	return g.started.Add(time.Duration(tick-g.firstTick) * time.Second / time.Duration(g.server.TickRate()))
}

// present returns the players that are in the game.
func (g *game) present() []*player {
	return slices.DeleteFunc(slices.Clone(g.players), func(p *player) bool { return !p.present() })
}
