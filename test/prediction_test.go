package test

import (
	"maps"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

const frameTime = second / 60

func TestOwnEntitiesRespondInTheSameFrameToOneInput(t *testing.T) {
	y := newYard(t, setup{profile: nettest.Clean})
	p := y.enter(afterimage.ClientConfig{})
	other := y.SpawnFor(p.Peer(), Pawn{})
	y.run(second)
	p.Set(Pad{X: 5})
	y.run(frameTime)
	between(t, "first pawn", p.x(), 1e-4, 0.1)
	equal(t, "second pawn", p.find(other).Pos.X, p.x())
	equal(t, "on the server", y.edit(p.pawn).Pos.X, 0)
}

func TestRoundingAndWallsCauseNoCorrection(t *testing.T) {
	for _, sendRate := range []int{20, 7} {
		y := newYard(t, setup{profile: nettest.Clean, server: afterimage.ServerConfig{SendRate: sendRate}})
		y.crates.Spawn(Crate{Pos: at(2)})
		p := y.enter(afterimage.ClientConfig{})
		for _, x := range []int8{-1, 0, 3, 1} {
			p.Set(Pad{X: x})
			y.run(2 * second)
		}
		equal(t, "stopped by the wall", p.x(), 2)
		equal(t, "corrections", p.corrections(), 0)
	}
}

func TestSmallCorrectionFadesAndLargeOneSnaps(t *testing.T) {
	for _, c := range []struct{ push, low, high float32 }{{1, 0.05, 0.2}, {10, 9.99, 10.01}} {
		y := newYard(t, setup{profile: nettest.Clean})
		p := y.enter(afterimage.ClientConfig{})
		longest := longestStep(p.Player, func() geom.Vec3 { return at(p.x()) })
		y.edit(p.pawn).Pos.X += c.push
		y.run(second)
		between(t, "longest step", longest(), c.low, c.high)
		equal(t, "place", p.x(), c.push)
		equal(t, "corrections", p.corrections(), 1)
	}
}

func TestReplayIsBoundedAndSoundsPlayOnce(t *testing.T) {
	for _, c := range []struct{ maxReplay, low, high int }{{0, 12, 20}, {4, 4, 6}} {
		y := newYard(t, setup{profile: nettest.Profile{RoundTrip: 600 * ms}})
		p, replayed, most := y.enter(afterimage.ClientConfig{MaxReplay: c.maxReplay}), 0, 0
		p.Client.PredictWorld(func(*afterimage.Step) { replayed++ }, nil)
		p.OnFrame = func() { replayed, most = 0, max(most, replayed) }
		y.edit(p.pawn).Pos.X++
		p.Set(Pad{Fire: true})
		y.run(3 * second)
		between(t, "most steps in a frame", most, c.low, c.high)
		equal(t, "sounds, shots", []int32{int32(y.sounds), p.find(p.pawn).Shots}, []int32{1, 1})
	}
}

func TestPredictedMotionIsSmoothAtAnyFrameRate(t *testing.T) {
	for _, rate := range []int{13, 60, 144} {
		y := newYard(t, setup{})
		y.network = nettest.New(y.schema, y.Server, nettest.Config{Profile: nettest.Clean, FrameRate: rate})
		y.network.Step = y.step
		p := y.enter(afterimage.ClientConfig{})
		p.Set(Pad{X: 4})
		y.run(3 * second)
		last := p.x()
		p.OnFrame = func() {
			between(t, "speed on screen", (p.x()-last)*float32(rate), 3.8, 4.2)
			last = p.x()
		}
		y.run(2 * second)
	}
}

func TestPredictedSpawnsShowAtOnceAndMerge(t *testing.T) {
	for _, profile := range []nettest.Profile{nettest.Clean, nettest.Bad} {
		y := newYard(t, setup{profile: profile})
		p, spawns, confirmed := y.enter(afterimage.ClientConfig{}), 0, map[afterimage.Entity]bool{}
		p.OnFrame = func() {
			spawns += len(maps.Collect(p.shells.Spawned()))
			for e := range p.shells.All() {
				if _, _, ok := p.shells.Newest(e); ok {
					confirmed[e] = true
				}
			}
		}
		for shot := 1; shot <= 100; shot++ {
			p.Set(Pad{Fire: true})
			y.run(200 * ms)
			equal(t, "spawns", spawns, shot)
		}
		y.run(2 * second)
		equal(t, "spawns, merged, left", []int{spawns, len(confirmed), p.shells.Len()}, []int{100, 100, 0})
	}
}

func TestRefusedSpawnVanishes(t *testing.T) {
	y := newYard(t, setup{profile: nettest.Clean})
	p := y.enter(afterimage.ClientConfig{})
	y.edit(p.pawn).Jammed = true
	p.Set(Pad{Fire: true})
	y.run(70 * ms)
	equal(t, "shells at first", p.shells.Len(), 1)
	y.run(300 * ms)
	equal(t, "shells later", p.shells.Len(), 0)
	equal(t, "shots", p.find(p.pawn).Shots, 0)
}

func TestPredictedEntityRidesOnAParent(t *testing.T) {
	y := newYard(t, setup{profile: nettest.Clean})
	p, deck := y.enter(afterimage.ClientConfig{}), y.Spawn(Pawn{Pos: at(50)})
	drawn := func() geom.Vec3 { return p.View.Transform(p.nameOf(p.pawn)).Pos }
	longest := longestStep(p.Player, drawn)
	check(t, y.Attach(p.pawn, deck)) // before the client has the deck
	y.run(second)
	boarded := p.corrections()
	p.Set(Pad{X: 1})
	for range 40 {
		y.edit(deck).Pos.Z += 0.1
		y.tick()
	}
	p.Set(Pad{})
	y.run(3 * second)
	between(t, "error", drawn().Distance(geom.Vec3{X: 2, Z: 4}), 0, 0.1)
	equal(t, "corrections on board", p.corrections(), boarded)
	y.Destroy(deck)
	y.run(second)
	between(t, "error ashore", drawn().Distance(y.Transform(p.pawn).Pos), 0, 0.001)
	between(t, "longest step", longest(), 0.01, 0.06)
}

func TestPredictionFollowsOwnership(t *testing.T) {
	y := newYard(t, setup{profile: nettest.Average})
	first, next := y.enter(afterimage.ClientConfig{}), y.enter(afterimage.ClientConfig{})
	first.Set(Pad{X: 2})
	next.Set(Pad{X: 2})
	y.run(second)
	y.SetOwner(first.pawn, next.Peer())
	y.run(2 * second)
	truth := y.edit(first.pawn).Pos.X
	between(t, "the old owner's lead", first.x()-truth, -0.6, -0.1)
	between(t, "the new owner's lead", next.find(first.pawn).Pos.X-truth, 0.05, 0.6)
}

// An engine keeps state outside the entities: the last tick that it ran.
type engine struct {
	tick     int64
	saved    map[int64]int64
	restores int
}

func (e *engine) Save(tick int64)    { e.saved[tick] = e.tick }
func (e *engine) Restore(tick int64) { e.tick, e.restores = e.saved[tick], e.restores+1 }

func TestChosenSetIsPredictedFromOneTickWithItsPhysics(t *testing.T) {
	y := newYard(t, setup{profile: nettest.Bad, entity: afterimage.EntityConfig{Prediction: afterimage.PredictedByAll}})
	chosen, ignored, physics := y.Spawn(Pawn{Shots: 1}), y.Spawn(Pawn{}), &engine{saved: map[int64]int64{}}
	y.network.Step = func(s *afterimage.Step) {
		for _, pawn := range y.All() {
			pawn.Pos.X, pawn.Pos.Z = float32(s.Tick), y.random.Float32() // never as predicted
		}
	}
	settled := false
	p := y.enterWith(afterimage.ClientConfig{}, func(p *pilot) {
		p.Simulate(func(_ afterimage.Entity, pawn *Pawn) bool { return pawn.Shots == 1 })
		p.Client.PredictWorld(func(s *afterimage.Step) {
			var places []float32
			for _, pawn := range y.kind.In(s).Simulated() {
				pawn.Pos.X++
				places = append(places, pawn.Pos.X)
			}
			if physics.tick++; settled {
				equal(t, "places", places, []float32{float32(s.Tick), float32(s.Tick)})
				equal(t, "the engine's tick", physics.tick, s.Tick)
			}
			physics.tick = s.Tick
		}, physics)
	})
	settled = true
	y.run(10 * time.Second)
	between(t, "corrections", p.corrections(), 100, 260)
	equal(t, "the chosen one keeps up", p.find(chosen).Pos.X, p.x())
	between(t, "lag of the other", p.x()-p.find(ignored).Pos.X, 5, 16)
}

func TestInputHeldWhileJoiningOrFrozenCausesNoLargeCorrection(t *testing.T) {
	for _, roundTrip := range []time.Duration{100 * ms, 250 * ms} {
		for _, wait := range []time.Duration{0, 2 * second, 20 * second} {
			y := newYard(t, setup{profile: nettest.Profile{RoundTrip: roundTrip}})
			y.run(wait)
			p := y.enterWith(afterimage.ClientConfig{}, func(p *pilot) {
				afterimage.Predict(p.View, p.Outbox, y.walk)
				p.OnFrame = func() { p.Set(Pad{X: 5}) }
			})
			between(t, "corrected on joining", p.Client.Stats().CorrectedDistance, 0, 0.25) // a tick's travel
			p.Freeze(200 * ms)
			y.run(2 * second)
			between(t, "corrected after a long frame", p.Client.Stats().CorrectedDistance, 0, 0.25)
		}
	}
}
