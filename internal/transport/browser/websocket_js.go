package browser

import (
	"context"
	"errors"
	"fmt"
	"syscall/js"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/transport/inbox"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/internal/transport/wait"
	"github.com/afterimage/afterimage/transport"
)

const (
	maxBuffered   = 8 << 10 // bytes; beyond them payloads are dropped
	normalClosure = 1000
)

// socket is a link.Conn.
type socket struct {
	receiver
	object    js.Value
	listeners map[string]js.Func
	steps     chan error // opening, then the answer
	watchdog  wait.Watchdog
}

// DialWebSocket opens a WebSocket and, if proceed agrees, presents a token. ctx limits only the handshake.
func DialWebSocket(
	ctx context.Context, url, token string, timeout time.Duration, proceed func() error,
) (link.Conn, error) {
	object, err := construct("WebSocket", url)
	if err != nil {
		return nil, fmt.Errorf("websocket: %w", err)
	}
	s := &socket{receiver: newReceiver(), object: object, listeners: map[string]js.Func{}, steps: make(chan error, 2)}
	object.Set("binaryType", "arraybuffer")
	s.on("onopen", func(js.Value) { s.step(nil) })
	s.on("onmessage", s.deliver)
	s.on("onclose", func(js.Value) { s.close(transport.ErrDisconnected) })
	if err := s.present(ctx, token, proceed); err != nil {
		s.Close()
		return nil, fmt.Errorf("websocket: %w", err)
	}
	go s.watchdog.Run(s.open, timeout, func() { s.close(transport.ErrTimedOut) })
	return s, nil
}

func (s *socket) Send(payload []byte) {
	if inbox.Fits(payload) && s.open.Err() == nil && s.object.Get("bufferedAmount").Int() <= maxBuffered {
		s.object.Call("send", toJS(payload))
	}
}

func (s *socket) Close() error {
	s.close(transport.ErrClosed)
	return nil
}

func (s *socket) on(name string, handle func(event js.Value)) {
	s.listeners[name] = js.FuncOf(func(_ js.Value, args []js.Value) any {
		handle(args[0])
		return nil
	})
	s.object.Set(name, s.listeners[name])
}

func (s *socket) present(ctx context.Context, token string, proceed func() error) error {
	if err := s.awaitStep(ctx); err != nil {
		return err
	}
	if err := proceed(); err != nil {
		return err
	}
	s.object.Call("send", token)
	return s.awaitStep(ctx)
}

func (s *socket) step(err error) {
	select {
	case s.steps <- err:
	default:
	}
}

func (s *socket) awaitStep(ctx context.Context) error {
	select {
	case err := <-s.steps:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *socket) deliver(event js.Value) {
	s.watchdog.Reset()
	if data := event.Get("data"); data.Type() == js.TypeString {
		s.step(join.ReadAnswer([]byte(data.String())))
	} else {
		s.put(s.fromJS(uint8Array.New(data)))
	}
}

func (s *socket) close(cause error) {
	s.end(cause)
	s.step(errors.New("the connection failed or was closed")) // browsers keep the reason from pages
	for name, listener := range s.listeners {
		s.object.Set(name, js.Null())
		listener.Release()
	}
	clear(s.listeners)
	s.object.Call("close", normalClosure)
}
