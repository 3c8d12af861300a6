package main

// #include "bridge.h"
import "C"

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/afterimage/afterimage/host"
)

const approvalTimeout = 30 * time.Second

// approvals carries joins from the goroutines of HTTP to the game's loop, and its verdicts back.
type approvals struct {
	mu     sync.Mutex
	open   map[uint64]*ticket
	last   uint64
	told   uint64 // the last that the game has heard of
	closed chan struct{}
}

type ticket struct {
	number      uint64
	credentials string
	verdict     chan verdict
}

// A verdict's text is the account, or the reason for a refusal.
type verdict struct {
	admitted bool
	text     string
}

func newApprovals() *approvals {
	return &approvals{open: map[uint64]*ticket{}, closed: make(chan struct{})}
}

func (a *approvals) close() { close(a.closed) }

func (a *approvals) authenticate(r *http.Request) (any, error) {
	if account, resuming := host.Resuming(r); resuming && account != nil {
		return account, nil // only the client that was admitted knows its session's secret
	} else if resuming {
		return nil, errors.New("the session has ended")
	}
	t := a.add(r.Header.Get("Authorization"))
	defer a.take(t.number)
	select {
	case v := <-t.verdict:
		if v.admitted {
			return v.text, nil
		}
		return nil, errors.New(v.text)
	case <-r.Context().Done():
	case <-a.closed:
	case <-time.After(approvalTimeout):
	}
	return nil, host.ErrTryAgain
}

func (a *approvals) add(credentials string) *ticket {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.last++
	a.open[a.last] = &ticket{a.last, credentials, make(chan verdict, 1)}
	return a.open[a.last]
}

func (a *approvals) take(number uint64) *ticket {
	a.mu.Lock()
	defer a.mu.Unlock()
	defer delete(a.open, number)
	return a.open[number]
}

// takeNew returns the tickets that have come since the last call, and still wait.
func (a *approvals) takeNew() (tickets []*ticket) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for a.told < a.last {
		a.told++
		if t := a.open[a.told]; t != nil {
			tickets = append(tickets, t)
		}
	}
	return tickets
}

func (a *approvals) answer(number uint64, v verdict) error {
	t := a.take(number)
	if t == nil {
		return fmt.Errorf("ticket %d has been answered, or its client has given up", number)
	}
	t.verdict <- v
	return nil
}
