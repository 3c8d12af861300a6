package host

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// maxCatchUp is how far behind its schedule a Pacer may run. Ticks that were due earlier are dropped.
const maxCatchUp = 250 * time.Millisecond

// Pacer times the ticks of a loop. Tick n is due n/rate seconds after the first, so late timers and slow ticks do not
// lower the rate. After a stall it runs the ticks of the last quarter second back to back, and drops those before.
type Pacer struct {
	rate   int64
	start  time.Time
	next   int64
	timer  *time.Timer
	missed atomic.Int64
}

// NewPacer returns a Pacer for rate ticks a second, which must be positive. Its schedule starts at the first Wait.
func NewPacer(rate int) *Pacer {
	if rate < 1 {
		panic(fmt.Sprintf("host: the tick rate must be positive, not %d", rate))
	}
	return &Pacer{rate: int64(rate)}
}

// Wait returns nil when the next tick is due, or ctx's error once it has ended.
func (p *Pacer) Wait(ctx context.Context) error {
	if p.timer == nil {
		p.start, p.timer = time.Now(), time.NewTimer(0)
	}
	if early := p.due(p.next) - time.Since(p.start); early > 0 {
		p.timer.Reset(early)
		select {
		case <-p.timer.C:
		case <-ctx.Done():
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	p.begin(time.Since(p.start))
	return nil
}

// Missed counts the ticks that began more than one tick late, or were dropped. Any goroutine may call it.
func (p *Pacer) Missed() int64 { return p.missed.Load() }

func (p *Pacer) begin(elapsed time.Duration) {
	if oldest := p.tickAt(elapsed - maxCatchUp); oldest > p.next {
		p.missed.Add(oldest - p.next)
		p.next = oldest
	}
	p.next++
	if elapsed > p.due(p.next) {
		p.missed.Add(1)
	}
}

// due and tickAt take whole seconds apart, so that they neither gather rounding errors nor overflow.
func (p *Pacer) due(tick int64) time.Duration {
	return time.Duration(tick/p.rate)*time.Second + time.Duration(tick%p.rate)*time.Second/time.Duration(p.rate)
}

func (p *Pacer) tickAt(elapsed time.Duration) int64 {
	return int64(elapsed/time.Second)*p.rate + int64(elapsed%time.Second)*p.rate/int64(time.Second)
}
