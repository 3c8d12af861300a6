package test

import (
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/unwrap"
	"github.com/afterimage/afterimage/nettest"
)

// countUpdates runs for some ticks on a perfect network, and counts the updates of each dot and of each tick.
func countUpdates(g *game[Dot], p *player[Dot], ticks int) (byTag map[int32]int, byTick map[int64]int) {
	byTag, byTick = map[int32]int{}, map[int64]int{}
	last := map[afterimage.Entity]int64{}
	for i := range ticks + 1 {
		g.tick()
		for e, d := range p.All() {
			if _, tick, _ := p.Newest(e); tick != last[e] {
				if last[e] = tick; i > 0 {
					byTag[d.Tag]++
					byTick[tick]++
				}
			}
		}
	}
	return byTag, byTick
}

func TestShorterIntervalAppliesAtOnceAtAnyPhase(t *testing.T) {
	for phase := range 10 {
		g := newGame[Dot](t, setup{entity: afterimage.EntityConfig{Interval: 500 * ms}})
		march(g)
		e, p := g.Spawn(Dot{}), g.join()
		g.run(second + time.Duration(phase)*50*ms)
		updates, _ := countUpdates(g, p, 20)
		equal(t, "slow updates", updates[0], 2)
		if phase%2 == 0 {
			g.Server.SetInterval(e, 50*ms)
		} else {
			g.Table.SetInterval(50 * ms)
		}
		updates, _ = countUpdates(g, p, 3)
		equal(t, "fast updates", updates[0], 3)
	}
}

func TestTiersSlowDistantEntitiesAndSpreadTheirTurns(t *testing.T) {
	tiers := []afterimage.Tier{{Beyond: 200, Interval: 500 * ms}, {Beyond: 100, Interval: 100 * ms}}
	g := newGame[Dot](t, setup{server: afterimage.ServerConfig{Tiers: tiers}})
	for i := range int32(60) {
		g.Spawn(Dot{Tag: i % 3, Pos: at(float32(50 + i%3*100))})
	}
	march(g)
	p := g.join()
	g.run(second)
	byTag, byTick := countUpdates(g, p, 20)
	equal(t, "updates", byTag, map[int32]int{0: 20 * 20, 1: 20 * 10, 2: 20 * 2})
	for _, count := range byTick {
		between(t, "updates in a tick", count, 30, 34)
	}
	g.settle()
}

func TestCrossingBetweenTiersDoesNotStretchTheWait(t *testing.T) {
	tiers := []afterimage.Tier{{Beyond: 0, Interval: 250 * ms}, {Beyond: 100, Interval: 300 * ms}}
	g := newGame[Dot](t, setup{server: afterimage.ServerConfig{Tiers: tiers}})
	for range 30 {
		g.Spawn(Dot{})
	}
	g.network.Step = func(s *afterimage.Step) {
		for _, d := range g.All() {
			d.Pos = geom.Vec3{X: 99 + 2*float32(g.random.IntN(2)), Z: float32(s.Tick%100) * 0.02}
		}
	}
	p := g.join()
	g.run(second)
	for range 200 {
		g.tick()
		sender := unwrap.Peer(p.Peer()).Sender()
		between(t, "frames waited", sender.LongestWait(), 0, 6)
	}
}

func TestCrowdsSlowUpdates(t *testing.T) {
	s := setup{server: afterimage.ServerConfig{ViewRadius: 100}}
	s.server.Slowdowns = []afterimage.Slowdown{{InView: 2, Factor: 2}, {InWorld: 5, Factor: 4}}
	g := newGame[Dot](t, s)
	g.Spawn(Dot{Tag: 1})
	march(g)
	p := g.join()
	for _, c := range []struct{ x, want int }{{900, 20}, {0, 10}, {900, 5}} {
		g.Spawn(Dot{Pos: at(float32(c.x))})
		g.Spawn(Dot{Pos: at(float32(c.x))})
		g.run(second)
		updates, _ := countUpdates(g, p, 20)
		equal(t, "updates", updates[1], c.want)
	}
}

func TestHeartbeatRepeatsUnchangedState(t *testing.T) {
	g := newGame[Dot](t, setup{entity: afterimage.EntityConfig{Heartbeat: 250 * ms}})
	g.Sleep(g.Spawn(Dot{}))
	p := g.join()
	g.settle()
	updates, _ := countUpdates(g, p, 20)
	equal(t, "updates", updates[0], 4)
}

func TestSleepingEntityStaysVisibleAndWakesOnAccess(t *testing.T) {
	g := newGame[Dot](t, radius(10))
	e, p := g.Spawn(Dot{}), g.join()
	g.edit(e).Pos = at(1)
	g.Sleep(e)
	g.settle()
	peeked, _ := g.Peek(e)
	equal(t, "position", [2]geom.Vec3{p.find(e).Pos, peeked.Pos}, [2]geom.Vec3{at(1), at(1)})
	equal(t, "awake entities", len(maps.Collect(g.All())), 0)
	equal(t, "sleeping entities", slices.Collect(g.Sleeping()), []afterimage.Entity{e})
	late := g.join()
	g.settle()
	equal(t, "a late joiner's entities", late.Len(), 1)
	g.edit(e).Tag = 5
	g.settle()
	equal(t, "tag and awake entities", [2]int{int(p.find(e).Tag), len(maps.Collect(g.All()))}, [2]int{5, 1})
}

func TestPriorityFavoursWhatMattersAndNothingStarves(t *testing.T) {
	g := newGame[Dot](t, setup{server: afterimage.ServerConfig{Budget: 1000}})
	vip, target := g.Spawn(Dot{Tag: -1, Pos: at(30)}), g.Spawn(Dot{Tag: -2, Pos: at(30)})
	g.Spawn(Dot{Tag: -3, Pos: at(30)})
	g.Spawn(Dot{Tag: -4, Pos: at(3000)})
	g.SetPriority(g.Spawn(Dot{Tag: -5}), 0)
	stir(g, 150, 50)
	p := g.join()
	g.SetPriority(vip, 20)
	p.Peer().SetPriority(target, 20)
	g.until(5*second, "loading", p.Client.Loaded)
	updates, _ := countUpdates(g, p, 100)
	between(t, "updates with priority", min(updates[-1], updates[-2]), 2*updates[-3], 100)
	between(t, "updates far away", updates[-4], 1, updates[-3]/2)
	equal(t, "entities updated within 5 s", len(updates), g.Len())
}

func TestToleranceBoundsTheErrorSavesBytesAndEndsExact(t *testing.T) {
	g := newGame[Dot](t, setup{profile: nettest.Clean})
	place := func(tag int32, tick float64) geom.Vec3 {
		sin, cos := math.Sincos(tick/100 + float64(tag))
		return geom.Vec3{X: 10 * float32(cos), Z: 10 * float32(sin)}
	}
	for i := range int32(50) {
		g.Spawn(Dot{Tag: i, Pos: place(i, 0)})
	}
	g.network.Step = func(s *afterimage.Step) {
		for _, d := range g.All() {
			d.Pos = place(d.Tag, float64(s.Tick))
		}
	}
	exact, p, far := g.join(), g.join(), g.join()
	p.Peer().SetTolerance(afterimage.Tolerance{Distance: 0.1})
	far.Peer().SetTolerance(afterimage.Tolerance{Distance: 0.1, GrowsEvery: 2})
	g.run(2 * second)
	p.OnFrame = func() {
		for _, d := range p.All() {
			between(t, "error", d.Pos.Distance(place(d.Tag, p.Client.RenderTime())), 0, 0.13)
		}
	}
	g.run(3 * second)
	p.OnFrame = nil
	between(t, "bytes", g.bytesIn(p, 3*second), 1, g.bytesIn(exact, 3*second)*2/3)
	between(t, "bytes with a growing tolerance", g.bytesIn(far, 3*second), 1, g.bytesIn(p, 3*second)*4/5)
	g.settle()
	between(t, "bytes at rest", g.bytesIn(p, second), 1, idleBytes)
}

func TestToleranceCoversAnglesButNotDiscreteFields(t *testing.T) {
	tolerance := afterimage.Tolerance{Distance: 9, Degrees: 10}
	g := newGame[Unit](t, setup{server: afterimage.ServerConfig{Tolerance: tolerance}})
	e, p := g.Spawn(Unit{}), g.join()
	g.settle()
	g.edit(e).Yaw = 0.1
	g.run(300 * ms)
	equal(t, "yaw within the tolerance", p.find(e).Yaw, 0)
	g.settle()
	g.edit(e).Yaw = 0.5
	g.run(300 * ms)
	between(t, "yaw beyond it", p.find(e).Yaw, 0.3, 0.7)
	g.edit(e).Health = 1
	g.run(150 * ms)
	equal(t, "health", p.find(e).Health, 1)
}
