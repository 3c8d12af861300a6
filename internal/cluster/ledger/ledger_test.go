package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestASuccessorReadsWholeEntriesAndShutsOutTheLastHolder(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, 1), t.Context()
	old, neighbour := s.claim(s.ledger(), 0, 100*time.Millisecond), s.claim(s.ledger(), 1, time.Hour)
	old.StoreHandover(1, sealed("before"))
	old.StoreCheckpoint(sealed(large("stored")), nil)
	old.StoreHandover(1, sealed(large("out")))
	check(t, flush(ctx, old))
	neighbour.StoreHandover(0, sealed(large("in")))
	check(t, flush(ctx, neighbour))
	for _, subject := range []string{checkpointOf(0), handovers(0, 1)} {
		for part := range Split(old.ledger.records+subject, "cut", []byte(large("short")), 0) {
			check(t, old.write(ctx, part))
			break
		}
	}

	b := s.ledger()
	if _, err := b.Claim(ctx, 1, "", time.Hour); !errors.Is(err, errTaken) {
		t.Errorf("claiming a region whose lease holds: %v", err)
	}
	successor := s.claim(b, 0, time.Hour)
	if old.Valid() || successor.Epoch() <= neighbour.Epoch() {
		t.Errorf("the old lease is valid: %v; the epoch is %d, after %d", old.Valid(), successor.Epoch(), neighbour.Epoch())
	}
	old.StoreHandover(1, sealed("late"))
	if err := old.Run(ctx); !errors.Is(err, ErrDeposed) {
		t.Errorf("the old holder ended with %v", err)
	}
	history := s.history(successor)
	got := texts(history.Handovers)
	if string(history.Checkpoint) != large("stored") || !slices.Equal(got, []string{"out", "in"}) {
		t.Errorf("the checkpoint is %.9q, and the handovers %q", history.Checkpoint, got)
	}
}

func TestAHolderThatCannotWriteSaysWhy(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	h := s.claim(s.ledger(), 0, time.Hour)
	config := h.ledger.stream.CachedInfo().Config
	config.MaxMsgSize = 1 << 10
	_, err := h.ledger.js.UpdateStream(t.Context(), config)
	check(t, err)
	h.StoreHandover(1, sealed(large("cargo")))
	flushed := make(chan error, 1)
	go func() { flushed <- flush(t.Context(), h) }()
	until(t, "it names the cause", func() bool { return strings.Contains(fmt.Sprint(h.WriteError()), "message size") })

	config.MaxMsgSize = -1
	_, err = h.ledger.js.UpdateStream(t.Context(), config)
	check(t, errors.Join(err, <-flushed, h.WriteError()))
}

func TestTheStreamKeepsOnlyWhatARestoreCouldNeed(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, 1), t.Context()
	west, east := s.claim(s.ledger(), 0, time.Hour), s.claim(s.ledger(), 1, time.Hour)
	left := func() []string {
		check(t, errors.Join(flush(ctx, east), east.renew(ctx), flush(ctx, west)))
		until(t, "the marks are heard", func() bool {
			lease, _ := west.ledger.Lease(1)
			return lease.Marks[0] == east.lease.Marks[0]
		})
		west.purgeHandovers(ctx)
		return texts(s.history(newHolder(east.ledger, 1, Lease{}, write{})).Handovers)
	}
	for range 5 {
		west.StoreHandover(1, sealed(large("cargo")))
		check(t, flush(ctx, west))
		east.StoreCheckpoint(sealed(large("east")), map[int]uint64{0: west.number})
		if got := left(); len(got) == 0 {
			t.Fatal("a handover was removed that its sender's checkpoint lacks")
		}
		west.StoreHandover(1, sealed("unseen"))
		west.StoreCheckpoint(sealed(large("west")), nil)
		if got := left(); !slices.Equal(got, []string{"unseen"}) {
			t.Fatalf("the handovers are %q", got)
		}
	}
	info, err := west.ledger.stream.Info(ctx)
	check(t, err)
	const spec, counters, leases, checkpointParts, unseen = 1, 1, 2, 2 * 5, 1
	if info.State.Msgs != spec+counters+leases+checkpointParts+unseen {
		t.Errorf("the stream holds %d messages", info.State.Msgs)
	}
}

func TestThreeServersKeepTheFenceAndTheOrderThoughTheirLeaderStops(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	boards := []*Ledger{s.ledger(), s.ledger(), s.ledger()}
	holder, reader := s.claim(boards[0], 0, time.Hour), s.claim(boards[1], 1, time.Hour)
	arrived, since := make(chan *Entry, 1024), s.history(reader)
	tasks.Go(func() { _ = reader.Follow(ctx, since, func(e *Entry) { arrived <- e }) })

	var want []string
	// race has holders that all know the region's last write try the next, each on a subject of its own.
	race := func(round int) {
		rivals, errs := make([]*Holder, len(boards)), make([]error, len(boards))
		var racing sync.WaitGroup
		for i, b := range boards {
			rivals[i] = newHolder(b, 0, Lease{Epoch: holder.Epoch() + 1 + int64(i), Length: time.Hour}, holder.newest)
			rivals[i].renewedAt = time.Now()
			racing.Go(func() {
				if i == 0 {
					errs[i] = rivals[i].renew(ctx)
				} else {
					errs[i] = rivals[i].store(ctx, rivals[i].newEntry(i, sealed(fmt.Sprint("race ", round)))())
				}
			})
		}
		racing.Wait()
		winner := slices.Index(errs, nil)
		for i, err := range errs {
			if i != winner && !errors.Is(err, errConflict) || winner < 0 {
				t.Fatalf("round %d ended with %v", round, errs)
			}
		}
		if holder = rivals[winner]; winner == 1 {
			want = append(want, fmt.Sprint("race ", round))
		}
	}
	for round := range 10 {
		race(round)
		for i := range 5 {
			want = append(want, fmt.Sprint(round, ".", i))
			holder.StoreHandover(1, sealed(large(want[len(want)-1])))
		}
		holder.StoreCheckpoint(sealed(large(fmt.Sprint(round))), nil)
		flushed := make(chan error, 1)
		go func() { flushed <- errors.Join(flush(ctx, holder), holder.renew(ctx)) }()
		if round == 5 {
			s.stopLeader()
		}
		check(t, <-flushed)
	}

	until(t, "all have arrived", func() bool { return len(arrived) >= len(want) })
	var got []*Entry
	for len(arrived) > 0 {
		got = append(got, <-arrived)
	}
	if !slices.Equal(texts(got), want) {
		t.Errorf("got %q, not %q", texts(got), want)
	}
	if history := s.history(holder); string(history.Checkpoint) != large("9") || len(history.Handovers) > 0 {
		t.Errorf("the checkpoint is %.9q, and the handovers %q", history.Checkpoint, texts(history.Handovers))
	}
	if oldest, err := holder.ledger.next(ctx, leaseOf(0), 0); err != nil || oldest.Sequence != holder.newest.seq {
		t.Errorf("a lease other than the last is stored: %+v, %v", oldest, err)
	}
}
