package feel

import (
	"log/slog"
	"math"
	"math/rand/v2"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

type entity = afterimage.Entity

// Speeds are in units a second.
const walkSpeed, ballSpeed, dashSpeed = 4, 8, 20

// A body moves along X.
type body struct {
	Parent entity    `net:"parent"`
	Pos    geom.Vec3 `net:"position,step=0.01,teleport=200"`
	Role   role
	// Stamina gives its owner a pose of another form.
	Stamina float32 `net:"owner"`
}

type role uint8

const (
	// A dasher goes between two walls. At one it stops for a while, and from the other it bounces.
	dasher role = iota
	// A hero walks as its player steers, through a portal between two rooms.
	hero
	// A cart rolls for ever, predicted by the first player.
	cart
	// A ball rolls for ever, and changes hands.
	ball
)

type stick struct {
	X int8
	// Given is when the player gave it, in milliseconds.
	Given int32
}

type game struct {
	random  *rand.Rand
	failure *Failure
	watches []watch

	bodies  afterimage.EntityType[body]
	sticks  afterimage.InputType[stick]
	server  *afterimage.Server
	table   *afterimage.Table[body]
	network *nettest.Network
	players []*player

	dasher, cart, ball entity
	tolerance          float32
	interval, tickTime time.Duration
	tick               int64
	exactFrom          float64 // a render time
	started            time.Time
	ranAt              []time.Time // by tick
}

type player struct {
	*nettest.Player
	up, down, frameTime time.Duration
	// Packets were last held for up to hold, at heldAt.
	hold   time.Duration
	heldAt time.Time

	steering                  bool // as the server last saw it
	guessed                   int
	dasherError               float32 // since exactFrom
	oldestInput, longestDelay time.Duration
}

func (g *game) start() {
	tickRate := pick(g, 20, 30, 60)
	g.interval, g.tolerance = time.Second/time.Duration(tickRate), pick[float32](g, 0, 0, 0.05)
	schema := afterimage.NewSchema("feel", tickRate)
	g.bodies = afterimage.Entities[body](schema, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	g.sticks = afterimage.Inputs[stick](schema)
	var err error
	g.server, err = afterimage.NewServer(schema, afterimage.ServerConfig{
		Tolerance: afterimage.Tolerance{Distance: g.tolerance}, Workers: 1, Logger: slog.New(slog.DiscardHandler),
	})
	g.must(err)
	g.table = g.bodies.Table(g.server)
	g.network = nettest.New(schema, g.server, nettest.Config{Seed: g.random.Uint64()})
	g.started, g.network.Step = g.network.Now(), g.step
	g.ranAt = append(g.ranAt, g.started)
	g.join()
	g.join()
	g.must(g.network.Tick())
	for _, p := range g.players {
		g.table.SpawnFor(p.Peer(), body{Role: hero})
	}
	g.dasher, g.ball = g.table.Spawn(body{Role: dasher}), g.table.Spawn(body{Role: ball})
	g.cart = g.table.SpawnFor(g.players[0].Peer(), body{Role: cart})
}

func (g *game) join() {
	joined, err := g.network.Join(nil, afterimage.ClientConfig{})
	g.must(err)
	p := &player{Player: joined, up: g.between(0, 120*ms), down: g.between(0, 120*ms)}
	p.Up.SetExtraDelay(p.up, 0)
	p.Down.SetExtraDelay(p.down, 0)
	p.SetClockDrift(pick(g, 0, 0.001, -0.001))
	p.setFrameRate(pick(g, 30, 60, 75))
	afterimage.Predict(g.bodies.View(p.Client), g.sticks.Outbox(p.Client), move)
	p.OnFrame = func() { g.frame(p) }
	g.players = append(g.players, p)
}

func (p *player) setFrameRate(rate int) {
	p.SetFrameRate(rate)
	p.frameTime = time.Second / time.Duration(rate)
}

// move is the step that server and client share.
func move(step *afterimage.Step, _ entity, b *body, in stick) {
	const roomLength, roomsApart = 16, 100
	switch b.Role {
	case dasher:
		b.Pos.X = dasherAt(float64(step.Tick), int(1/step.Dt+0.5))
	case hero:
		b.Pos.X += walkSpeed * float32(in.X) * step.Dt
		if b.Pos.X > roomLength {
			b.Pos = geom.Vec3{Z: roomsApart - b.Pos.Z}
		}
	case cart:
		b.Pos.X += walkSpeed * step.Dt
	case ball:
		b.Pos.X += ballSpeed * step.Dt
	}
}

func dasherAt(tick float64, rate int) float32 {
	phase, dash := math.Mod(tick, float64(rate)), float64(rate/4)
	return float32(dashSpeed * max(min(phase, 2*dash-phase), 0) / float64(rate))
}

func (g *game) step(step *afterimage.Step) {
	now := g.network.Now()
	g.tick, g.ranAt = step.Tick, append(g.ranAt, now)
	for e, b := range g.table.All() {
		if g.server.Authority(e) == nil {
			move(step, e, b, g.sticks.In(step).For(e).Value)
		}
	}
	for _, p := range g.players {
		in := g.sticks.In(step).From(p.Peer())
		if in.Guessed {
			p.guessed++
		}
		p.steering = in.Value.X != 0
		p.oldestInput = max(p.oldestInput, now.Sub(g.started)-time.Duration(in.Value.Given)*ms)
	}
}

func (g *game) frame(p *player) {
	now := g.network.Now()
	g.sticks.Outbox(p.Client).Set(stick{X: 1, Given: int32(now.Sub(g.started) / ms)})
	for _, b := range g.bodies.View(p.Client).Delegated() {
		b.Pos.X += ballSpeed * float32(p.frameTime.Seconds())
	}
	for _, b := range g.bodies.View(p.Client).All() {
		if t := p.Client.RenderTime(); b.Role == dasher && t >= g.exactFrom {
			p.dasherError = max(p.dasherError, float32(math.Abs(float64(b.Pos.X-dasherAt(t, g.server.TickRate())))))
		}
	}
	shown := min(int64(p.Client.RenderTime())+1, g.tick)
	p.longestDelay = max(p.longestDelay, now.Sub(g.ranAt[shown]))
}
