package clock

import (
	"math"
	"math/rand/v2"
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
