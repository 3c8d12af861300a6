package tickcall

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// A server runs what was posted when the test says so.
type server chan func()

func newServer() (server, *Queue) {
	s := make(server, 10*maxWaiting)
	return s, NewQueue(func(f func()) { s <- f })
}

func (s server) tick() {
	for len(s) > 0 {
		(<-s)()
	}
}

func TestRunReturnsTheResultFromTheNextTick(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, q := newServer()
		for want := range 2 * maxWaiting {
			time.AfterFunc(timeout/2, s.tick)
			if got, err := Run(t.Context(), q, func() int { return want }); got != want || err != nil {
				t.Fatalf("got %d, %v; want %d", got, err, want)
			}
		}
	})
}

func TestACallThatWasGivenUpNeverRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, q := newServer()
		impatient, cancel := context.WithTimeout(t.Context(), timeout/2)
		defer cancel()
		call := func() bool {
			t.Error("it ran")
			return true
		}
		if _, err := Run(impatient, q, call); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with a deadline: got %v", err)
		}
		if _, err := Run(t.Context(), q, call); !errors.Is(err, ErrNoTick) {
			t.Errorf("with none: got %v", err)
		}
		s.tick()
	})
}

func TestCallsDoNotPileUpInAStalledServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, q := newServer()
		for range 3 * maxWaiting {
			if _, err := Run(t.Context(), q, time.Now); !errors.Is(err, ErrNoTick) {
				t.Fatalf("got %v", err)
			}
		}
		if len(s) != maxWaiting {
			t.Errorf("%d calls wait, want %d", len(s), maxWaiting)
		}
		time.AfterFunc(timeout/4, s.tick) // this makes room
		time.AfterFunc(timeout/2, s.tick)
		if _, err := Run(t.Context(), q, time.Now); err != nil {
			t.Errorf("after the stall: %v", err)
		}
	})
}
