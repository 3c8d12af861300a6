// Package crowd simulates the benchmark's world: walkers that stroll between waypoints and rest, one per 100 m².
//
// It makes the same random draws as the Crowd class in bench/colyseus/bench.mjs, so that both replicate the same
// motion. Start at Crowd.step.
package crowd

import "math"

const (
	// DefaultRate is the benchmark's number of ticks a second.
	DefaultRate = 20
	// ViewRadius is how far a client sees from the walker that it follows, in metres on the ground plane.
	ViewRadius = 100

	areaPerWalker = 100 // m²
	waypointRange = 30  // m
	settleSeconds = 30  // long enough to reach the steady mix of walking and resting
	tau           = 2 * math.Pi
)

// Anim is the animation that a walker plays.
type Anim uint8

// The animations.
const (
	Idle Anim = iota
	Walk
	Run
)

// Walker is one entity of the crowd.
type Walker struct {
	X, Y, Z float64 // metres, y up; X and Z lie between 0 and the crowd's Side
	Yaw     float64 // radians from +X towards +Z, from 0 to 2π
	Health  uint8   // 0 to 100
	Anim    Anim
	Moved   bool // whether the last step changed the position or yaw

	goalX, goalZ, speed    float64
	restTicks, walkedTicks int
}

// Crowd is a square world of walkers.
type Crowd struct {
	Walkers []Walker
	Side    float64 // metres

	rate float64
	rand mulberry32
}

// New returns a settled crowd of n walkers that steps at [DefaultRate]. Only the low 32 bits of the seed count.
func New(n int, seed uint64) *Crowd { return NewAtRate(n, seed, DefaultRate) }

// NewAtRate is [New] for a crowd that takes rate steps a second, at least one.
func NewAtRate(n int, seed uint64, rate int) *Crowd {
	c := &Crowd{
		Walkers: make([]Walker, n),
		Side:    math.Sqrt(float64(n) * areaPerWalker),
		rate:    float64(rate),
		rand:    mulberry32(seed),
	}
	for i := range c.Walkers {
		w := &c.Walkers[i]
		w.X = c.rand.next() * c.Side
		w.Z = c.rand.next() * c.Side
		w.Y = Terrain(w.X, w.Z)
		w.Yaw = c.rand.next() * tau
		w.Health = 100
		c.pickWaypoint(w)
	}
	for range settleSeconds * rate {
		c.Step()
	}
	return c
}

// Step advances the crowd by one tick.
func (c *Crowd) Step() {
	for i := range c.Walkers {
		c.step(&c.Walkers[i])
	}
}

func (c *Crowd) step(w *Walker) {
	if c.rand.next() < 0.01/c.rate {
		w.Health = (w.Health + 1 + uint8(c.rand.next()*100)) % 101
	}
	w.Moved = false
	if w.Anim == Idle {
		w.restTicks--
		if w.restTicks > 0 {
			return
		}
		c.pickWaypoint(w)
	}
	dx, dz, stride := w.goalX-w.X, w.goalZ-w.Z, w.speed/c.rate
	// At low tick rates a stride exceeds a metre, and would overshoot the goal for ever.
	if reach := max(1, stride); dx*dx+dz*dz < reach*reach {
		w.Anim = Idle
		w.restTicks = int(math.Ceil(float64(w.walkedTicks) / 3 * (0.5 + c.rand.next())))
		return
	}
	maxTurn := tau / c.rate
	turn := max(-maxTurn, min(maxTurn, angleDiff(math.Atan2(dz, dx), w.Yaw)))
	w.Yaw = math.Mod(w.Yaw+turn+tau, tau)
	sin, cos := math.Sincos(w.Yaw)
	w.X = max(0, min(c.Side, w.X+stride*cos))
	w.Z = max(0, min(c.Side, w.Z+stride*sin))
	w.Y = Terrain(w.X, w.Z)
	w.Moved = true
	w.walkedTicks++
}

func (c *Crowd) pickWaypoint(w *Walker) {
	for {
		distance := waypointRange * math.Sqrt(c.rand.next())
		sin, cos := math.Sincos(tau * c.rand.next())
		w.goalX, w.goalZ = w.X+distance*cos, w.Z+distance*sin
		if min(w.goalX, w.goalZ) >= 0 && max(w.goalX, w.goalZ) <= c.Side {
			break
		}
	}
	w.speed = 1.5 + 4.5*c.rand.next()
	w.Anim = Run
	if w.speed < 3.5 {
		w.Anim = Walk
	}
	w.walkedTicks = 0
}

// Terrain returns the height of the ground.
func Terrain(x, z float64) float64 { return 5 + 3*math.Sin(x/40)*math.Cos(z/50) }

func angleDiff(a, b float64) float64 { return a - b - tau*math.Floor((a-b)/tau+0.5) }

// mulberry32 is a generator small enough to be identical in Go and JavaScript.
type mulberry32 uint32

// next returns a number in [0, 1).
func (m *mulberry32) next() float64 {
	*m += 0x6d2b79f5
	x := uint32(*m)
	x = (x ^ x>>15) * (x | 1)
	x ^= x + (x^x>>7)*(x|61)
	return float64(x^x>>14) / (1 << 32)
}
