package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/afterimage/afterimage/internal/transport/wait"
)

// writeHeader names a write, so that one whose answer was lost can be recognised.
const writeHeader = "Afterimage-Write"

// A write is one message of a region.
type write struct {
	seq  uint64
	name string
}

// errConflict means that the region's last message is not the holder's.
var errConflict = errors.New("the region's records have changed")

// WriteError returns why the write under way has not got through, or nil.
func (h *Holder) WriteError() error {
	if err := h.writeErr.Load(); err != nil {
		return *err
	}
	return nil
}

func (h *Holder) renewIfDue(ctx context.Context) error {
	if h.sinceRenewal() < Renewal(h.length) {
		return nil
	}
	return h.renew(ctx)
}

func (h *Holder) renew(ctx context.Context) error { return h.writeLease(ctx, false) }

func (h *Holder) writeLease(ctx context.Context, released bool) error {
	if h.ledger.isForeign(h.lease.World) {
		return ErrDeposed
	}
	lease, sent := h.lease, time.Now()
	lease.Time, lease.Released = h.ledger.Now(), released
	data, _ := json.Marshal(lease) // it has no field that could fail
	if err := h.write(ctx, h.ledger.rollup(leaseOf(h.region), data)); err != nil {
		return err
	}
	h.ledger.record(h.region, h.newest.seq, data, true)
	h.setTime(&h.renewedAt, sent)
	return nil
}

// store writes an entry in parts, and renews the lease between them. The entry counts from its last.
func (h *Holder) store(ctx context.Context, e *Entry) error {
	l, name := h.ledger, fmt.Sprint(h.lease.Epoch, ".", h.writes)
	e.first = 0
	for msg := range Split(l.records+e.subject(), name, e.Data, min(int(l.js.Conn().MaxPayload())/2, partBytes)) {
		msg.Header.Set(entryHeader, fmt.Sprint(e.Number, e.previous, " ", h.lease.World))
		if err := h.renewIfDue(ctx); err != nil {
			return err
		} else if err := h.write(ctx, msg); err != nil {
			return err
		}
		e.first, e.last = cmp.Or(e.first, h.newest.seq), h.newest.seq
	}
	return nil
}

// write stores a message exactly once, however many answers are lost.
func (h *Holder) write(ctx context.Context, msg *nats.Msg) error {
	h.writes++
	l, name := h.ledger, fmt.Sprint(h.lease.Epoch, ".", h.writes)
	msg.Header.Set(writeHeader, name)
	defer h.writeErr.Store(nil)
	for ; ctx.Err() == nil; wait.Sleep(ctx, retryWait) {
		seq, err := l.publish(ctx, msg, everythingOf(h.region), h.newest.seq)
		if err == nil {
			h.newest = write{seq, name}
			return nil
		}
		h.writeErr.Store(&err)
		// After a loss, another's message can have the sequence number of this holder's last. So the name must match too.
		switch found := h.awaitLast(ctx); {
		case found.name == name:
			h.newest = found
			return nil
		case found != h.newest && ctx.Err() == nil:
			return errConflict
		}
	}
	return ctx.Err()
}

// awaitLast returns the region's last message, once NATS answers.
func (h *Holder) awaitLast(ctx context.Context) write {
	for ; ctx.Err() == nil; wait.Sleep(ctx, retryWait) {
		found, err := h.ledger.lastOf(ctx, h.region)
		if err == nil {
			return found
		} else if errors.Is(err, jetstream.ErrStreamNotFound) {
			_ = h.ledger.Settle(ctx) // or the next try will
		}
	}
	return write{}
}

// do runs a task, whatever NATS loses meanwhile.
func (h *Holder) do(ctx context.Context, t task) error {
	err := t(ctx)
	for errors.Is(err, errConflict) {
		if err = h.storeAgain(ctx); err == nil {
			err = t(ctx)
		}
	}
	return err
}

// storeAgain follows a conflict. Unless a later holder has caused that, NATS has lost some of the region's records.
func (h *Holder) storeAgain(ctx context.Context) error {
	if err := h.takeBack(ctx); errors.Is(err, ErrDeposed) {
		return err
	} else if err != nil {
		wait.Sleep(ctx, retryWait)
		return cmp.Or(ctx.Err(), errConflict)
	}
	h.ledger.config.Log.Warn("NATS has lost records of a region, which stores them again", "region", h.region)
	h.lease.Term++
	h.setTime(&h.restoredAt, time.Now())
	err := h.renew(ctx)
	for _, e := range slices.Concat([]*Entry{h.checkpoint}, h.handovers) {
		if err == nil && e != nil {
			err = h.store(ctx, e)
		}
	}
	return err
}

// takeBack has the next write follow the region's last message, if this holder is still the region's latest.
func (h *Holder) takeBack(ctx context.Context) error {
	l := h.ledger
	if err := l.Settle(ctx); err != nil {
		return err
	}
	newest, err := l.lastOf(ctx, h.region)
	if err != nil {
		return err
	}
	// A claim from here on comes after newest, and makes the next write fail.
	found, err := l.last(ctx, leaseOf(h.region))
	if err != nil {
		return err
	}
	l.record(h.region, found.Sequence, found.Data, false)
	if known, _ := l.Lease(h.region); known.Epoch > h.lease.Epoch || l.isForeign(h.lease.World) {
		return ErrDeposed
	}
	var stored Lease
	if json.Unmarshal(found.Data, &stored) == nil && stored.Epoch > h.lease.Epoch { // in a younger world
		taken, err := l.raiseCounters(ctx, true)
		if err != nil {
			return err
		}
		h.lease.Epoch = taken.Epoch
		h.epoch.Store(taken.Epoch)
	}
	h.newest = newest
	return nil
}
