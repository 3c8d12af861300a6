package host

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// pace runs ticks for the given time, sleeping in each for as long as work says, and returns when each began.
func pace(p *Pacer, length time.Duration, work func(tick int) time.Duration) (began []time.Duration) {
	for start := time.Now(); p.Wait(context.Background()) == nil && time.Since(start) < length; {
		began = append(began, time.Since(start))
		time.Sleep(work(len(began) - 1))
	}
	return began
}

func TestRateHoldsWhenTicksBeginLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPacer(60)
		began := pace(p, 10*time.Minute, func(tick int) time.Duration {
			return []time.Duration{19, 18, 17, 2}[tick%4] * time.Millisecond
		})
		if len(began) != 36000 || p.Missed() != 0 || began[35940] != 599*time.Second {
			t.Errorf("%d ticks, %d missed", len(began), p.Missed())
		}
	})
}

func TestCatchUpAfterAStallIsBounded(t *testing.T) {
	for _, c := range []struct {
		stall         time.Duration
		burst, missed int
	}{
		{90 * time.Millisecond, 1, 0},
		{210 * time.Millisecond, 4, 3},
		{5010 * time.Millisecond, 6, 99},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := NewPacer(20)
			began := pace(p, 6*time.Second, func(tick int) time.Duration {
				if tick == 0 {
					return c.stall
				}
				return 0
			})
			resumed := c.stall.Truncate(50*time.Millisecond) + 50*time.Millisecond
			if began[c.burst] != c.stall || began[c.burst+1] != resumed || p.Missed() != int64(c.missed) {
				t.Errorf("after %v: began at %v, missed %d", c.stall, began[:8], p.Missed())
			}
		})
	}
}

func TestWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		p, start := NewPacer(1), time.Now()
		first, second := p.Wait(ctx), p.Wait(ctx)
		if first != nil || !errors.Is(second, context.DeadlineExceeded) || time.Since(start) != time.Millisecond {
			t.Errorf("got %v, then %v after %v", first, second, time.Since(start))
		}
	})
}
