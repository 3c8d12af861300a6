package input

import (
	"testing"

	"github.com/afterimage/afterimage/internal/protocol/clock"
)

var twentyHertz = clock.Cadence{TickRate: 20, SendRate: 20}

func firstSilentTick(q *Queue) (tick int64) {
	for !q.Silent(0, tick, twentyHertz, 0) {
		tick++
	}
	return tick
}

func TestSilenceCountsFromTheLastArrivalOrTheLastTickGiven(t *testing.T) {
	for name, c := range map[string]struct {
		arrivals   []int64
		lead, want int64
	}{
		"on time":         {[]int64{98, 99, 100}, 0, 106},
		"late":            {[]int64{98, 99, 100}, -50, 106},
		"early":           {[]int64{98, 99, 100}, 30, 136},
		"every 5 ticks":   {[]int64{90, 95, 100}, 0, 114},
		"after a hitch":   {[]int64{80, 96, 97, 98, 99, 100}, 0, 106},
		"after an outage": {[]int64{9, 10, 100}, 0, 106},
		"the first":       {[]int64{10}, 0, 16},
	} {
		var q Queue
		for _, next := range c.arrivals {
			offer(&q, 0, next+c.lead, next, 'a')
			q.Hear(0, next)
		}
		if got := firstSilentTick(&q); got != c.want {
			t.Errorf("%s: silent from tick %d, want %d", name, got, c.want)
		}
	}
}

func TestASuccessorCarriesOnASilence(t *testing.T) {
	var old, successor, fromOlderBuild Queue
	offer(&old, 0, 10, 10, 'a')
	old.Hear(0, 10)
	old.Take(0, 10)
	b := old.Backlog(50)
	successor.TakeOver(&b, 51)
	if got := firstSilentTick(&successor); got != 16 {
		t.Errorf("silent from tick %d", got)
	}
	fromOlderBuild.TakeOver(&Backlog{Lines: b.Lines}, 51)
	if got := firstSilentTick(&fromOlderBuild); got != 57 {
		t.Errorf("with no arrivals stored, silent from tick %d", got)
	}
}
