package host

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage/internal/rooms"
)

// Pacer times the ticks of a loop. Tick n is due n/rate seconds after the first, so late timers and slow ticks do not
// lower the rate. After a stall it runs the ticks of the last quarter second back to back, and drops those before.
type Pacer struct {
	rate   rooms.TickRate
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
	return &Pacer{rate: rooms.TickRate(rate)}
}

// Wait returns nil when the next tick is due, or ctx's error once it has ended.
func (p *Pacer) Wait(ctx context.Context) error {
	if p.timer == nil {
		p.start, p.timer = time.Now(), time.NewTimer(0)
	}
	if early := p.rate.Due(p.next) - time.Since(p.start); early > 0 {
		p.timer.Reset(early)
		select {
		case <-p.timer.C:
		case <-ctx.Done():
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	elapsed := time.Since(p.start)
	if oldest := p.rate.TickAt(elapsed - rooms.MaxCatchUp); oldest > p.next {
		p.missed.Add(oldest - p.next)
		p.next = oldest
	}
	p.next++
	if elapsed > p.rate.Due(p.next) {
		p.missed.Add(1)
	}
	return nil
}

// Missed counts the ticks that began more than one tick late, or were dropped. Any goroutine may call it.
func (p *Pacer) Missed() int64 { return p.missed.Load() }
