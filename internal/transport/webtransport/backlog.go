package webtransport

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/qlog"
	"github.com/quic-go/quic-go/qlogwriter"

	"github.com/afterimage/afterimage/internal/transport/wait"
)

// stuckAfter is when datagrams that never left count as discarded, which quic-go does without an event.
const stuckAfter = time.Second

// backlog counts the datagrams that wait inside quic-go for congestion control. It would hold 32, which on a slow link
// is seconds of state, and it has no call that tells how many it holds. Its event log does tell when one leaves.
type backlog struct {
	waiting atomic.Int64
	shrunk  wait.Signal
}

func newBacklog(context.Context, bool, quic.ConnectionID) qlogwriter.Trace {
	return &backlog{shrunk: wait.NewSignal()}
}

// waitBelow returns when fewer than limit datagrams wait, or ctx ends.
func (b *backlog) waitBelow(ctx context.Context, limit int64) {
	for b.waiting.Load() >= limit && ctx.Err() == nil {
		select {
		case <-b.shrunk:
		case <-ctx.Done():
		case <-time.After(stuckAfter):
			b.remove()
		}
	}
}

func (b *backlog) add() { b.waiting.Add(1) }

func (b *backlog) remove() {
	if b.waiting.Add(-1) < 0 {
		b.add() // it had been counted as discarded
	}
	b.shrunk.Notify()
}

func (b *backlog) RecordEvent(event qlogwriter.Event) {
	if packet, ok := event.(qlog.PacketSent); ok {
		for _, frame := range packet.Frames {
			if _, ok := frame.Frame.(*qlog.DatagramFrame); ok {
				b.remove()
			}
		}
	}
}

func (b *backlog) AddProducer() qlogwriter.Recorder { return b }
func (*backlog) SupportsSchemas(string) bool        { return false }
func (*backlog) Close() error                       { return nil }
