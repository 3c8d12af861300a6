package test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// A Unit has a field for each audience. Tests find one on a client by its Tag.
type Unit struct {
	Pos    geom.Vec3 `net:"position,step=0.01"`
	Rot    geom.Quat `net:"bits=10"`
	Yaw    float32   `net:"angle,bits=10"`
	Tag    int32
	Health uint8 `net:"max=100"`
	Ghost  bool
	Friend afterimage.Entity
	Ammo   uint16 `net:"owner"`
	Mask   uint8  `net:"others"`
	Plan   uint8  `net:"team"`
	Cheat  int32  `net:"server"`
}

// A Dot is the plainest thing that moves.
type Dot struct {
	Pos geom.Vec3 `net:"position,step=0.01"`
	Tag int32
}

// A Crate can be larger than a datagram.
type Crate struct {
	Pos  geom.Vec3 `net:"position,step=0.01"`
	Tag  int32
	Data []byte `net:"len=16000"`
	Key  []byte `net:"len=4000,owner"`
}

const (
	ms     = time.Millisecond
	second = time.Second
)

type setup struct {
	tickRate int // 20 by default
	server   afterimage.ServerConfig
	entity   afterimage.EntityConfig
	profile  nettest.Profile
	seed     uint64
	declare  func(*afterimage.Schema) // adds more types
}

// A game is a server on a virtual network, with a type T under test and crates.
type game[T any] struct {
	*afterimage.Server
	*afterimage.Table[T]
	t         *testing.T
	network   *nettest.Network
	schema    *afterimage.Schema
	kind      afterimage.EntityType[T]
	crateKind afterimage.EntityType[Crate]
	crates    *afterimage.Table[Crate]
	random    *rand.Rand
}

func newGame[T any](t *testing.T, s setup) *game[T] {
	t.Helper()
	g := &game[T]{t: t, schema: afterimage.NewSchema("test", cmp.Or(s.tickRate, 20))}
	g.schema.Strings("models", "scout", "tank")
	g.kind, g.crateKind = afterimage.Entities[T](g.schema, s.entity), afterimage.Entities[Crate](g.schema)
	if s.declare != nil {
		s.declare(g.schema)
	}
	var err error
	g.Server, err = afterimage.NewServer(g.schema, s.server)
	check(t, err)
	g.Table, g.crates = g.kind.Table(g.Server), g.crateKind.Table(g.Server)
	g.network = nettest.New(g.schema, g.Server, nettest.Config{Profile: s.profile, Seed: s.seed})
	g.random = rand.New(rand.NewPCG(s.seed, 1))
	return g
}

type player[T any] struct {
	*nettest.Player
	*afterimage.View[T]
	crates *afterimage.View[Crate]
}

// connect adds a player whose peer joins in the next tick.
func (g *game[T]) connect(config afterimage.ClientConfig) *player[T] {
	g.t.Helper()
	p, err := g.network.Join(nil, config)
	check(g.t, err)
	return &player[T]{p, g.kind.View(p.Client), g.crateKind.View(p.Client)}
}

// join adds a player who looks from the origin, and runs the tick in which it joins.
func (g *game[T]) join() *player[T] { return g.joinWith(afterimage.ClientConfig{}) }

func (g *game[T]) joinWith(config afterimage.ClientConfig) *player[T] {
	g.t.Helper()
	p, step := g.connect(config), g.network.Step
	g.network.Step = func(s *afterimage.Step) {
		if p.Peer().LookFrom(geom.Vec3{}); step != nil {
			step(s)
		}
	}
	g.tick()
	g.network.Step = step
	return p
}

func (g *game[T]) tick()               { g.t.Helper(); check(g.t, g.network.Tick()) }
func (g *game[T]) run(d time.Duration) { g.t.Helper(); check(g.t, g.network.Run(d)) }

// settle stops the step function, and checks that every player comes to equal the server.
func (g *game[T]) settle() {
	g.t.Helper()
	g.network.Step = nil
	check(g.t, g.network.Settle())
}

// until runs until done, and fails if that takes longer than limit.
func (g *game[T]) until(limit time.Duration, what string, done func() bool) {
	g.t.Helper()
	for start := g.network.Now(); !done(); g.tick() {
		if g.network.Now().Sub(start) > limit {
			g.t.Fatalf("%s took over %v", what, limit)
		}
	}
}

func (g *game[T]) edit(e afterimage.Entity) *T { v, _ := g.Get(e); return v }

func (g *game[T]) crate(e afterimage.Entity) *Crate { v, _ := g.crates.Get(e); return v }

func (g *game[T]) noise(n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(g.random.Uint32())
	}
	return data
}

func (g *game[T]) somewhere(within float32) geom.Vec3 {
	return geom.Vec3{X: (2*g.random.Float32() - 1) * within, Z: (2*g.random.Float32() - 1) * within}
}

// bytesIn returns what a player is sent during d.
func (g *game[T]) bytesIn(p *player[T], d time.Duration) int64 {
	before := p.Down.BytesSent()
	g.run(d)
	return p.Down.BytesSent() - before
}

// idleBytes is more than a second's traffic when there is nothing to say.
const idleBytes = 20

// find returns a server's entity as the player draws it, or nil.
func (p *player[T]) find(e afterimage.Entity) *T {
	v, _ := p.Get(p.nameOf(e))
	return v
}

func (p *player[T]) nameOf(e afterimage.Entity) afterimage.Entity {
	for name := range p.All() {
		if p.ServerEntity(name) == e {
			return name
		}
	}
	return 0
}

// newestTick returns the tick of the last update that arrived for a server's entity.
func (p *player[T]) newestTick(e afterimage.Entity) int64 {
	_, tick, _ := p.Newest(p.nameOf(e))
	return tick
}

// logEvents notes "+tag" for each spawn, "-tag" for leaving the view and "xtag" for being destroyed.
func logEvents(p *player[Unit]) fmt.Stringer {
	var events strings.Builder
	p.OnFrame = func() {
		for _, d := range p.Despawned() {
			fmt.Fprintf(&events, "%s%d ", map[bool]string{false: "-", true: "x"}[d.Destroyed], d.Value.Tag)
		}
		for _, u := range p.Spawned() {
			fmt.Fprintf(&events, "+%d ", u.Tag)
		}
	}
	return &events
}

// delayNext makes the next packet on a link late.
func delayNext(l *nettest.Link, by time.Duration) {
	l.Intercept(func([]byte) (delay time.Duration, drop bool) {
		delay, by = by, 0
		return delay, false
	})
}

func tap(l *nettest.Link, f func(payload []byte)) {
	l.Intercept(func(payload []byte) (time.Duration, bool) { f(payload); return 0, false })
}

// stir moves every dot at random, which costs many bytes.
func stir(g *game[Dot], count int, within float32) {
	for i := range count {
		g.Spawn(Dot{Pos: g.somewhere(within), Tag: int32(i)})
	}
	g.network.Step = func(*afterimage.Step) {
		for _, d := range g.All() {
			d.Pos = d.Pos.Add(g.somewhere(0.2))
		}
	}
}

// march moves every dot along Z at one unit a second.
func march(g *game[Dot]) {
	g.network.Step = func(s *afterimage.Step) {
		for _, d := range g.All() {
			d.Pos.Z = float32(s.Tick) * s.Dt
		}
	}
}

func at(x float32) geom.Vec3 { return geom.Vec3{X: x} }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[V any](t *testing.T, what string, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func between[V cmp.Ordered](t *testing.T, what string, got, low, high V) {
	t.Helper()
	if inside := low <= got && got <= high; !inside { // as NaN never is
		t.Fatalf("%s: got %v, want %v to %v", what, got, low, high)
	}
}

func mentions(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got error %v, want one that mentions %q", err, word)
		}
	}
}
