package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/afterimage/afterimage/internal/transport/wait"
)

const (
	// writeHeader names a write, so that one whose answer was lost can be recognised.
	writeHeader = "Afterimage-Write"
	// maxQueued is how many writes may wait before a region should hand over no more.
	maxQueued = 64
	// purgeInterval is how often handovers that nobody needs are removed.
	purgeInterval = 5 * time.Second
)

// ErrDeposed means that another server has claimed the region.
var ErrDeposed = errors.New("the lease ran out, and another server has taken the region")

// A Holder writes for one region, in order, for as long as it has the lease.
type Holder struct {
	leases *Leases
	ledger *Ledger
	region int

	// These belong to Run.
	lease         Lease
	newest        uint64 // of the region's messages
	writes        int
	checkpointSeq uint64
	// lastHandover has the last handover to each region that may still be stored.
	lastHandover map[int]uint64

	wake     wait.Signal
	storing  atomic.Bool // a checkpoint
	writeErr atomic.Pointer[error]

	mu        sync.Mutex
	queue     []task
	renewedAt time.Time // when the last renewal that worked was first sent
}

type task func(context.Context) error

var errReleased = errors.New("the region was released")

func newHolder(ls *Leases, region int, lease Lease, newest uint64) *Holder {
	return &Holder{
		leases: ls, ledger: ls.ledger, region: region, lease: lease, newest: newest,
		lastHandover: map[int]uint64{}, wake: wait.NewSignal(),
	}
}

// Epoch returns the lease's epoch.
func (h *Holder) Epoch() int64 { return h.lease.Epoch }

func (h *Holder) sinceRenewal() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Since(h.renewedAt)
}

// Valid reports whether no other server can have the region now. It allows for clocks that run at different speeds.
func (h *Holder) Valid() bool { return h.sinceRenewal() < h.lease.Length*(renewals-1)/renewals }

// Responsive reports whether writes are getting through.
func (h *Holder) Responsive() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.queue) < maxQueued && time.Since(h.renewedAt) < 2*h.lease.Length/renewals
}

// WriteError returns why the write under way has not got through, or nil.
func (h *Holder) WriteError() error {
	if err := h.writeErr.Load(); err != nil {
		return *err
	}
	return nil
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

// StoreHandover queues a handover to another region. encode runs on Run's goroutine.
func (h *Holder) StoreHandover(to int, encode func() []byte) {
	h.enqueue(func(ctx context.Context) error {
		_, err := h.store(ctx, handovers(h.region, to), encode())
		h.lastHandover[to] = h.newest
		return err
	})
}

// Storing reports whether the last checkpoint has yet to be stored.
func (h *Holder) Storing() bool { return h.storing.Load() }

// StoreCheckpoint queues a checkpoint that includes the handovers from each region up to its mark.
func (h *Holder) StoreCheckpoint(encode func() []byte, marks map[int]uint64) {
	h.storing.Store(true)
	h.enqueue(func(ctx context.Context) error {
		defer h.storing.Store(false)
		first, err := h.store(ctx, checkpointOf(h.region), encode())
		if err == nil {
			h.lease.Marks, h.checkpointSeq = marks, h.newest
			_ = h.ledger.purge(ctx, checkpointOf(h.region), first) // or the next one will
		}
		return err
	})
}

// Release ends Run once all else is stored, and lets another server have the region at once.
func (h *Holder) Release() {
	h.enqueue(func(ctx context.Context) error {
		h.lease.Released = true
		return errors.Join(h.renew(ctx), errReleased)
	})
}

// Run writes until it is released or deposed, or ctx ends. It waits out any outage.
func (h *Holder) Run(ctx context.Context) error {
	idle, purged := time.NewTimer(0), time.Now()
	defer idle.Stop()
	for {
		err := h.renewIfDue(ctx)
		if t := h.dequeue(); err == nil && t != nil {
			err = t(ctx)
		} else if err == nil {
			idle.Reset(h.lease.Length/renewals - h.sinceRenewal())
			select {
			case <-idle.C:
			case <-h.wake:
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

func (h *Holder) renewIfDue(ctx context.Context) error {
	if h.sinceRenewal() < h.lease.Length/renewals {
		return nil
	}
	return h.renew(ctx)
}

func (h *Holder) renew(ctx context.Context) error {
	data, _ := json.Marshal(h.lease) // it has no field that could fail
	sent := time.Now()
	if err := h.write(ctx, h.ledger.rollup(leaseOf(h.region), data)); err != nil {
		return err
	}
	h.leases.record(h.region, h.newest, data)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.renewedAt = sent
	return nil
}

// store returns the sequence number of an entry's first part. The entry counts from its last.
func (h *Holder) store(ctx context.Context, subject string, entry []byte) (first uint64, err error) {
	name := fmt.Sprint(h.lease.Epoch, ".", h.writes)
	for msg := range Split(h.ledger.js.Conn(), h.ledger.records+subject, name, entry) {
		if err = h.renewIfDue(ctx); err == nil {
			err = h.write(ctx, msg)
		}
		if err != nil {
			return 0, err
		} else if first == 0 {
			first = h.newest
		}
	}
	return first, nil
}

// write stores a message exactly once, however many answers are lost.
func (h *Holder) write(ctx context.Context, msg *nats.Msg) error {
	h.writes++
	name := fmt.Sprint(h.lease.Epoch, ".", h.writes)
	msg.Header.Set(writeHeader, name)
	defer h.writeErr.Store(nil)
	for ctx.Err() == nil {
		seq, err := h.ledger.publish(ctx, msg, everythingOf(h.region), h.newest)
		if err == nil {
			h.newest = seq
			return nil
		}
		h.writeErr.Store(&err)
		switch found, err := h.ledger.last(ctx, everythingOf(h.region)); {
		case err == nil && found.Header.Get(writeHeader) == name:
			h.newest = found.Sequence
			return nil
		case err == nil && found.Sequence != h.newest:
			return ErrDeposed
		}
		wait.Sleep(ctx, retryWait)
	}
	return ctx.Err()
}

// purgeHandovers removes the handovers that the checkpoints of both regions account for.
func (h *Holder) purgeHandovers(ctx context.Context) {
	for to, last := range h.lastHandover {
		theirs, _ := h.leases.Lease(to)
		upTo := min(theirs.Marks[h.region], h.checkpointSeq)
		if h.ledger.purge(ctx, handovers(h.region, to), upTo+1) != nil {
			return
		} else if upTo >= last {
			delete(h.lastHandover, to)
		}
	}
}
