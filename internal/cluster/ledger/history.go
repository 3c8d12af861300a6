package ledger

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/afterimage/afterimage/internal/transport/wait"
)

// pollInterval bounds the wait for a handover whose echo was lost.
const pollInterval = 250 * time.Millisecond

// An Entry is a checkpoint or a handover. Seq is that of its last part.
type Entry struct {
	From, To int
	Seq      uint64
	Data     []byte
}

// A cursor reads the entries on some subjects, in order.
type cursor struct {
	ledger      *Ledger
	subjects    string
	after       uint64
	reassembler Reassembler
}

func (l *Ledger) cursor(subjects string) *cursor {
	return &cursor{ledger: l, subjects: subjects, reassembler: Reassembler{}}
}

// read calls each with every entry that is left. After an error it can carry on.
func (c *cursor) read(ctx context.Context, each func(Entry)) error {
	for {
		msg, err := c.ledger.next(ctx, c.subjects, c.after)
		if err != nil || msg.Sequence == 0 {
			return err
		}
		c.after = msg.Sequence
		if data, whole := c.reassembler.Add(msg.Subject, msg.Header, msg.Data); whole {
			from, _ := regionOf(msg.Subject, c.ledger.records)
			to, _ := strconv.Atoi(msg.Subject[strings.LastIndex(msg.Subject, ".")+1:]) // 0 for a checkpoint
			each(Entry{from, to, msg.Sequence, data})
		}
	}
}

// A History is what a region is restored from.
type History struct {
	Checkpoint []byte // or nil
	// Handovers are in the order in which they were stored: the region's own since the checkpoint, and those to it.
	// The checkpoint may include some of the latter.
	Handovers []Entry

	incoming *cursor
}

// History reads the held region's history.
func (h *Holder) History(ctx context.Context) (*History, error) {
	l := h.ledger
	history := &History{incoming: l.cursor(handovers("*", h.region))}
	var checkpointSeq uint64
	lastHandover := map[int]uint64{}
	err := l.cursor(checkpointOf(h.region)).read(ctx, func(e Entry) {
		history.Checkpoint, checkpointSeq = e.Data, e.Seq
	})
	if err == nil {
		err = l.cursor(handovers(h.region, "*")).read(ctx, func(e Entry) {
			lastHandover[e.To] = e.Seq
			if e.Seq > checkpointSeq {
				history.Handovers = append(history.Handovers, e)
			}
		})
	}
	if err == nil {
		err = history.incoming.read(ctx, func(e Entry) { history.Handovers = append(history.Handovers, e) })
	}
	h.enqueue(func(context.Context) error {
		h.lastHandover = lastHandover
		return nil
	})
	slices.SortFunc(history.Handovers, func(a, b Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	return history, err
}

// Follow calls each with the handovers to the region that come after the History's, until ctx ends.
func (h *Holder) Follow(ctx context.Context, since *History, each func(Entry)) error {
	stored, incoming := wait.NewSignal(), since.incoming
	echoes, err := h.ledger.js.Conn().Subscribe(h.ledger.echoes+incoming.subjects, func(*nats.Msg) { stored.Notify() })
	if err != nil {
		return err
	}
	defer func() { _ = echoes.Unsubscribe() }()
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for ctx.Err() == nil {
		_ = incoming.read(ctx, each) // an outage is the writer's to report
		select {
		case <-stored:
		case <-poll.C:
		case <-ctx.Done():
		}
	}
	return nil
}
