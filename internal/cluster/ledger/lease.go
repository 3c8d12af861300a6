package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// renewals is how many times a lease is renewed within its length.
const renewals = 8

// A Lease says who holds a region.
type Lease struct {
	Server string `json:"server"`
	// Build differs between servers that cannot exchange entities or players.
	Build  string        `json:"build"`
	Epoch  int64         `json:"epoch"`
	Length time.Duration `json:"lengthNs"`
	// Released is set when the holder has stopped, so that the next need not wait.
	Released bool `json:"released,omitempty"`
	// Marks has the last handover from each region that the stored checkpoint includes.
	Marks map[int]uint64 `json:"marks,omitempty"`
}

// A Leases follows every region's lease. It compares no clocks: a lease has run out once this process has seen the same
// renewal for that long.
type Leases struct {
	ledger *Ledger

	mu    sync.Mutex
	states []leaseState
}

type leaseState struct {
	Lease
	seq   uint64
	since time.Time
	// live is set if the renewal was heard as it was made, and read is when NATS last said that it is the newest.
	live bool
	lastRead time.Time
	// firstRead is the first of an unbroken run of such reads.
	firstRead time.Time
}

// WatchLeases starts a Board. It lasts as long as the connection.
func (l *Ledger) WatchLeases(regions int) (*Leases, error) {
	b := &Leases{ledger: l, states: make([]leaseState, regions)}
	_, err := l.js.Conn().Subscribe(l.echoes+leaseOf("*"), func(msg *nats.Msg) {
		seq, err := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
		if region, ok := regionOf(msg.Subject, l.echoes); ok && err == nil && region < regions {
			b.record(region, seq, msg.Data, true)
		}
	})
	return b, err
}

// regionOf returns the region that wrote to a subject.
func regionOf(subject, prefix string) (int, bool) {
	number, _, _ := strings.Cut(strings.TrimPrefix(subject, prefix), ".")
	region, err := strconv.Atoi(number)
	return region, err == nil && region >= 0
}

func (b *Leases) record(region int, seq uint64, data []byte, live bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n, now := &b.states[region], time.Now()
	if seq > n.seq {
		fresh := leaseState{seq: seq, since: now, live: live}
		if json.Unmarshal(data, &fresh.Lease) != nil {
			return
		}
		*n = fresh
	}
	if !live && seq == n.seq {
		if n.lastRead = now; n.firstRead.IsZero() {
			n.firstRead = now
		}
	}
}

// forget is for a renewal that NATS has lost, as it may in a power cut. None that is left could replace it.
func (b *Leases) forget(region int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.states[region] = leaseState{}
}

// Lease returns the last that is known of a region, and whether its holder has been heard from just now.
func (b *Leases) Lease(region int) (lease Lease, responsive bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := &b.states[region]
	return n.Lease, n.responsive()
}

func (n *leaseState) responsive() bool {
	return n.live && !n.Released && time.Since(n.since) < 3*n.Length/renewals
}

// Vacant reports whether a region is free to claim. It asks NATS unless the holder is prompt, so call it regularly.
func (b *Leases) Vacant(ctx context.Context, region int) bool {
	if _, responsive := b.Lease(region); responsive {
		return false
	}
	b.mu.Lock()
	known := b.states[region].seq
	b.mu.Unlock()
	found, err := b.ledger.last(ctx, leaseOf(region))
	if err == nil {
		if found.Sequence < known {
			b.forget(region)
		}
		b.record(region, found.Sequence, found.Data, false)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	n := &b.states[region]
	if err != nil {
		n.firstRead = time.Time{}
		return false
	}
	// After an outage the holder gets time to renew, or the region would go back to its checkpoint for nothing.
	return n.seq == found.Sequence &&
		(n.seq == 0 || n.Released || n.lastRead.Sub(n.since) > n.Length && n.lastRead.Sub(n.firstRead) > n.Length/2)
}

var errTaken = errors.New("another server has the region")

// Claim takes a region that is Vacant. It fills in the lease's Epoch.
func (b *Leases) Claim(ctx context.Context, region int, lease Lease) (*Holder, error) {
	l := b.ledger
	newest, err := l.last(ctx, everythingOf(region))
	if err != nil {
		return nil, err
	}
	// Any renewal from here on comes after newest, and makes the claim fail.
	if !b.Vacant(ctx, region) {
		return nil, errTaken
	}
	if lease.Epoch, err = l.newEpoch(ctx); err != nil {
		return nil, err
	}
	h := newHolder(b, region, lease, newest.Sequence)
	return h, h.renew(ctx)
}
