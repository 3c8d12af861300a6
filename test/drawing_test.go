package test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

func TestRestingEntityTeleportsWithoutBeingDrawnBetween(t *testing.T) {
	type jumper struct {
		Pos geom.Vec3 `net:"position,step=0.01,teleport=500"`
	}
	for lost := range 4 {
		for _, distance := range []float32{90, 5} { // one is noticed by its speed, the other declared
			g := newGame[jumper](t, setup{profile: nettest.Clean})
			e, p := g.Spawn(jumper{}), g.join()
			g.settle()
			p.OnFrame = func() {
				if x := p.find(e).Pos.X; x != 0 && x != distance {
					t.Fatalf("with %d packets lost, drawn at %v", lost, x)
				}
			}
			if g.edit(e).Pos.X = distance; distance < 25 {
				g.Teleport(e)
			}
			p.Down.SetOutage(true)
			g.run(time.Duration(lost) * 50 * ms)
			p.Down.SetOutage(false)
			g.settle()
			equal(t, "position", p.find(e).Pos.X, distance)
		}
	}
}

func TestRotationsAreExactAtIdentityAndNeverSpinOnASignFlip(t *testing.T) {
	g := newGame[Unit](t, setup{profile: nettest.Average})
	q := geom.AxisAngle(geom.Vec3{X: 1, Y: 2, Z: 3}.Normalize(), 2)
	still, flipping, p := g.Spawn(Unit{Rot: geom.Identity()}), g.Spawn(Unit{Rot: q, Yaw: 3.1}), g.join()
	g.settle()
	g.network.Step = func(*afterimage.Step) {
		u := g.edit(flipping)
		u.Rot, u.Yaw = geom.Quat{X: -u.Rot.X, Y: -u.Rot.Y, Z: -u.Rot.Z, W: -u.Rot.W}, -u.Yaw
	}
	p.OnFrame = func() {
		equal(t, "identity", p.find(still).Rot, geom.Identity())
		between(t, "angle from q", p.find(flipping).Rot.Angle(q), 0, 0.01)
		between(t, "yaw from half a turn", geom.AngleDiff(p.find(flipping).Yaw, math.Pi), -0.3, 0.3)
	}
	g.run(2 * second)
}

func TestSteadyMotionIsDrawnOnItsPathAtAnyRate(t *testing.T) {
	for _, rates := range [][2]int{{1, 1}, {2, 2}, {7, 3}, {20, 20}, {60, 16}, {60, 60}, {128, 1}, {128, 128}} {
		t.Run(fmt.Sprintf("%d on %d", rates[1], rates[0]), func(t *testing.T) {
			server := afterimage.ServerConfig{SendRate: rates[1]}
			g := newGame[Dot](t, setup{tickRate: rates[0], server: server, profile: nettest.Average})
			march(g)
			e, p, packets := g.Spawn(Dot{}), g.join(), 0
			g.run(5 * second)
			tap(p.Down, func([]byte) { packets++ })
			p.OnFrame = func() {
				between(t, "error", float64(p.find(e).Pos.Z)-p.Client.RenderTime()/float64(rates[0]), -0.025, 0.025)
			}
			g.run(4 * second)
			p.OnFrame = nil
			between(t, "packets", packets, 4*rates[1]*3/4, 4*rates[1])
			g.settle()
		})
	}
}

func TestSlowEntityGlides(t *testing.T) {
	g := newGame[Dot](t, setup{entity: afterimage.EntityConfig{Interval: 500 * ms}, profile: nettest.Average})
	e, p := g.Spawn(Dot{}), g.join()
	g.network.Step = func(s *afterimage.Step) { // a circle, at 5 units a second
		sin, cos := math.Sincos(float64(s.Tick) / 80)
		g.edit(e).Pos = geom.Vec3{X: 20 * float32(cos), Z: 20 * float32(sin)}
	}
	g.run(4 * second)
	last := p.find(e).Pos
	p.OnFrame = func() {
		between(t, "speed", 60*p.find(e).Pos.Distance(last), 3.5, 6.5)
		last = p.find(e).Pos
	}
	g.run(10 * second)
}

func TestSmoothingDecidesWhatAnOutageShows(t *testing.T) {
	for mode, want := range map[afterimage.Smoothing]float32{
		afterimage.Snap: 0, afterimage.Interpolate: 0, afterimage.Extrapolate: 0.3,
	} {
		g := newGame[Dot](t, setup{entity: afterimage.EntityConfig{Smoothing: mode, MaxExtrapolation: 300 * ms}})
		march(g)
		e, p, places := g.Spawn(Dot{}), g.joinWith(afterimage.ClientConfig{MaxExtrapolation: second}), map[float32]bool{}
		g.run(second)
		p.OnFrame = func() { places[p.find(e).Pos.Z] = true }
		g.run(second)
		equal(t, "blends between ticks", len(places) > 22, mode != afterimage.Snap)
		last := g.edit(e).Pos.Z
		p.Down.SetOutage(true)
		g.run(2 * second)
		between(t, "distance beyond the last update", p.find(e).Pos.Z-last, want-0.01, want+0.01)
	}
}

func TestVelocityFieldDrivesExtrapolationFromTheFirstUpdate(t *testing.T) {
	type bullet struct {
		Pos geom.Vec3 `net:"position,step=0.01"`
		Vel geom.Vec3 `net:"velocity,step=0.01"`
	}
	g := newGame[bullet](t, setup{entity: afterimage.EntityConfig{Interval: 2 * second}})
	e := g.Spawn(bullet{Vel: at(10)})
	g.network.Step = func(s *afterimage.Step) { g.edit(e).Pos = at(float32(s.Tick) / 2) }
	p := g.join()
	g.run(300 * ms)
	p.OnFrame = func() { between(t, "error", float64(p.find(e).Pos.X)-p.Client.RenderTime()/2, -0.05, 0.05) }
	g.run(3 * second)
}

func TestDiscreteValuesSwitchAtTheirTickAndEachChangeIsReported(t *testing.T) {
	g := newGame[Dot](t, setup{tickRate: 128, profile: nettest.Clean})
	e := g.Spawn(Dot{})
	g.network.Step = func(s *afterimage.Step) { g.edit(e).Tag = int32(s.Tick) }
	p := g.join()
	g.run(second)
	last := p.find(e).Tag
	p.OnFrame = func() {
		for _, c := range p.Changed() {
			equal(t, "change", [2]int32{c.Old.Tag, c.New.Tag}, [2]int32{last, last + 1})
			last++
		}
		equal(t, "tag", [2]int32{p.find(e).Tag, last}, [2]int32{int32(p.Client.RenderTime()), p.find(e).Tag})
		between(t, "newest tick", p.newestTick(e), int64(last)+1, int64(g.edit(e).Tag))
	}
	g.run(second)
}

func TestMovedYieldsOnlyWhatMovedAndEachOnce(t *testing.T) {
	g := newGame[Dot](t, setup{profile: nettest.Clean})
	g.Spawn(Dot{Tag: 1})
	e, p, moves := g.Spawn(Dot{Tag: 2}), g.join(), map[int32]int{}
	g.settle()
	p.OnFrame = func() {
		for _, d := range p.Moved() {
			moves[d.Tag]++
		}
	}
	g.network.Step = func(*afterimage.Step) { g.edit(e).Pos.X++ }
	g.run(second)
	g.settle()
	between(t, "moves of the mover", moves[2], 59, 62)
	delete(moves, 2)
	g.run(second)
	equal(t, "other moves", len(moves), 0)
}

func TestLoadedWaitsForTheWholeFirstWorld(t *testing.T) {
	g := newGame[Dot](t, setup{server: afterimage.ServerConfig{Budget: 3000}, profile: nettest.Bad})
	stir(g, 300, 50)
	g.crates.Spawn(Crate{Data: g.noise(3000)})
	doomed, p := g.crates.Spawn(Crate{Data: g.noise(9000)}), g.join()
	g.Destroy(doomed)
	g.until(10*second, "loading", p.Client.Loaded)
	equal(t, "dots and crates", [2]int{p.Len(), p.crates.Len()}, [2]int{300, 1})

	empty := newGame[Dot](t, setup{profile: nettest.Bad})
	empty.until(second, "loading nothing", empty.join().Client.Loaded)
}
