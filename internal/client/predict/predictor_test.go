package predict

import (
	"slices"
	"testing"
	"unsafe"
)

const ampleReplay = 32

func TestARightPredictionIsNeverReplayed(t *testing.T) {
	f := newFixture(t, ampleReplay)
	f.play(100)
	f.expectAhead(lead)
	f.expectReplayed()
	if f.Stats != (Stats{}) {
		t.Errorf("got %+v", f.Stats)
	}
}

func TestAWrongPredictionIsRolledBackAndReplayedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		change   func(*body)
		distance float64
	}{
		"position":    {func(b *body) { b.Pos.X += 2 }, 2},
		"other field": {func(b *body) { b.Tag = 9 }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, ampleReplay)
			wrongAt, steps := f.serverTick()+1, (*body)(f.own.Sim).steps
			c.change(f.truth)
			f.play(10)
			f.expectAhead(lead)
			f.expectReplayed(wrongAt+1, wrongAt+2, wrongAt+3, wrongAt+4)
			if f.Stats != (Stats{Corrections: 1, Distance: c.distance}) || f.drawn().Tag != f.truth.Tag {
				t.Errorf("got %+v, and %+v on screen", f.Stats, f.drawn())
			}
			if got := (*body)(f.own.Sim).steps - steps; got != 10 {
				t.Errorf("a field that never travels counts %d steps in 10 ticks", got)
			}
		})
	}
}

func TestMaxReplaySkipsTheOldestInputs(t *testing.T) {
	f := newFixture(t, 2)
	present := f.tick
	f.truth.Pos.X += 50
	f.play(1)
	f.expectReplayed(present-1, present)
	f.expectAhead(2 + 1) // the replay, and the new tick
}

func TestALongFreezeIsNotCaughtUpTickByTick(t *testing.T) {
	f := newFixture(t, ampleReplay)
	var run []int64
	f.sim.onStep = func(tick int64) { run = append(run, tick) }
	f.Advance(1000)
	if !slices.Equal(run, []int64{1000}) {
		t.Errorf("ran %d ticks", len(run))
	}
}

func TestAFrameBetweenTicksDrawsTowardsAPreview(t *testing.T) {
	f := newFixture(t, ampleReplay)
	x := f.drawn().Pos.X
	f.check(f.Draw(float64(f.tick) + 0.25))
	if got := f.drawn().Pos.X - x; got != 0.25 {
		t.Errorf("moved %v in a quarter of a tick", got)
	}
	f.expectAhead(lead)
}

func TestARedrawMovesOnWithoutAStep(t *testing.T) {
	f := newFixture(t, ampleReplay)
	x := f.drawn().Pos.X
	f.sim.onStep = func(tick int64) { t.Errorf("tick %d was run", tick) }
	f.Refresh()
	f.check(f.Redraw(float64(f.tick) + 0.25))
	if got := f.drawn().Pos.X - x; got != 0.25 {
		t.Errorf("moved %v in a quarter of a tick", got)
	}
	f.check(f.SetBack(f.tick - 2)) // which leaves no preview of the next tick
	f.check(f.Redraw(float64(f.tick) + 0.5))
}

func TestOnlyASmallCorrectionIsSmoothed(t *testing.T) {
	for name, c := range map[string]struct {
		shift            float32
		teleport, smooth bool
	}{
		"small":               {shift: 2, smooth: true},
		"beyond SnapDistance": {shift: 4},
		"a teleport":          {shift: 2, teleport: true},
	} {
		f := newFixture(t, ampleReplay)
		f.truth.Pos.Y = c.shift
		if c.teleport {
			f.server.Teleport(f.ownID)
		}
		var shown []float32
		for range 12 {
			f.play(1)
			shown = append(shown, f.drawn().Pos.Y)
		}
		smoothed, left := shown[0] > 0 && shown[1] < 0.75*c.shift, c.shift-shown[len(shown)-1]
		if smoothed != c.smooth || !slices.IsSorted(shown) || left < 0 || left > 0.001 || !smoothed && shown[0] != c.shift {
			t.Errorf("%s: a shift of %v is drawn as %v", name, c.shift, shown)
		}
	}
}

func TestOthersArePredictedOnlyWhileTheFilterSaysSo(t *testing.T) {
	f := newFixture(t, ampleReplay)
	other, set := f.newBody(body{}), f.sim.set
	f.bodies.Spawn(unsafe.Pointer(other))
	for _, predicted := range []bool{false, true, false} {
		set.Filter = func(uint64, unsafe.Pointer) bool { return predicted }
		f.play(20)
		e := set.View.All[1]
		ahead := (*body)(e.Value).Pos.X - other.Pos.X
		if (f.memberOf(e) != nil) != predicted || predicted && ahead != lead || !predicted && ahead != -2 {
			t.Errorf("with the filter at %v, the body is drawn %v ahead", predicted, ahead)
		}
	}
}

// predictSpawn has the client spawn a body in its next tick, for as long as condition holds. It returns that tick.
func (f *fixture) predictSpawn(condition func() bool) int64 {
	at := f.tick + 1
	f.sim.onStep = func(tick int64) {
		if tick != at || !condition() {
			return
		}
		if m, _ := f.Spawn(f.sim.set); m != nil {
			*(*body)(m.Sim) = body{Tag: 1}
		}
	}
	f.play(1)
	f.expectOnScreen(2)
	return at
}

func always() bool { return true }

func TestAPredictedSpawnMergesWithTheServers(t *testing.T) {
	f := newFixture(t, ampleReplay)
	at := f.predictSpawn(always)
	spawn := f.sim.set.Members[1]
	f.onServer = func(tick int64) {
		if tick == at {
			f.bodies.SpawnBy(f.ownID, unsafe.Pointer(f.newBody(body{Tag: 1})))
		}
	}
	f.truth.Pos.Y++ // so that the spawn's tick is replayed before the server runs it
	for range 20 {
		f.play(1)
		f.expectOnScreen(2)
	}
	if f.sim.set.View.All[1] != spawn.RenderedEntity || spawn.Born != at || f.Stats.Corrections != 1 {
		t.Errorf("the spawn was born in frame %d, want %d, after %d corrections", spawn.Born, at, f.Stats.Corrections)
	}
}

func TestAPredictedSpawnVanishesOnceTheServerHasRunItsTick(t *testing.T) {
	f := newFixture(t, ampleReplay)
	f.predictSpawn(always)
	f.play(lead - 1)
	f.expectOnScreen(2)
	f.play(1)
	f.expectOnScreen(1)
}

func TestAPredictedSpawnWaitsForALatePress(t *testing.T) {
	f := newFixture(t, ampleReplay)
	f.sim.awaited = f.predictSpawn(always)
	f.play(3 * lead)
	f.expectOnScreen(2)
	f.sim.awaited = 0
	f.play(1)
	f.expectOnScreen(1)
}

func TestAPredictedSpawnVanishesIfAReplayDoesNotRepeatIt(t *testing.T) {
	f := newFixture(t, ampleReplay)
	f.predictSpawn(func() bool { return (*body)(f.own.Sim).Tag == 0 })
	f.truth.Tag = 1
	f.play(1)
	f.expectOnScreen(1)
}
