package bench

import (
	"context"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

// simulate drives a run in virtual time, on one goroutine.
func (r *run) simulate(ctx context.Context) error {
	start := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	now := start
	for _, s := range r.seats {
		err := r.join(s, func(hello []byte) (afterimage.Conn, []byte, error) {
			serverEnd, clientEnd := netsim.Connect(&now, s.up, s.down)
			r.admit(s, serverEnd)
			welcome, err := r.scheme.Greet(hello)
			return clientEnd, welcome, err
		})
		if err != nil {
			return err
		}
	}
	seats, nextTick := r.inFrameOrder(), start
	for frame := int64(0); ctx.Err() == nil; frame++ {
		for _, s := range seats {
			due := nth(start, frame, frameRate).Add(s.phase)
			for ; !nextTick.After(due); nextTick = nth(start, r.tick, r.Rate) {
				now = nextTick
				if done, err := r.serve(now); done || err != nil {
					return err
				}
			}
			now = due
			if err := r.frame(s, now); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}
