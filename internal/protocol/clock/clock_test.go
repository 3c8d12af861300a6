package clock

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const ms = time.Millisecond

var (
	start = time.Unix(1000, 0)
	even  = Cadence{TickRate: 50, SendRate: 50}
)

func TestFramesSpreadEvenlyOverTicks(t *testing.T) {
	for sendRate := 1; sendRate <= 60; sendRate++ {
		c := Cadence{TickRate: 60, SendRate: sendRate}
		for frame := int64(1); frame < 200; frame++ {
			tick := c.Tick(frame)
			gap := tick - c.Tick(frame-1)
			if c.Frame(tick) != frame || c.Frame(tick-1) != frame-1 || gap > c.LongestGap() || gap < c.LongestGap()-1 {
				t.Fatalf("%+v: frame %d is on tick %d, after a gap of %d", c, frame, tick, gap)
			}
		}
	}
}

func TestSyncFindsTheServersTimeThroughJitterAndAChangeOfRoute(t *testing.T) {
	s, r, frame := NewSync(even), rand.New(rand.NewPCG(1, 1)), int64(0)
	for _, delay := range []time.Duration{50 * ms, 200 * ms} {
		for range 300 {
			frame++
			s.Observe(frame, start.Add(even.Duration(float64(frame))+delay+time.Duration(r.IntN(41)-20)*ms))
		}
		now := start.Add(even.Duration(float64(frame)))
		if off := s.Present(now, 2*delay) - float64(frame); math.Abs(off) > 0.25 {
			t.Errorf("at a delay of %v the present is off by %.2f ticks", delay, off)
		}
		surelyArrived := float64(frame) - even.Ticks(delay+20*ms)
		if margin := surelyArrived - s.Covered(now, 0); margin < 0.8 || margin > 1.5 || s.Covered(now, 0.1) >= s.Covered(now, 0) {
			t.Errorf("at a delay of %v it draws %.2f ticks behind the slowest frames, or no more under loss", delay, margin)
		}
	}
}

// observe has frames arrive for a time, each with a delay, and returns the last frame.
func observe(s *Sync, frame int64, d time.Duration, delay func(sent time.Duration) time.Duration) int64 {
	for range int(even.Ticks(d)) {
		frame++
		sent := even.Duration(float64(frame))
		s.Observe(frame, start.Add(sent+delay(sent)))
	}
	return frame
}

func heldEvery(period time.Duration) func(time.Duration) time.Duration {
	return func(sent time.Duration) time.Duration { return max(200*ms-sent%period, 0) }
}

func always(d time.Duration) func(time.Duration) time.Duration {
	return func(time.Duration) time.Duration { return d }
}

func TestShiftIsFollowedAtOnceAndIsNoJitter(t *testing.T) {
	s := NewSync(even)
	frame := observe(s, 0, time.Second, always(0))
	for _, delay := range []time.Duration{300 * ms, 10 * time.Second, 10*time.Second + 80*ms} {
		frame = observe(s, frame, 300*ms, always(delay))
		now := start.Add(even.Duration(float64(frame)) + delay)
		if off := s.Present(now, 0) - float64(frame); math.Abs(off) > 0.01 {
			t.Errorf("300 ms after a shift to %v, the present is off by %.2f ticks", delay, off)
		}
		frame = observe(s, frame, time.Second, always(delay))
	}
	if s.Jitter() > 0.01 {
		t.Errorf("the jitter is %.2f ticks", s.Jitter())
	}
}

func TestBunchesBuyDelayOnlyWhileTheyRecur(t *testing.T) {
	s := NewSync(even)
	frame := observe(s, 0, time.Second, always(0))
	for _, c := range []struct {
		what  string
		delay func(time.Duration) time.Duration
		lasts time.Duration
		want  time.Duration
	}{
		{"one bunch", heldEvery(3 * time.Second), 4 * time.Second, 0},
		{"a second", heldEvery(3 * time.Second), 2 * time.Second, 200 * ms},
		{"a short calm", always(0), 5 * time.Second, 200 * ms},
		{"a long calm", always(0), 12 * time.Second, 0},
	} {
		frame = observe(s, frame, c.lasts, c.delay)
		if got := even.Duration(s.Jitter()); (got - c.want).Abs() > 5*ms {
			t.Errorf("after %s the jitter is %v", c.what, got)
		}
	}
}

func TestSyncRunsAtTheServersSpeed(t *testing.T) {
	s := NewSync(even)
	s.SetSpeed(0.5, start)
	frame := observe(s, 0, time.Second, func(sent time.Duration) time.Duration { return sent })
	if got := s.Present(start.Add(3*time.Second), 0) - float64(frame); math.Abs(got-25) > 0.01 {
		t.Errorf("a second after the last frame, it is %.2f ticks on", got)
	}
}

func TestSlewReachesItsTargetAndNeverRunsBackwards(t *testing.T) {
	for _, c := range []struct{ offset, slowest, fastest float64 }{ // in ticks, and ticks a tick
		{2, 1, 1.1}, {-2, 0.9, 1}, {20, 1, 1.75}, {100, 1, 101}, {-50, 0, 1},
	} {
		s := Slew{Cadence: even}
		s.Set(start, 0)
		for tick := 1.0; tick <= 150; tick++ {
			before := s.Now()
			speed := s.Advance(start.Add(even.Duration(tick)), tick+c.offset, 1) - before
			if speed < c.slowest-1e-9 || speed > c.fastest+1e-9 {
				t.Fatalf("%+v: ran at %.3f", c, speed)
			}
		}
		if off := s.Now() - 150 - c.offset; math.Abs(off) > 0.25 {
			t.Errorf("%+v: after 3 s it is %.3f ticks off", c, off)
		}
	}
}

func TestEaseOutSlowsEvenlyToAStop(t *testing.T) {
	const step = 0.01
	last, lastSpeed := -1.0, 1.0
	for past := -1 + step; past < 12; past += step {
		lost, speed := EaseOut(past, 10)
		if moved := (past - lost - last) / step; math.Abs(moved-speed) > step || speed > lastSpeed || lastSpeed-speed > step {
			t.Fatalf("at %.2f it moved at %.3f and says %.3f, after %.3f", past, moved, speed, lastSpeed)
		}
		last, lastSpeed = past-lost, speed
	}
	if lastSpeed != 0 || math.Abs(last-6) > 1e-9 {
		t.Errorf("it ends at %v with a speed of %v", last, lastSpeed)
	}
}

func TestPaceTellsASlowServerFromAStallOrAnUnevenTimer(t *testing.T) {
	for name, c := range map[string]struct {
		gaps []time.Duration // repeated
		want float64
	}{
		"uneven":        {[]time.Duration{16 * ms, 16 * ms, 33 * ms, 15 * ms}, 1},
		"stalls":        {append(slices.Repeat([]time.Duration{20 * ms}, 60), 3*time.Second), 1},
		"twice as long": {[]time.Duration{40 * ms}, 0.5},
		"very slow":     {[]time.Duration{400 * ms}, 0.05},
	} {
		var p Pace
		now := start
		for i := range 200 {
			now = now.Add(c.gaps[i%len(c.gaps)])
			p.Tick(even, now)
			if i > 5 && math.Abs(p.Speed()-c.want) > 1e-9 {
				t.Fatalf("%s: in tick %d the speed is %v", name, i, p.Speed())
			}
		}
	}
}
