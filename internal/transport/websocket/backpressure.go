package websocket

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage/internal/transport/wait"
)

const (
	// maxQueueDelay is how much longer than on an empty path a ping may take before the path counts as backed up.
	maxQueueDelay = 150 * time.Millisecond
	// initialRoundTrip stands in for the empty path's round trip until one has been timed.
	initialRoundTrip = 500 * time.Millisecond
)

// backpressure pauses payloads while the path is backed up. Waiting for a write to block would not do: the kernels and
// proxies on the way hold many seconds of a game's traffic before one does. A ping queues behind all of that, so its
// round trip measures the queue.
type backpressure struct {
	resumed atomic.Pointer[chan struct{}] // nil unless paused
}

func (b *backpressure) waitWhilePaused(ctx context.Context) {
	if resumed := b.resumed.Load(); resumed != nil {
		_ = wait.For(ctx, *resumed)
	}
}

// run pings until ctx ends. After a late ping it stays paused for one more, which drains the path and measures a new
// baseline. So a route that has grown longer is not taken for a queue, nor a standing queue for the route.
func (b *backpressure) run(ctx context.Context, ping func(context.Context)) {
	timed := func() time.Duration {
		start := time.Now()
		ping(ctx)
		return time.Since(start)
	}
	for baseline := initialRoundTrip; ctx.Err() == nil; {
		resumed, paused := make(chan struct{}), make(chan struct{})
		late := time.AfterFunc(baseline+maxQueueDelay, func() {
			b.resumed.Store(&resumed)
			close(paused)
		})
		roundTrip := timed()
		if late.Stop() {
			baseline = min(baseline, roundTrip)
			wait.Sleep(ctx, wait.Heartbeat-roundTrip)
			continue
		}
		<-paused
		baseline = timed()
		b.resumed.Store(nil)
		close(resumed)
	}
}
