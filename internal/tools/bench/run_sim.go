package bench

import (
	"context"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

// runSimulated drives a run in virtual time, on one goroutine.
func (r *run) runSimulated(ctx context.Context) error {
	start := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	now := start
	for _, c := range r.clients {
		err := r.join(c, func(hello []byte) (afterimage.Conn, []byte, error) {
			serverEnd, clientEnd := netsim.Connect(&now, c.up, c.down)
			r.admit(c, serverEnd)
			welcome, err := r.scheme.Greet(hello)
			return clientEnd, welcome, err
		})
		if err != nil {
			return err
		}
	}
	clients, nextTick := r.inFrameOrder(), start
	for frame := int64(0); ctx.Err() == nil; frame++ {
		for _, c := range clients {
			due := timeOf(start, frame, frameRate).Add(c.phase)
			for ; !nextTick.After(due); nextTick = timeOf(start, r.tick, r.Rate) {
				now = nextTick
				if done, err := r.serverTick(now); done || err != nil {
					return err
				}
			}
			now = due
			if err := r.frame(c, now); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}
