package afterimage

import (
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/internal/client"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/registry"
	"github.com/afterimage/afterimage/internal/server"
)

// ErrTimeout is what a request ends with if no reply has come in time. The server may still have acted on it.
var ErrTimeout = client.ErrTimeout

// A RequestType is the handle of a question Q that a client asks, and the answer A that the server gives.
type RequestType[Q, A any] struct{ of *registry.Message }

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
	t := Messages[Q](s, MessageConfig{Name: c.Name, Sender: sender, Channel: c.Channel, MaxBytes: c.MaxBytes})
	s.core().AddReply(t.of, bind.ValueTypeFor[A]())
	return RequestType[Q, A](t)
}

// Handle sets what the server does with each request, at the start of a tick. Call reply once, there or in any later
// tick; the text of an error goes to the client. The client gets the reply once it shows the new state of the
// entities that the handler spawned, destroyed or fetched with Get. A later reply also waits for those of its tick so far.
func (t RequestType[Q, A]) Handle(s *Server, handler func(p *Peer, request Q, reply func(A, error))) {
	s.core().Handle(t.of, func(p *server.Peer, request unsafe.Pointer, reply func(unsafe.Pointer, error)) {
		handler((*Peer)(p), *(*Q)(request), func(answer A, err error) { reply(unsafe.Pointer(&answer), err) })
	})
}

// Ask sends a request. Unless Ask returns an error, done is called exactly once, within a later Update: with the
// answer, the server's error, ErrTimeout, or the error that ended the connection. A timeout of 0 is 10 s, and done may
// be nil.
func (t RequestType[Q, A]) Ask(c *Client, request Q, timeout time.Duration, done func(A, error)) error {
	return publicError(c.core().Ask(t.of, unsafe.Pointer(&request), timeout, func(answer unsafe.Pointer, err error) {
		if done != nil {
			value, _ := copied[A](answer)
			done(value, publicError(err))
		}
	}))
}
