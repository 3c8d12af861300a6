package scene_test

import (
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage/scene"
)

func TestTheUpdaterOverrunsByAtMostItsCheckIntervalAndStarvesNothing(t *testing.T) {
	const tasks, cost, every, frame = 1000, 10 * time.Microsecond, 8, 16 * time.Millisecond
	for _, budget := range []time.Duration{0, 333 * time.Microsecond, 2 * time.Millisecond, time.Second} {
		var now, frameStart time.Time
		u := scene.Updater{Now: func() time.Time { return now }, CheckEvery: every}
		turns, told := make([]int, tasks), make([]time.Duration, tasks)
		for i := range tasks {
			u.Add(func(waited time.Duration) {
				turns[i], told[i], now = turns[i]+1, told[i]+waited, now.Add(cost)
				if passed := frameStart.Sub(time.Time{}); told[i] != passed {
					t.Fatalf("task %d was told of %v, but %v has passed", i, told[i], passed)
				}
			})
		}
		for range 2 * tasks / every {
			now = now.Add(frame)
			frameStart = now
			ran := u.Run(budget)
			if took := now.Sub(frameStart); took > budget+every*cost || took < budget && ran != tasks || ran > tasks {
				t.Fatalf("%d tasks took %v of %v", ran, took, budget)
			}
		}
		if least, most := slices.Min(turns), slices.Max(turns); least < 2 || most > least+1 {
			t.Errorf("with %v, tasks had from %d to %d turns", budget, least, most)
		}
	}
}

func TestTasksComeAndGoDuringARun(t *testing.T) {
	u := scene.Updater{Now: func() time.Time { return time.Time{} }}
	var log string
	var a, b, c *scene.Task
	a = u.Add(func(time.Duration) {
		log += "a"
		a.Remove()
		a.Remove()
		b.Remove()
		u.Add(func(time.Duration) { log += "d"; c.Remove() })
	})
	b = u.Add(func(time.Duration) { log += "b" })
	c = u.Add(func(time.Duration) { log += "c" })
	for range 2 {
		u.Run(time.Second)
		log += " "
	}
	if log != "ac d " || u.Len() != 1 {
		t.Errorf("ran %q, and %d remain", log, u.Len())
	}
}
