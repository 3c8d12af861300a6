package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/afterimage/afterimage/internal/transport/wait"
)

const (
	// entryHeader has an entry's Number, its previous and its world.
	entryHeader = "Afterimage-Entry"
	// itself is the To of a checkpoint.
	itself = -1
	// pollInterval bounds the wait for a handover whose echo was lost.
	pollInterval = 250 * time.Millisecond
)

// An Entry is a checkpoint or a handover.
type Entry struct {
	From, To int
	// Number rises with each entry of a region, whatever NATS loses. In the first release it was last.
	Number uint64
	Data   []byte
	// previous is at least the Number of the entry before it on its subject.
	previous uint64
	// These are the sequence numbers of its parts.
	first, last uint64
}

func (e *Entry) subject() string {
	if e.To == itself {
		return checkpointOf(e.From)
	}
	return handovers(e.From, e.To)
}

// A cursor reads the entries on some subjects, each once and those of one subject in order.
type cursor struct {
	ledger      *Ledger
	subjects    string
	after       uint64
	reassembler Reassembler
	numbers     map[string]uint64 // of the last entry, by subject
	// After a loss, new entries may lie before after. So the cursor goes back when the Ledger learns of a new Term, and
	// when it meets an entry whose previous it has not read.
	termCount int64
}

func (l *Ledger) cursor(subjects string) *cursor {
	return &cursor{ledger: l, subjects: subjects, reassembler: Reassembler{}, numbers: map[string]uint64{}}
}

// read calls each with every entry that is left. After an error it can carry on.
func (c *cursor) read(ctx context.Context, each func(*Entry)) error {
	if count := c.ledger.terms.Load(); count != c.termCount {
		c.termCount, c.after = count, 0
	}
	for fromStart := c.after == 0; ; {
		msg, err := c.ledger.next(ctx, c.subjects, c.after)
		if err != nil || msg.Sequence == 0 {
			return err
		}
		e := &Entry{To: itself, Number: msg.Sequence, last: msg.Sequence}
		e.From, _ = regionOf(msg.Subject, c.ledger.records)
		if to, err := strconv.Atoi(msg.Subject[strings.LastIndex(msg.Subject, ".")+1:]); err == nil {
			e.To = to
		}
		var world string
		_, _ = fmt.Sscan(msg.Header.Get(entryHeader), &e.Number, &e.previous, &world) // the first release wrote none
		if c.after = msg.Sequence; c.ledger.isForeign(world) {
			continue
		}
		if e.previous > c.numbers[msg.Subject] && !fromStart {
			c.after, fromStart = 0, true
			continue
		}
		var whole bool
		if e.Data, whole = c.reassembler.Add(msg.Subject, msg.Header, msg.Data); whole && e.Number > c.numbers[msg.Subject] {
			c.numbers[msg.Subject] = e.Number
			each(e)
		}
	}
}

// A History is what a region is restored from.
type History struct {
	Checkpoint []byte // or nil
	// Handovers are in the order in which they were stored: the region's own since the checkpoint, and those to it.
	// The checkpoint may include some of the latter.
	Handovers []*Entry

	incoming *cursor
}

// History reads the held region's history. Call it before anything is stored.
func (h *Holder) History(ctx context.Context) (*History, error) {
	l, checkpoint := h.ledger, new(Entry)
	history := &History{incoming: l.cursor(handovers("*", h.region))}
	var own []*Entry
	err := l.cursor(checkpointOf(h.region)).read(ctx, func(e *Entry) { checkpoint = e })
	if err == nil {
		err = l.cursor(handovers(h.region, "*")).read(ctx, func(e *Entry) { own = append(own, e) })
	}
	if err == nil {
		err = history.incoming.read(ctx, func(e *Entry) { history.Handovers = append(history.Handovers, e) })
	}
	if err != nil {
		return nil, err
	}
	history.Checkpoint = checkpoint.Data
	for _, e := range own {
		if e.Number > checkpoint.Number {
			history.Handovers = append(history.Handovers, new(*e))
		}
	}
	slices.SortFunc(history.Handovers, func(a, b *Entry) int { return cmp.Compare(a.last, b.last) })
	h.enqueue(func(context.Context) error {
		if h.handovers = own; checkpoint.Data != nil {
			h.checkpoint = checkpoint
		}
		return nil
	})
	return history, nil
}

// Follow calls each with the handovers to the region that come after the History's, until ctx ends.
func (h *Holder) Follow(ctx context.Context, since *History, each func(*Entry)) error {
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
