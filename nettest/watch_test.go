package nettest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

func TestWatcherFindsWhatAnOutageDoesToThePicture(t *testing.T) {
	limits := nettest.Smoothness{Overshoot: 0.02, Backward: 0.02, Leap: 0.02}
	for name, c := range map[string]struct {
		stopsAt int64
		outage  time.Duration
		want    []string
	}{
		"none":           {50, 0, nil},
		"across a stop":  {41, 300 * ms, []string{"off its path", "backwards"}},
		"as it moves on": {1000, time.Second, []string{"leapt"}},
	} {
		s := newScene(t, nettest.Config{Profile: nettest.Clean})
		s.Step = func(step *afterimage.Step) { s.ships.Single().Pos.X = float32(min(step.Tick, c.stopsAt)) / 2 }
		w := s.player.Watch()
		check(t, s.Run(2*time.Second))
		s.player.Down.SetOutage(true)
		check(t, s.Run(c.outage))
		s.player.Down.SetOutage(false)
		check(t, s.Run(3*time.Second))
		err := w.Check(limits)
		if (err == nil) != (c.want == nil) {
			t.Fatalf("%s: got %v, with %+v", name, err, w.Worst())
		}
		for _, want := range c.want {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %q, which lacks %q", name, err, want)
			}
		}
	}
}

func TestWatcherThatSawNothingFails(t *testing.T) {
	s := newScene(t, nettest.Config{})
	stopped, other := s.player.Watch(), s.player.Watch(12345)
	stopped.Stop()
	check(t, s.Run(3*time.Second))
	for _, w := range []*nettest.Watcher{stopped, other} {
		if err := w.Check(nettest.Smoothness{}); err == nil || !strings.Contains(err.Error(), "no frame") {
			t.Errorf("got %v", err)
		}
	}
}
