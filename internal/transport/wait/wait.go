// Package wait holds the ways of waiting that the transports, host and cluster share. Every wait ends with its
// context, so none can hold up a shutdown. Each declaration stands alone.
package wait

import (
	"context"
	"sync/atomic"
	"time"
)

// Sleep waits for a duration, or until ctx ends.
func Sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}

// For waits until done is closed or ctx ends. It returns nil if done is closed, even if ctx has ended too.
func For(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
	case <-ctx.Done():
	}
	select {
	case <-done:
		return nil
	default:
		return ctx.Err()
	}
}

// A Signal wakes one goroutine. Notifications that come while that is busy count as one.
type Signal chan struct{}

// NewSignal returns a Signal that has not been notified.
func NewSignal() Signal { return make(Signal, 1) }

// Notify never blocks.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait waits for a notification. It reports false if ctx has ended.
func (s Signal) Wait(ctx context.Context) bool {
	select {
	case <-s:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Heartbeat is the interval at which a connection sends keep-alives and checks for a timeout.
const Heartbeat = 250 * time.Millisecond

// A Watchdog detects a silent connection. It counts heartbeats and does not read the clock, so that a process which
// was suspended reads what waits in its sockets before it times anyone out.
type Watchdog struct{ silent atomic.Int64 }

// Reset records that the other end was heard.
func (w *Watchdog) Reset() { w.silent.Store(0) }

// Tick counts one Heartbeat, and returns the silence so far.
func (w *Watchdog) Tick() time.Duration { return time.Duration(w.silent.Add(1)) * Heartbeat }

// Run calls Tick until ctx ends, and expire once the silence has exceeded timeout.
func (w *Watchdog) Run(ctx context.Context, timeout time.Duration, expire func()) {
	for ; ctx.Err() == nil; Sleep(ctx, Heartbeat) {
		if w.Tick()-Heartbeat > timeout { // the first Tick may come right after a Reset
			expire()
			return
		}
	}
}
