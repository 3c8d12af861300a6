package client

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// ErrTimeout is the public error of that name.
var ErrTimeout = errors.New("afterimage: the request timed out")

const maxOpenCalls, defaultTimeout = 1024, 10 * time.Second

// A call is a request that awaits its reply.
type call struct {
	id       uint32
	of       *registry.Message
	timeout  time.Duration
	deadline time.Time // set by the first Update that sees it
	done     func(answer unsafe.Pointer, err error)
}

// Ask sends a request. Unless it fails, done is called exactly once, within a later Update, with an answer or an error.
func (c *Client) Ask(t *registry.Message, request unsafe.Pointer, timeout time.Duration, done func(unsafe.Pointer, error)) error {
	if len(c.calls) == maxOpenCalls {
		return fmt.Errorf("afterimage: %w: %d requests await their replies", message.ErrQueueFull, maxOpenCalls)
	}
	t, request, err := c.serversForm(t, request)
	if err != nil {
		return err
	}
	c.lastCall++
	if err := c.send(t, c.lastCall, request); err != nil {
		return err
	}
	c.calls = append(c.calls, &call{id: c.lastCall, of: t, timeout: cmp.Or(timeout, defaultTimeout), done: done})
	return nil
}

func (c *Client) answer(t *registry.Message, m *message.Received, refs []uint64) error {
	i := slices.IndexFunc(c.calls, func(open *call) bool { return open.id == m.Call && open.of == t })
	if i < 0 {
		return nil // it has timed out
	}
	var answer unsafe.Pointer
	var refusal error
	if m.Failed {
		refusal = errors.New(wire.TrimReason(string(m.Body)))
	} else {
		value, size, err := message.Decode(t, t.Reply, &m.Message, refs)
		if err != nil {
			return err // the call ends with the connection
		}
		answer, c.inflated = value, c.inflated+size
	}
	done := c.calls[i].done
	c.calls = slices.Delete(c.calls, i, i+1)
	done(answer, refusal)
	return nil
}

// expireCalls ends the requests that have timed out, or all of them once the connection has ended.
func (c *Client) expireCalls(now time.Time) {
	var expired []*call
	c.calls = slices.DeleteFunc(c.calls, func(open *call) bool {
		if open.deadline.IsZero() {
			open.deadline = now.Add(open.timeout)
		}
		if c.err == nil && now.Before(open.deadline) {
			return false
		}
		expired = append(expired, open)
		return true
	})
	for _, open := range expired {
		open.done(nil, cmp.Or(c.err, ErrTimeout))
	}
}
