package nettest_test

import (
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

const ms = time.Millisecond

// tickTimes returns when the ticks of the next d begin, in milliseconds from now.
func (s scene) tickTimes(t *testing.T, d time.Duration) (times []int64) {
	start := s.Now()
	s.Step = func(*afterimage.Step) { times = append(times, s.Now().Sub(start).Milliseconds()) }
	check(t, s.Run(d))
	return times
}

func TestStalledServerMakesUpAQuarterSecond(t *testing.T) {
	s := newScene(t, nettest.Config{})
	s.Stall(time.Second)
	if got, want := s.tickTimes(t, 1100*ms), []int64{1000, 1000, 1000, 1000, 1000, 1000, 1050, 1100}; !slices.Equal(got, want) {
		t.Errorf("ticks at %v, want %v", got, want)
	}
}

func TestLongTicksRunBackToBack(t *testing.T) {
	s := newScene(t, nettest.Config{})
	s.SetTickTime(80 * ms)
	if got, want := s.tickTimes(t, 300*ms), []int64{50, 130, 210, 290}; !slices.Equal(got, want) {
		t.Errorf("ticks at %v, want %v", got, want)
	}
}

func TestPlayerHasAFrameRateOfItsOwn(t *testing.T) {
	s, frames := newScene(t, nettest.Config{FrameRate: 50}), 0
	s.player.OnFrame = func() { frames++ }
	for _, c := range []struct{ set, want int }{{10, 10}, {0, 50}} {
		s.player.SetFrameRate(c.set)
		check(t, s.Run(time.Second))
		frames = 0
		check(t, s.Run(time.Second))
		if frames != c.want {
			t.Errorf("at a rate of %d it had %d frames in a second", c.set, frames)
		}
	}
}
