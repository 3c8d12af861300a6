package ledger

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// loseAfter has NATS lose all that follows a sequence number, which it then uses again.
func (s *site) loseAfter(l *Ledger, seq uint64) {
	ctx := s.t.Context()
	var kept []*nats.Msg
	for after := uint64(0); ; {
		msg, err := l.next(ctx, ">", after)
		if check(s.t, err); msg.Sequence == 0 || msg.Sequence > seq {
			break
		}
		for _, header := range []string{jetstream.ExpectedLastSubjSeqHeader, jetstream.ExpectedLastSubjSeqSubjHeader} {
			msg.Header.Del(header)
		}
		after, kept = msg.Sequence, append(kept, &nats.Msg{Subject: msg.Subject, Header: msg.Header, Data: msg.Data})
	}
	check(s.t, l.js.DeleteStream(ctx, "test-world"))
	if seq > 0 {
		_, err := l.ensureStream(ctx)
		check(s.t, err)
	}
	for _, msg := range kept {
		_, err := l.js.PublishMsg(ctx, msg)
		check(s.t, err)
	}
}

func TestHoldersStoreAgainWhatNATSLosesAndEachHandoverArrivesOnce(t *testing.T) {
	t.Parallel()
	for _, total := range []bool{true, false} {
		s, ctx := newSite(t, 1), t.Context()
		west, east := s.claim(s.ledger(), 0, time.Hour), s.claim(s.ledger(), 1, time.Hour)
		incoming := s.history(east).incoming
		_, err := east.ledger.Vacant(ctx, 0, time.Hour) // as every server does from its start
		check(t, err)
		var arrived []*Entry
		read := func() { check(t, incoming.read(ctx, func(e *Entry) { arrived = append(arrived, e) })) }
		west.StoreCheckpoint(sealed(large("first")), nil)
		check(t, flush(ctx, west))
		synced := west.newest.seq
		for range 5 {
			west.StoreHandover(1, sealed(large("read")))
		}
		west.StoreCheckpoint(sealed(large("second")), nil)
		check(t, flush(ctx, west))
		read()
		west.StoreHandover(1, sealed("unread"))
		check(t, flush(ctx, west))
		if total {
			synced = 0
		}
		s.loseAfter(west.ledger, synced)

		if _, err := east.ledger.Claim(ctx, 0, "", time.Hour); !errors.Is(err, errTaken) {
			t.Errorf("claiming a region whose lease NATS has lost: %v", err)
		}
		west.StoreHandover(1, sealed("later"))
		check(t, flush(ctx, west))
		read()
		if got, want := texts(arrived), append(slices.Repeat([]string{"read"}, 5), "unread", "later"); !slices.Equal(got, want) {
			t.Errorf("total %v: %q arrived", total, got)
		}
		history := s.history(newHolder(east.ledger, 0, Lease{}, write{}))
		if got := texts(history.Handovers); string(history.Checkpoint) != large("second") || !slices.Equal(got, []string{"unread", "later"}) {
			t.Errorf("total %v: the checkpoint is %.9q, and the handovers %q", total, history.Checkpoint, got)
		}
	}
}

// The reader is past where the stream now ends, and hears of no loss: another region's writes were all that was lost.
func TestAReaderSkipsNoHandoverOfAHolderThatHasNotNoticedALoss(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, 1), t.Context()
	west, east := s.claim(s.ledger(), 0, time.Hour), s.claim(s.ledger(), 1, time.Hour)
	incoming := s.history(east).incoming
	var arrived []*Entry
	send := func(texts ...string) {
		for _, text := range texts {
			west.StoreHandover(1, sealed(text))
		}
		check(t, flush(ctx, west))
		check(t, incoming.read(ctx, func(e *Entry) { arrived = append(arrived, e) }))
	}
	send("first")
	incoming.after++
	if send("second", "third"); !slices.Equal(texts(arrived), []string{"first", "second", "third"}) {
		t.Errorf("%q arrived", texts(arrived))
	}
}

func TestAServerThatStartsAfterALossJoinsTheRunningWorld(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, 1), t.Context()
	running := s.claim(s.ledger(), 0, time.Hour)
	s.loseAfter(running.ledger, 0)
	// Its wall clock is a day behind, so that only the running server can tell it the time and the epochs.
	l := s.ledgerWith(func(c *Config) {
		c.Patience, c.WallClock = time.Minute, func() time.Time { return time.Now().Add(-24 * time.Hour) }
	})
	if _, err := l.Claim(ctx, 0, "", time.Hour); !errors.Is(err, errTaken) || l.Spec().Key != running.ledger.Spec().Key {
		t.Errorf("the claim of a running region ended with %v", err)
	}
	next := s.claim(l, 1, time.Hour)
	if next.Epoch() <= running.Epoch() || next.Prefix() <= running.Prefix() || l.Now() < running.lease.Time {
		t.Errorf("the epoch is %d after %d, and the prefix %d after %d", next.Epoch(), running.Epoch(), next.Prefix(), running.Prefix())
	}
}

func TestOfTwoWorldsTheElderStays(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, 1), t.Context()
	elder := s.claim(s.ledger(), 0, time.Hour)
	elder.StoreCheckpoint(sealed("elder"), nil)
	check(t, flush(ctx, elder))
	s.loseAfter(elder.ledger, 0)
	l := s.ledger()
	younger, other := s.claim(l, 0, time.Hour), s.claim(l, 1, time.Hour)
	younger.StoreCheckpoint(sealed("younger"), nil)
	other.StoreCheckpoint(sealed("younger"), nil)
	other.StoreHandover(0, sealed("stray"))
	check(t, errors.Join(flush(ctx, younger), flush(ctx, other), elder.do(ctx, elder.renew)))

	for _, h := range []*Holder{younger, other} {
		if err := h.do(ctx, h.renew); !errors.Is(err, ErrDeposed) {
			t.Errorf("region %d of the younger world ended with %v", h.region, err)
		}
	}
	history, unheld := s.history(newHolder(l, 0, Lease{}, write{})), s.history(newHolder(l, 1, Lease{}, write{}))
	if string(history.Checkpoint) != "elder" || len(history.Handovers) > 0 || unheld.Checkpoint != nil || elder.Epoch() <= other.Epoch() {
		t.Errorf("the checkpoints are %q and %q, and the epoch %d after %d", history.Checkpoint, unheld.Checkpoint, elder.Epoch(), other.Epoch())
	}
}

func TestRecordsOfTheFirstReleaseAreRead(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, 1), t.Context()
	l := s.ledger()
	for _, record := range [][2]string{
		{"epoch", "7"}, {"0.to.1", "before"}, {"0.checkpoint", "stored"}, {"0.to.1", "out"}, {"1.to.0", "in"},
		{"0.lease", `{"server":"a","build":"b","epoch":7,"lengthNs":5000000000,"released":true}`},
	} {
		for msg := range Split(l.records+record[0], "7.1", []byte(record[1]), 0) {
			_, err := l.js.PublishMsg(ctx, msg)
			check(t, err)
		}
	}
	h := s.claim(l, 0, time.Hour)
	history := s.history(h)
	if got := texts(history.Handovers); string(history.Checkpoint) != "stored" || !slices.Equal(got, []string{"out", "in"}) || h.Prefix() != 8 {
		t.Errorf("the checkpoint is %q, the handovers %q, and the prefix %d", history.Checkpoint, got, h.Prefix())
	}
}

func TestALateLeaseHoldsOnlyWhileEveryServerAgrees(t *testing.T) {
	t.Parallel()
	const length = 8 * time.Minute
	s, ctx := newSite(t, 1), t.Context()
	own, other := s.ledger(), s.ledger()
	h := s.claim(own, 0, length)
	late := func(by time.Duration) { h.setTime(&h.renewedAt, time.Now().Add(-by)) }
	late(3 * Renewal(length))
	asking, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	if own.ask(asking, []string{other.config.Server, "a server that is cut off"}) {
		t.Error("a silent server has agreed")
	}
	asked := time.Now()
	if !own.ask(ctx, []string{other.config.Server}) {
		t.Fatal("the other server has not agreed")
	}
	h.extend(asked)
	late(length)
	other.mu.Lock()
	other.leases[0].since, other.leases[0].firstRead = h.renewedAt, h.renewedAt
	other.mu.Unlock()
	if vacant, err := other.Vacant(ctx, 0, length); vacant || err != nil || !h.Valid() {
		t.Errorf("vacant %v, valid %v, %v", vacant, h.Valid(), err)
	}
	h.setTime(&h.extendedAt, time.Time{})
	if h.extend(time.Now()); h.Valid() {
		t.Error("a lease that had run out was extended")
	}
}
