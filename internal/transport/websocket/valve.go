package websocket

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage/internal/transport/pump"
)

const (
	// maxQueueDelay is how much longer than on an empty path a ping may take before the path counts as backed up.
	maxQueueDelay = 150 * time.Millisecond
	// firstGuess stands in for the empty path's round trip until one has been timed.
	firstGuess = 500 * time.Millisecond
)

// valve stops payloads while the path is backed up. Waiting for a write to block would not do: the kernels and proxies
// on the way hold many seconds of a game's traffic before one does. A ping queues behind all of that, and so times it.
type valve struct {
	reopened atomic.Pointer[chan struct{}] // nil while open
}

func (v *valve) wait(ctx context.Context) {
	if reopened := v.reopened.Load(); reopened != nil {
		select {
		case <-*reopened:
		case <-ctx.Done():
		}
	}
}

// regulate pings until ctx ends. After a late ping it stays shut for one more, which drains the path and times it
// empty. So a route that has grown longer is not taken for a queue, nor a standing queue for the route.
func (v *valve) regulate(ctx context.Context, ping func(context.Context)) {
	timed := func() time.Duration {
		start := time.Now()
		ping(ctx)
		return time.Since(start)
	}
	for empty := firstGuess; ctx.Err() == nil; {
		reopened, shut := make(chan struct{}), make(chan struct{})
		late := time.AfterFunc(empty+maxQueueDelay, func() {
			v.reopened.Store(&reopened)
			close(shut)
		})
		roundTrip := timed()
		if late.Stop() {
			empty = min(empty, roundTrip)
			pump.Sleep(ctx, pulseInterval-roundTrip)
			continue
		}
		<-shut
		empty = timed()
		v.reopened.Store(nil)
		close(reopened)
	}
}
