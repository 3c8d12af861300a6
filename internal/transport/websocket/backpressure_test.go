package websocket

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/afterimage/afterimage/internal/transport/wait"
)

const tick = time.Second / 30

// path has a buffer without end, as TCP seems to.
type path struct {
	mu         sync.Mutex
	perPayload time.Duration
	roundTrip  time.Duration
	drained    time.Time
}

// enter returns how long it takes until the path has carried all that is in it, and something of a cost.
func (p *path) enter(cost time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drained = time.Now().Add(max(time.Until(p.drained), 0) + cost)
	return time.Until(p.drained)
}

// play offers a payload every tick for a minute, and returns how long each that went out was queued, sorted.
func (p *path) play(ctx context.Context) (queued []time.Duration) {
	var b backpressure
	go b.run(ctx, func(ctx context.Context) { wait.Sleep(ctx, p.enter(0)+p.roundTrip) })
	for range 1800 {
		if b.resumed.Load() == nil {
			queued = append(queued, p.enter(p.perPayload))
		}
		time.Sleep(tick)
	}
	slices.Sort(queued)
	return queued
}

func TestASlowPathIsUsedButHoldsNoLongQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queued := (&path{perPayload: tick * 3 / 2, roundTrip: 50 * time.Millisecond}).play(t.Context())
		median, worst := queued[len(queued)/2], queued[len(queued)-1]
		t.Logf("%d of a possible 1200, queued for %v at the median and %v at worst", len(queued), median, worst)
		if len(queued) < 1000 || median > 300*time.Millisecond || worst > 600*time.Millisecond {
			t.Fail()
		}
	})
}

func TestALongPathIsNotTakenForAQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if sent := len((&path{roundTrip: 800 * time.Millisecond}).play(t.Context())); sent < 1760 {
			t.Errorf("sent %d of 1800 payloads", sent)
		}
	})
}
