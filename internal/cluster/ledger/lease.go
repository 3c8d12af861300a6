package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Renewal returns the interval at which a lease of some length is renewed.
func Renewal(length time.Duration) time.Duration { return length / 8 }

// A Lease says who holds a region.
type Lease struct {
	Server string `json:"server"`
	// Build differs between servers whose types do.
	Build  string        `json:"build"`
	World  string        `json:"world"`
	Epoch  int64         `json:"epoch"`
	Prefix int64         `json:"prefix"`
	Length time.Duration `json:"lengthNs"`
	// Term counts the times that the holder has stored its records again.
	Term int64 `json:"term"`
	// Time is the world's, at the renewal.
	Time time.Duration `json:"timeNs"`
	// Closing is set while the holder prepares to stop. Successor, if set, is the server that should follow it.
	Closing   bool   `json:"closing,omitempty"`
	Successor string `json:"successor,omitempty"`
	// Released is set when the holder has stopped, so that the next need not wait.
	Released bool `json:"released,omitempty"`
	// Marks has the last handover from each region that the stored checkpoint includes.
	Marks map[int]uint64 `json:"marks,omitempty"`
}

// A leaseState is the newest renewal that is known. No clocks are compared: a lease has run out once this process has
// known of no other renewal for that long.
type leaseState struct {
	Lease
	seq   uint64
	since time.Time
	// live is set if the renewal was heard as it was made.
	live bool
	// firstRead began an unbroken run of reads in which NATS had none newer.
	firstRead time.Time
}

func (l *Ledger) hearRenewal(msg *nats.Msg) {
	seq, err := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
	if region, ok := regionOf(msg.Subject, l.echoes); ok && err == nil {
		l.record(region, seq, msg.Data, true)
	}
}

// record takes a renewal, and reports whether it is the newest known.
func (l *Ledger) record(region int, seq uint64, data []byte, live bool) (newest bool) {
	fresh := leaseState{seq: seq, since: time.Now(), live: live}
	l.mu.Lock()
	defer l.mu.Unlock()
	if json.Unmarshal(data, &fresh.Lease) != nil || region >= len(l.leases) {
		return false
	}
	if l.highest.Epoch = max(l.highest.Epoch, fresh.Epoch); l.isForeign(fresh.World) {
		return false
	}
	l.highest.Prefix = max(l.highest.Prefix, fresh.Prefix)
	l.clock.reach(fresh.Time)
	// Sequence numbers go back when NATS loses data, but then the Term rises.
	s := &l.leases[region]
	order := cmp.Or(cmp.Compare(fresh.Epoch, s.Epoch), cmp.Compare(fresh.Term, s.Term), cmp.Compare(seq, s.seq))
	if order > 0 {
		if fresh.Epoch != s.Epoch || fresh.Term != s.Term {
			l.terms.Add(1)
		}
		if fresh.Released || fresh.Successor != s.Successor {
			l.Changed.Notify()
		}
		*s = fresh
	}
	return order >= 0
}

// Lease returns the last that is known of a region, and whether its holder has been heard from just now.
func (l *Ledger) Lease(region int) (lease Lease, responsive bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if region >= len(l.leases) {
		return lease, false
	}
	s := &l.leases[region]
	return s.Lease, s.live && !s.Released && time.Since(s.since) < 3*Renewal(s.Length)
}

// Vacant reports whether a region is free to claim, by a server with a lease of some length. It asks NATS unless the
// holder is responsive. Call it regularly.
func (l *Ledger) Vacant(ctx context.Context, region int, length time.Duration) (bool, error) {
	if _, responsive := l.Lease(region); responsive {
		return false, nil
	}
	found, err := l.last(ctx, leaseOf(region))
	stored := err == nil && l.record(region, found.Sequence, found.Data, false)
	l.mu.Lock()
	defer l.mu.Unlock()
	if region >= len(l.leases) {
		return false, err
	}
	s := &l.leases[region]
	if err != nil {
		s.firstRead = time.Time{}
		return false, err
	}
	s.firstRead = cmp.Or(s.firstRead, time.Now())
	// After an outage the holder gets time to renew, or the region would go back to its checkpoint for nothing.
	switch reading := time.Since(s.firstRead); {
	case s.Epoch == 0:
		return time.Since(l.joinedAt) > length, nil
	case !stored:
		return reading > s.Length && time.Since(l.vouchedFor[s.Server]) > s.Length, nil
	default:
		return s.Released || min(time.Since(s.since), 2*reading, time.Since(l.vouchedFor[s.Server])) > s.Length, nil
	}
}

var errTaken = errors.New("another server has the region")

// Claim takes a region that is Vacant.
func (l *Ledger) Claim(ctx context.Context, region int, build string, length time.Duration) (*Holder, error) {
	if err := l.Settle(ctx); err != nil {
		return nil, err
	}
	world := l.Spec().World()
	newest, err := l.lastOf(ctx, region)
	if err != nil {
		return nil, err
	}
	// Any renewal from here on comes after newest, and makes the claim fail.
	if vacant, err := l.Vacant(ctx, region, length); !vacant {
		return nil, cmp.Or(err, errTaken)
	}
	if last, _ := l.Lease(region); last.Epoch != 0 && !last.Released {
		l.clock.reach(last.Time + last.Length) // as far as it can have played
	}
	taken, err := l.raiseCounters(ctx, true)
	if err != nil {
		return nil, err
	}
	h := newHolder(l, region, Lease{
		Server: l.config.Server, Build: build, World: world, Length: length,
		Epoch: taken.Epoch, Prefix: taken.Prefix,
	}, newest)
	if err := h.renew(ctx); errors.Is(err, errConflict) {
		return nil, errTaken
	} else if err != nil {
		return nil, err
	}
	return h, nil
}
