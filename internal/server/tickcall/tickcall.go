// Package tickcall lets an HTTP handler read a server, which only the tick's goroutine may touch. A call runs within a
// tick or not at all, and its caller never waits long for a server that has stalled. Start reading at Run.
package tickcall

import (
	"context"
	"errors"
	"time"
)

const (
	maxWaiting = 32
	timeout    = 3 * time.Second
)

// ErrNoTick is for a server that is stalled or closed.
var ErrNoTick = errors.New("the server is not ticking")

// A Queue bounds the calls that wait for a tick, so that they cannot pile up in a server that has stalled.
type Queue struct {
	post    func(func())
	waiting chan struct{}
}

// NewQueue takes a server's Post.
func NewQueue(post func(func())) *Queue { return &Queue{post, make(chan struct{}, maxWaiting)} }

// Run returns what f returns in the next tick. If it gives up first, f does not run.
func Run[T any](ctx context.Context, q *Queue, f func() T) (result T, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, ErrNoTick)
	defer cancel()
	done := make(chan T, 1)
	select {
	case q.waiting <- struct{}{}:
		q.post(func() {
			<-q.waiting
			if ctx.Err() == nil {
				done <- f()
			}
		})
	case <-ctx.Done():
	}
	select {
	case result = <-done:
		return result, nil
	case <-ctx.Done():
		return result, context.Cause(ctx)
	}
}
