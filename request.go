package afterimage

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/snapshot"
)

// ErrTimeout is what a request ends with if no reply has come in time. The server may still have acted on it.
var ErrTimeout = errors.New("afterimage: the request timed out")

const maxOpenCalls, defaultTimeout = 1024, 10 * time.Second

// A RequestType is the handle of a question Q that a client asks, and the answer A that the server gives.
type RequestType[Q, A any] struct{ *messageType }

// RequestConfig tunes one request type. With the zero value, any client may ask.
type RequestConfig struct {
	// OwnerOnly refuses all but the owner of the entity in the request's first Entity field.
	OwnerOnly bool
	// These are as in [MessageConfig].
	Name, Channel string
	MaxBytes      int
}

// Requests declares a request type. It takes one config at most.
func Requests[Q, A any](s *Schema, config ...RequestConfig) RequestType[Q, A] {
	c, sender := only(config), FromAnyone
	if c.OwnerOnly {
		sender = FromOwner
	}
	t := declareMessage[Q](s, MessageConfig{Name: c.Name, Sender: sender, Channel: c.Channel, MaxBytes: c.MaxBytes})
	t.replyType = reflect.TypeFor[A]()
	return RequestType[Q, A]{t}
}

// Handle sets what the server does with each request, at the start of a tick. Call reply once, there or in any later
// tick; the text of an error goes to the client. The client gets the reply once it shows the new state of the
// entities that the handler spawned, destroyed or fetched with Get: for a later reply, those of its tick so far.
func (t RequestType[Q, A]) Handle(s *Server, handler func(p *Peer, request Q, reply func(A, error))) {
	t.schema.mustServe(s)
	s.handled[t.index] = true
	s.trays[t.index].(*tray[Q]).handle = func(p *Peer, call uint32, request Q) {
		var letter *snapshot.Message
		replied, handling, from := false, true, s.touched.count
		handler(p, request, func(answer A, err error) {
			if replied {
				return
			}
			replied = true
			if letter = p.reply(t.messageType, call, unsafe.Pointer(&answer), err); !handling {
				letter.Caused = s.touched.since(s.touched.beforeTick)
			}
		})
		if handling = false; letter != nil {
			letter.Caused = s.touched.since(from)
		}
	}
}

// touches remembers the last entities that the game has had in hand, since a reply may have to wait for them.
type touches struct {
	ring              [256]uint64
	count, beforeTick uint64
}

func (t *touches) add(id uint64) {
	t.ring[t.count%uint64(len(t.ring))] = id
	t.count++
}

// since lists, latest first and once each, those added after the count was from.
func (t *touches) since(from uint64) (ids []uint64) {
	for back := range min(t.count-from, uint64(len(t.ring))) {
		if id := t.ring[(t.count-1-back)%uint64(len(t.ring))]; !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (p *Peer) reply(t *messageType, call uint32, answer unsafe.Pointer, err error) (l *snapshot.Message) {
	if err == nil {
		l, err = t.seal(t.reply, answer, p.server.config.MaxDatagram)
	}
	if err != nil {
		l = &snapshot.Message{Stream: t.stream()}
		l.Type, l.Failed, l.Body = wire.FirstMessage+t.index, true, []byte(wire.TrimReason(err.Error()))
	}
	if l.Call = call; p.Only().post(l) != nil {
		p.Kick("too many replies were waiting to be sent")
	}
	return l
}

// refuse answers a request with an error. For a plain message it does nothing.
func (p *Peer) refuse(t *messageType, call uint32, why string) {
	if t.reply != nil {
		p.reply(t, call, nil, errors.New(why))
	}
}

// A call is a request that awaits its reply.
type call struct {
	id       uint32
	of       *messageType
	timeout  time.Duration
	deadline time.Time // set by the first Update that sees it
	// finish takes either a body or an error. It fails, and does not call the game, if the body is malformed.
	finish func(body []byte, refs []uint64, err error) error
}

// Ask sends a request. Unless Ask returns an error, done is called exactly once, within a later Update: with the
// answer, the server's error, ErrTimeout, or the error that ended the connection. A timeout of 0 is 10 s, and done may
// be nil.
func (t RequestType[Q, A]) Ask(c *Client, request Q, timeout time.Duration, done func(A, error)) error {
	t.schema.mustBe(c.schema)
	if len(c.calls) == maxOpenCalls {
		return fmt.Errorf("afterimage: %w: %d requests await their replies", ErrQueueFull, maxOpenCalls)
	}
	c.lastCall++
	if err := c.post(t.messageType, c.lastCall, unsafe.Pointer(&request)); err != nil {
		return err
	}
	finish := func(body []byte, refs []uint64, err error) error {
		var answer A
		if err == nil {
			if err := t.reply.Unmarshal(unsafe.Pointer(&answer), body, refs); err != nil {
				return err
			}
		}
		if done != nil {
			done(answer, err)
		}
		return nil
	}
	timeout = cmp.Or(timeout, defaultTimeout)
	c.calls = append(c.calls, &call{id: c.lastCall, of: t.messageType, timeout: timeout, finish: finish})
	return nil
}

func (c *Client) answer(t *messageType, l *message.Received, body []byte, refs []uint64) error {
	i := slices.IndexFunc(c.calls, func(open *call) bool { return open.id == l.Call && open.of == t })
	if i < 0 {
		return nil // it has timed out
	}
	answered := c.calls[i]
	c.calls = slices.Delete(c.calls, i, i+1)
	var refusal error
	if l.Failed {
		refusal = errors.New(wire.TrimReason(string(body)))
	}
	err := answered.finish(body, refs, refusal)
	if err != nil {
		c.calls = append(c.calls, answered) // so that it ends with the connection
	}
	return err
}

// expireCalls ends the requests that have timed out, or all of them once the connection has ended.
func (c *Client) expireCalls(now time.Time) {
	var over []*call
	c.calls = slices.DeleteFunc(c.calls, func(open *call) bool {
		if open.deadline.IsZero() {
			open.deadline = now.Add(open.timeout)
		}
		if c.err == nil && now.Before(open.deadline) {
			return false
		}
		over = append(over, open)
		return true
	})
	for _, open := range over {
		err := c.err
		if err == nil {
			err = ErrTimeout
		}
		_ = open.finish(nil, nil, err) // with no body, nothing can be malformed
	}
}
