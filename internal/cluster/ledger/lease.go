package ledger

import (
	"cmp"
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

// Leases follows every region's lease. It compares no clocks: a lease has run out once this process has seen the same
// renewal for that long.
type Leases struct {
	ledger *Ledger

	mu     sync.Mutex
	states []leaseState
}

type leaseState struct {
	Lease
	seq   uint64
	since time.Time
	// live is set if the renewal was heard as it was made.
	live bool
	// firstRead began an unbroken run of reads in which NATS said that this renewal is the newest.
	firstRead time.Time
}

// WatchLeases follows the regions' leases for as long as the connection lasts.
func (l *Ledger) WatchLeases(regions int) (*Leases, error) {
	ls := &Leases{ledger: l, states: make([]leaseState, regions)}
	_, err := l.js.Conn().Subscribe(l.echoes+leaseOf("*"), func(msg *nats.Msg) {
		seq, err := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
		if region, ok := regionOf(msg.Subject, l.echoes); ok && err == nil && region < regions {
			ls.record(region, seq, msg.Data)
		}
	})
	return ls, err
}

// regionOf returns the region that wrote to a subject.
func regionOf(subject, prefix string) (int, bool) {
	number, _, _ := strings.Cut(strings.TrimPrefix(subject, prefix), ".")
	region, err := strconv.Atoi(number)
	return region, err == nil && region >= 0
}

// record takes a renewal that was made just now.
func (ls *Leases) record(region int, seq uint64, data []byte) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.states[region].update(seq, data, true)
}

func (s *leaseState) update(seq uint64, data []byte, live bool) {
	fresh := leaseState{seq: seq, since: time.Now(), live: live}
	if seq > s.seq && json.Unmarshal(data, &fresh.Lease) == nil {
		*s = fresh
	}
}

// Lease returns the last that is known of a region, and whether its holder has been heard from just now.
func (ls *Leases) Lease(region int) (lease Lease, responsive bool) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	s := &ls.states[region]
	return s.Lease, s.responsive()
}

func (s *leaseState) responsive() bool {
	return s.live && !s.Released && time.Since(s.since) < 3*s.Length/renewals
}

// Vacant reports whether a region is free to claim. It asks NATS unless the holder is responsive. Call it regularly.
func (ls *Leases) Vacant(ctx context.Context, region int) bool {
	ls.mu.Lock()
	known := ls.states[region]
	ls.mu.Unlock()
	if known.responsive() {
		return false
	}
	found, err := ls.ledger.last(ctx, leaseOf(region))
	ls.mu.Lock()
	defer ls.mu.Unlock()
	s := &ls.states[region]
	if err != nil {
		s.firstRead = time.Time{}
		return false
	}
	if found.Sequence < known.seq {
		*s = leaseState{} // NATS has lost the renewal, as it may in a power cut
	}
	s.update(found.Sequence, found.Data, false)
	if s.seq != found.Sequence {
		return false
	}
	s.firstRead = cmp.Or(s.firstRead, time.Now())
	// After an outage the holder gets time to renew, or the region would go back to its checkpoint for nothing.
	return s.seq == 0 || s.Released || time.Since(s.since) > s.Length && time.Since(s.firstRead) > s.Length/2
}

var errTaken = errors.New("another server has the region")

// Claim takes a region that is Vacant. It fills in the lease's Epoch.
func (ls *Leases) Claim(ctx context.Context, region int, lease Lease) (*Holder, error) {
	l := ls.ledger
	newest, err := l.last(ctx, everythingOf(region))
	if err != nil {
		return nil, err
	}
	// Any renewal from here on comes after newest, and makes the claim fail.
	if !ls.Vacant(ctx, region) {
		return nil, errTaken
	}
	if lease.Epoch, err = l.newEpoch(ctx); err != nil {
		return nil, err
	}
	h := newHolder(ls, region, lease, newest.Sequence)
	return h, h.renew(ctx)
}
