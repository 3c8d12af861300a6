package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage/internal/transport/wait"
)

const (
	// maxQueued is how many writes may wait, and maxWait for how long, before a region should hand over no more.
	maxQueued, maxWait = 64, 500 * time.Millisecond
	// purgeInterval is how often handovers that nobody needs are removed.
	purgeInterval = 5 * time.Second
	// numberBits is the room for a holder's count of entries, below its epoch. A count that outgrows it does no harm,
	// since the next epoch is later by a millisecond for each such step.
	numberBits = 20
)

// ErrDeposed means that another server has claimed the region.
var ErrDeposed = errors.New("the lease ran out, and another server has taken the region")

var errReleased = errors.New("the region was released")

// A Holder writes for one region, in order, for as long as it has the lease.
type Holder struct {
	ledger *Ledger
	region int
	length time.Duration
	prefix int64

	// These belong to Run.
	lease  Lease
	newest write
	writes int
	number uint64 // of the last entry
	// lastTo has that of the last to each region.
	lastTo map[int]uint64
	// These two are all that a restore could need of the region's entries.
	checkpoint *Entry
	handovers  []*Entry

	wake     wait.Signal
	epoch    atomic.Int64
	writeErr atomic.Pointer[error]

	mu    sync.Mutex
	queue []task
	// These are when the last renewal that worked was first sent, and likewise the last request for an extension.
	renewedAt, extendedAt time.Time
	// storingSince is set while a checkpoint is queued or being stored.
	storingSince, restoredAt time.Time
}

// A task is repeated if it ends with errConflict, once the Holder has stored its records again.
type task func(context.Context) error

func newHolder(l *Ledger, region int, lease Lease, newest write) *Holder {
	h := &Holder{
		ledger: l, region: region, length: lease.Length, prefix: lease.Prefix, lease: lease, newest: newest,
		number: uint64(lease.Epoch) << numberBits, lastTo: map[int]uint64{}, wake: wait.NewSignal(),
	}
	h.epoch.Store(lease.Epoch)
	return h
}

// Epoch returns the lease's epoch. It rises if the Holder has had to take the region back from a younger world.
func (h *Holder) Epoch() int64 { return h.epoch.Load() }

// Prefix is a small number that no other holder of any region has had.
func (h *Holder) Prefix() int64 { return h.prefix }

func (h *Holder) sinceRenewal() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Since(h.renewedAt)
}

// Valid reports whether no other server can have the region now. It allows for clocks that run at different speeds.
func (h *Holder) Valid() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return min(time.Since(h.renewedAt), time.Since(h.extendedAt)) < h.length-Renewal(h.length)
}

// Responsive reports whether a handover would be stored at once. It is false for a while after a loss of data, in which
// a former holder may take itself for the present one.
func (h *Holder) Responsive() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.queue) < maxQueued && time.Since(h.renewedAt) < 2*Renewal(h.length) &&
		(h.storingSince.IsZero() || time.Since(h.storingSince) < maxWait) && time.Since(h.restoredAt) > 2*Renewal(h.length)
}

// Storing returns for how long the last checkpoint has waited to be stored, if it still does.
func (h *Holder) Storing() (time.Duration, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Since(h.storingSince), !h.storingSince.IsZero()
}

func (h *Holder) setTime(field *time.Time, t time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	*field = t
}

func (h *Holder) enqueue(t task) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.queue = append(h.queue, t)
	h.wake.Notify()
}

func (h *Holder) dequeue() (t task) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.queue) > 0 {
		t, h.queue[0], h.queue = h.queue[0], nil, h.queue[1:]
	}
	return t
}

// newEntry puts off the encoding, so that it runs on Run's goroutine.
func (h *Holder) newEntry(to int, encode func() []byte) func() *Entry {
	return sync.OnceValue(func() *Entry {
		previous := cmp.Or(h.lastTo[to], h.number) // an earlier holder's are all below this one's
		h.number++
		h.lastTo[to] = h.number
		return &Entry{From: h.region, To: to, Number: h.number, previous: previous, Data: encode()}
	})
}

// StoreHandover queues a handover to another region.
func (h *Holder) StoreHandover(to int, encode func() []byte) {
	entry := h.newEntry(to, encode)
	h.enqueue(func(ctx context.Context) error {
		err := h.store(ctx, entry())
		if err == nil {
			h.handovers = append(h.handovers, entry())
		}
		return err
	})
}

// StoreCheckpoint queues a checkpoint that includes the handovers from each region up to its mark.
func (h *Holder) StoreCheckpoint(encode func() []byte, marks map[int]uint64) {
	entry := h.newEntry(itself, encode)
	h.setTime(&h.storingSince, time.Now())
	h.enqueue(func(ctx context.Context) error {
		if err := h.store(ctx, entry()); err != nil {
			return err
		}
		h.lease.Marks, h.checkpoint = marks, entry()
		h.setTime(&h.storingSince, time.Time{})
		_ = h.ledger.purge(ctx, checkpointOf(h.region), h.checkpoint.first) // or the next one will
		return nil
	})
}

// Close has other regions hand nothing more to this holder, and names its successor, if there is one.
func (h *Holder) Close(successor string) {
	h.enqueue(func(ctx context.Context) error {
		h.lease.Closing, h.lease.Successor = true, successor
		return h.renew(ctx)
	})
}

// Release ends Run once all else is stored, and lets another server have the region at once.
func (h *Holder) Release() {
	h.enqueue(func(ctx context.Context) error {
		return cmp.Or(h.writeLease(ctx, true), errReleased)
	})
}

// Run writes until it is released or deposed, or ctx ends. It waits out any outage.
func (h *Holder) Run(ctx context.Context) error {
	idle, purged, surveyed := time.NewTimer(0), time.Now(), h.ledger.nextSurvey()
	defer idle.Stop()
	for {
		err := h.do(ctx, h.renewIfDue)
		if t := h.dequeue(); err == nil && t != nil {
			err = h.do(ctx, t)
		} else if err == nil {
			idle.Reset(Renewal(h.length) - h.sinceRenewal())
			select {
			case <-idle.C:
			case <-h.wake:
			case <-surveyed:
				surveyed = h.ledger.nextSurvey()
				err = h.do(ctx, h.renew)
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		switch {
		case errors.Is(err, errReleased):
			return nil
		case err != nil:
			return err
		case time.Since(purged) > purgeInterval:
			purged = time.Now()
			h.purgeHandovers(ctx)
		}
	}
}

// purgeHandovers removes the handovers that the checkpoints of both regions account for.
func (h *Holder) purgeHandovers(ctx context.Context) {
	last := map[int]*Entry{}
	for _, e := range h.handovers {
		if theirs, _ := h.ledger.Lease(e.To); h.checkpoint != nil && e.Number <= min(theirs.Marks[h.region], h.checkpoint.Number) {
			last[e.To] = e
		}
	}
	for to, upTo := range last {
		if h.ledger.purge(ctx, handovers(h.region, to), upTo.last+1) != nil {
			return
		}
		h.handovers = slices.DeleteFunc(h.handovers, func(e *Entry) bool { return e.To == to && e.Number <= upTo.Number })
	}
}
