package wait

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestForPrefersAClosedChannelToAnEndedContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	done := make(chan struct{})
	if err := For(ctx, done); !errors.Is(err, context.Canceled) {
		t.Errorf("with the channel open: %v", err)
	}
	close(done)
	for range 100 {
		if err := For(ctx, done); err != nil {
			t.Fatalf("with the channel closed: %v", err)
		}
	}
}

func TestNotificationsWhileBusyCountAsOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		s := NewSignal()
		s.Notify()
		s.Notify()
		if first, second := s.Wait(ctx), s.Wait(ctx); !first || second {
			t.Errorf("woke: %v, then %v", first, second)
		}
	})
}

func TestAWatchdogExpiresAWholeTimeoutAfterTheLastReset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const timeout, heardAt = 1100 * time.Millisecond, 4*Heartbeat - time.Millisecond
		var w Watchdog
		var silence time.Duration
		start := time.Now()
		time.AfterFunc(heardAt, w.Reset)
		w.Run(t.Context(), timeout, func() { silence = time.Since(start) - heardAt })
		if silence <= timeout || silence > timeout+2*Heartbeat {
			t.Errorf("expired after %v of silence", silence)
		}
	})
}
