package test

import (
	"fmt"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// The soak's package feel plays these faults at random. Here are the cases that it does not draw.

func TestSilentLinkEasesThePictureToAStop(t *testing.T) {
	for _, tolerance := range []float32{0, 0.1} {
		g := newGame[Dot](t, setup{
			profile: nettest.Clean, entity: afterimage.EntityConfig{MaxExtrapolation: time.Minute},
			server: afterimage.ServerConfig{Tolerance: afterimage.Tolerance{Distance: tolerance}},
		})
		march(g)
		e, p := g.Spawn(Dot{}), g.join()
		g.run(3 * second)
		last, speed, movedAt := p.find(e).Pos.Z, float32(1), g.network.Now()
		p.OnFrame = func() {
			now := 60 * (p.find(e).Pos.Z - last)
			between(t, "change of speed", now-speed, -0.2, 0.05)
			if last, speed = p.find(e).Pos.Z, now; speed > 0.02 {
				movedAt = g.network.Now()
			}
		}
		g.run(2 * second)
		p.Down.SetOutage(true)
		lastArrival := g.network.Now().Add(50 * ms)
		g.run(2 * second)
		// With a tolerance, the next packet may not be due for another 250 ms.
		between(t, "time to stop", movedAt.Sub(lastArrival), 200*ms, 310*ms+time.Duration(tolerance*10)*250*ms)
	}
}

func TestTinyBudgetIsNoSilence(t *testing.T) {
	g := newGame[Dot](t, setup{tickRate: 60, profile: nettest.Clean, server: afterimage.ServerConfig{Budget: 100}})
	stir(g, 10, 50)
	p := g.join()
	g.run(10 * second)
	last := p.Client.RenderTime()
	p.OnFrame = func() {
		between(t, "ticks in a frame", p.Client.RenderTime()-last, 0.8, 1.2)
		last = p.Client.RenderTime()
	}
	g.run(10 * second)
}

func TestStartIsOnItsPathThoughItsFirstPacketIsLost(t *testing.T) {
	g := newGame[Dot](t, setup{profile: nettest.Clean})
	const starts = 60
	e, p, tick := g.Spawn(Dot{}), g.join(), int64(0)
	x := func(tick float64) float32 { return 0.3 * float32(max(tick-starts, 0)) }
	g.network.Step = func(s *afterimage.Step) { tick, g.edit(e).Pos.X = s.Tick, x(float64(s.Tick)) }
	p.Down.Intercept(func([]byte) (time.Duration, bool) { return 0, tick == starts+1 })
	g.run(second)
	p.OnFrame = func() {
		most := float32(0.02)
		if since := p.Client.RenderTime() - starts; since > 0 && since < 4 {
			most += 0.3
		}
		between(t, "error", p.find(e).Pos.X-x(p.Client.RenderTime()), -most, most)
	}
	g.run(3 * second)
}

func TestPredictedTeleportIsOneJump(t *testing.T) {
	for name, c := range map[string]struct {
		distance float32
		mark     func(*afterimage.Step, afterimage.Entity)
	}{
		"marked in the step": {1.5, (*afterimage.Step).Teleport},
		"marked on the server": {50, func(s *afterimage.Step, e afterimage.Entity) {
			if s.Server() != nil {
				s.Server().Teleport(e)
			}
		}},
	} {
		y := newYard(t, setup{profile: nettest.Clean})
		blink := func(s *afterimage.Step, e afterimage.Entity, pawn *Pawn, pad Pad) {
			if pawn.Pos.X += s.Dt; pad.Fire {
				pawn.Pos.Z = c.distance - pawn.Pos.Z
				c.mark(s, e)
			}
		}
		y.network.Step = func(s *afterimage.Step) {
			for e, pawn := range y.All() {
				blink(s, e, pawn, y.pads.In(s).For(e).Value)
			}
		}
		p := y.enterWith(afterimage.ClientConfig{}, func(p *pilot) { afterimage.Predict(p.View, p.Outbox, blink) })
		frames := map[float32]int{}
		p.OnFrame = func() { frames[p.find(p.pawn).Pos.Z]++ }
		for range 7 {
			p.Set(Pad{Fire: true})
			y.run(510 * ms)
		}
		equal(t, name+": places drawn", len(frames), 2)
	}
}

func TestPressInAStallRunsOnceAndSoon(t *testing.T) {
	for _, stall := range []time.Duration{second, 30 * second} {
		y := newYard(t, setup{profile: nettest.Clean})
		p := y.enter(afterimage.ClientConfig{})
		y.network.Stall(stall)
		y.run(stall - 100*ms)
		p.Set(Pad{Fire: true})
		y.run(100*ms + second)
		equal(t, "presses run", y.count(fired), 1)
		corrections := p.corrections()
		p.Set(Pad{X: 1, Fire: true})
		y.run(stall)
		equal(t, "presses run later", y.count(fired), 2)
		equal(t, "corrections afterwards", p.corrections(), corrections)
	}
}

func TestDelegatedBodyIsSmoothForOthers(t *testing.T) {
	for _, fps := range []int{10, 47, 144} {
		g := newGame[Dot](t, setup{tickRate: 30, profile: nettest.Average})
		mover, other := g.join(), g.join()
		mover.SetFrameRate(fps)
		e := g.Spawn(Dot{})
		check(t, g.Delegate(e, mover.Peer(), nil))
		mover.OnFrame = func() {
			for _, d := range mover.Delegated() {
				d.Pos.X += 5 / float32(fps)
			}
		}
		g.run(5 * second)
		last, uneven := other.find(e).Pos.X, 0
		other.OnFrame = func() {
			if speed := 60 * (other.find(e).Pos.X - last); speed < 3.75 || speed > 6.25 {
				uneven++
			}
			last = other.find(e).Pos.X
		}
		g.run(30 * second)
		between(t, fmt.Sprint("uneven frames of 1,800, at ", fps, " fps"), uneven, 0, 36)
	}
}

func TestServerNeverPutsADelegatedEntityInTheMiddleOfAJump(t *testing.T) {
	g := newGame[Dot](t, setup{profile: nettest.Average})
	p, e, frames, rooms := g.join(), g.Spawn(Dot{}), 0, map[float32]bool{}
	check(t, g.Delegate(e, p.Peer(), func(_, proposed *Dot) bool { rooms[proposed.Pos.Z] = true; return true }))
	p.OnFrame = func() {
		for _, d := range p.Delegated() {
			d.Pos.X += 0.1
			if frames++; frames%37 == 0 {
				d.Pos.Z = 50 - d.Pos.Z
			}
		}
	}
	g.run(20 * second)
	equal(t, "places", rooms, map[float32]bool{0: true, 50: true})
}

func TestServersPlacementWinsOverASeamlessChangeOfHands(t *testing.T) {
	for _, predicted := range []bool{true, false} {
		y := newYard(t, setup{profile: nettest.Clean})
		p := y.enter(afterimage.ClientConfig{})
		p.Set(Pad{X: 1})
		y.run(second)
		y.network.Step = nil
		if !predicted {
			check(t, y.Delegate(p.pawn, p.Peer(), nil))
			y.run(second)
			check(t, y.Attach(p.pawn, y.crates.Spawn(Crate{Pos: at(9)})))
		} else {
			check(t, y.Delegate(p.pawn, p.Peer(), nil))
		}
		y.edit(p.pawn).Pos = geom.Vec3{Y: 2}
		y.run(2 * second)
		equal(t, "on the server", y.edit(p.pawn).Pos, geom.Vec3{Y: 2})
		equal(t, "on screen", p.find(p.pawn).Pos, geom.Vec3{Y: 2})
	}
}

func TestDelayFallsAgainAfterBunches(t *testing.T) {
	g, p, delay := clockGame(t, nettest.Clean, afterimage.ClientConfig{})
	p.Down.SetBunching(300*ms, 5*second)
	g.run(13 * second)
	between(t, "delay with bunches", delay(), 350*ms, 420*ms)
	p.Down.SetBunching(0, 0)
	g.run(20 * second)
	between(t, "delay afterwards", delay(), 100*ms, 110*ms)
}

func TestDashInACrowdIsRepeatedAndTheCrowdIsNot(t *testing.T) {
	g := newGame[Dot](t, setup{profile: nettest.Clean})
	dasher, tick := g.Spawn(Dot{}), int64(0)
	for i := range 300 {
		g.Spawn(Dot{Pos: g.somewhere(30), Tag: int32(i + 1)})
	}
	g.network.Step = func(s *afterimage.Step) { // each goes for a quarter of every second
		tick = s.Tick
		for _, d := range g.All() {
			if (tick+int64(d.Tag))%20 >= 5 {
				continue
			}
			if d.Tag == 0 {
				d.Pos.X += float32(1 - tick/20%2*2)
			} else {
				d.Pos.Z += 0.07
			}
		}
	}
	p := g.join()
	g.run(5 * second)
	repeats := 0
	p.OnFrame = func() {
		for e, d := range p.All() {
			if _, newest, _ := p.Newest(e); d.Tag != 0 && (newest+int64(d.Tag))%20 == 6 {
				repeats++
			}
		}
	}
	g.run(second)
	equal(t, "frames with a repeat for the crowd", repeats, 0)

	p.OnFrame = nil
	p.Down.Intercept(func([]byte) (time.Duration, bool) { return 0, tick%100 == 5 })
	w := p.Watch(dasher)
	g.run(10 * second)
	check(t, w.Check(nettest.Smoothness{Overshoot: 1, Backward: 1, Leap: 1}))
}

func TestViewTimeIsHonouredOnALinkThatBunches(t *testing.T) {
	for _, hold := range []time.Duration{100 * ms, 300 * ms} {
		y := newYard(t, setup{tickRate: 60, profile: nettest.Clean})
		p := y.enter(afterimage.ClientConfig{})
		p.Down.SetBunching(hold, 2*second)
		p.OnFrame = func() { p.Set(Pad{X: 1, Mark: float32(p.Client.RenderTime())}) }
		y.run(5 * second)
		y.inputs = nil
		y.run(6 * second)
		p.Down.SetBunching(0, 0)
		y.run(20 * second)
		clamped := func(in afterimage.Input[Pad]) bool { return in.ViewTime > float64(in.Value.Mark)+0.1 }
		equal(t, "inputs judged by a later picture than the player's", y.count(clamped), 0)
	}
}

func TestInputsAdaptToBunchesOnTheWayUp(t *testing.T) {
	y := newYard(t, setup{tickRate: 30, profile: nettest.Clean})
	p := y.enter(afterimage.ClientConfig{})
	p.Up.SetBunching(200*ms, 5*second)
	y.run(12 * second)
	y.inputs = nil
	y.run(60 * second)
	between(t, "guessed inputs of 1,800", y.count(guessed), 0, 9)
}

func TestQuickPassAndSecondGrantNeverBackUp(t *testing.T) {
	for _, sameHolder := range []bool{false, true} {
		g := newGame[Dot](t, setup{tickRate: 30, profile: nettest.Clean})
		players, e := []*player[Dot]{g.join(), g.join()}, g.Spawn(Dot{})
		g.run(2 * second)
		for _, p := range players {
			var last float32
			p.OnFrame = func() {
				for _, d := range p.Delegated() {
					d.Pos.X += 8.0 / 60
				}
				between(t, "move in a frame", p.find(e).Pos.X-last, -0.02, 0.4)
				last = p.find(e).Pos.X
			}
		}
		check(t, g.Delegate(e, players[0].Peer(), nil))
		g.run(200 * ms)
		check(t, g.Delegate(e, players[map[bool]int{false: 1}[sameHolder]].Peer(), nil))
		g.run(3 * second)
	}
}

func TestOneHitchDoesNotPutOffTheStopOfASilentPlayer(t *testing.T) {
	y := newYard(t, setup{tickRate: 30, profile: nettest.Clean})
	p := y.enter(afterimage.ClientConfig{})
	p.Set(Pad{X: 1})
	p.Freeze(1200 * ms)
	y.run(1250 * ms)
	p.Freeze(time.Hour)
	y.run(500 * ms)
	equal(t, "input", y.inputs[len(y.inputs)-1].Value.X, 0)
}
