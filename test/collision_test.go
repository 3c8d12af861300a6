package test

import (
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// A BumperCar has its driver's last input, so that others can predict where it is going.
type BumperCar struct {
	Pos  geom.Vec2 `net:"position,step=0.01"`
	Vel  geom.Vec2 `net:"step=0.01"`
	Push float32   `net:"step=0.01,snap"`
}

func stepBumperCars(step *afterimage.Step, cars afterimage.Scope[BumperCar], pads afterimage.Inbox[Pad]) {
	const radius, power, drag, bounciness = 1, 14, 1.2, 0.8
	bumps := map[afterimage.Entity]geom.Vec2{}
	for e, car := range cars.Simulated() {
		for other, obstacle := range cars.All() {
			if away := car.Pos.Sub(obstacle.Pos); other != e && away.Length() < 2*radius {
				closing := max(obstacle.Vel.Sub(car.Vel).Dot(away.Normalize()), 0)
				bumps[e] = away.Normalize().Scale(closing * (1 + bounciness) / 2)
			}
		}
	}
	for e, car := range cars.Simulated() {
		if in := pads.For(e); !in.Guessed || step.Server() != nil {
			car.Push = float32(in.Value.X)
		}
		force := geom.Vec2{X: car.Push * power}.Sub(car.Vel.Scale(drag))
		car.Vel = car.Vel.Add(bumps[e]).Add(force.Scale(step.Dt))
		car.Pos = car.Pos.Add(car.Vel.Scale(step.Dt))
	}
}

// crashBumperCars drives two cars at each other, a little off centre, and sums the corrections on the first driver's
// screen. The other driver may brake just before they meet, which cannot be foreseen.
func crashBumperCars(t *testing.T, predictBoth, brakes bool, seed uint64) (metres float64) {
	var pads afterimage.InputType[Pad]
	g := newGame[BumperCar](t, setup{
		tickRate: 30, profile: nettest.Average, seed: seed, entity: afterimage.EntityConfig{Prediction: afterimage.PredictedByAll},
		declare: func(s *afterimage.Schema) { pads = afterimage.Inputs[Pad](s) },
	})
	g.network.Step = func(s *afterimage.Step) { stepBumperCars(s, g.kind.In(s), pads.In(s)) }
	enter := func(pos geom.Vec2) (*afterimage.Client, *BumperCar) {
		p := g.join()
		p.Simulate(func(afterimage.Entity, *BumperCar) bool { return predictBoth })
		p.Client.PredictWorld(g.network.Step, nil)
		pads.Outbox(p.Client).Set(Pad{})
		return p.Client, g.edit(g.SpawnFor(p.Peer(), BumperCar{Pos: pos}))
	}
	a, carA := enter(geom.Vec2{X: -10})
	b, carB := enter(geom.Vec2{X: 10, Y: 0.5})
	g.run(4 * second)
	pads.Outbox(a).Set(Pad{X: 1})
	pads.Outbox(b).Set(Pad{X: -1})
	g.run(second)
	before := a.Stats().CorrectedDistance
	g.run(300 * ms)
	if brakes {
		pads.Outbox(b).Set(Pad{X: 1})
	}
	g.run(1200 * ms)
	between(t, "how far they were knocked apart", carB.Pos.Y-carA.Pos.Y, 2, 20)
	return a.Stats().CorrectedDistance - before
}

// This logs figures for docs/benchmarks.md.
func TestMeasureCarCollisions(t *testing.T) {
	skipIfRacing(t)
	const runs = 20
	for _, brakes := range []bool{false, true} {
		var own, both float64
		for seed := range uint64(runs) {
			own += crashBumperCars(t, false, brakes, seed) / runs
			both += crashBumperCars(t, true, brakes, seed) / runs
		}
		t.Logf("braking %v: %.2f m with one's own car predicted, and %.2f m with both", brakes, own, both)
		between(t, "metres with one car predicted", own, 0.5, 20)
		between(t, "metres with both", both, 0, own*3/4)
	}
}
