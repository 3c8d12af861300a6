package browser

import (
	"context"
	"errors"
	"fmt"
	"syscall/js"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/transport/carry"
	"github.com/afterimage/afterimage/internal/transport/inbox"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/transport"
)

const (
	pulseInterval = 250 * time.Millisecond
	maxBuffered   = 8 << 10 // bytes; beyond them payloads are dropped
	normalClosure = 1000
)

// socket is an afterimage.Conn. A wasm program has one thread, so it needs no lock.
type socket struct {
	object    js.Value
	listeners map[string]js.Func
	inbox     *inbox.Inbox
	buffer    [transport.MaxPayload + 1]byte
	steps     chan error // opening, then the answer
	ended     bool

	// Silence is counted in pulses, not read off the clock, so that a page which wakes reads what waits first.
	silentPulses int
}

// DialWebSocket opens a WebSocket and, if proceed agrees, presents a token. ctx limits only the handshake.
func DialWebSocket(
	ctx context.Context, url, token string, timeout time.Duration, proceed func() error,
) (afterimage.Conn, error) {
	object, err := construct("WebSocket", url)
	if err != nil {
		return nil, fmt.Errorf("websocket: %w", err)
	}
	s := &socket{object: object, inbox: inbox.New(inbox.ClientBacklog), steps: make(chan error, 2)}
	object.Set("binaryType", "arraybuffer")
	s.listeners = map[string]js.Func{}
	s.on("onopen", func(js.Value) { s.step(nil) })
	s.on("onmessage", s.deliver)
	s.on("onclose", func(js.Value) { s.close(transport.ErrDisconnected) })
	if err := s.present(ctx, token, proceed); err != nil {
		s.Close()
		return nil, fmt.Errorf("websocket: %w", err)
	}
	go s.watch(timeout)
	return s, nil
}

func (s *socket) Send(payload []byte) {
	if carry.Fits(payload) && !s.ended && s.object.Get("bufferedAmount").Int() <= maxBuffered {
		s.object.Call("send", toJS(payload))
	}
}

func (s *socket) Receive() (payload []byte, arrived time.Time, err error) { return s.inbox.Take() }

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
	s.silentPulses = 0
	data := event.Get("data")
	if data.Type() == js.TypeString {
		s.step(join.ReadAnswer([]byte(data.String())))
		return
	}
	if payload := fromJS(s.buffer[:], uint8Array.New(data)); carry.Fits(payload) {
		s.inbox.Put(payload, time.Now())
	}
}

func (s *socket) watch(timeout time.Duration) {
	for ; !s.ended; time.Sleep(pulseInterval) {
		if s.silentPulses++; time.Duration(s.silentPulses-1)*pulseInterval > timeout {
			s.close(transport.ErrTimedOut)
		}
	}
}

func (s *socket) close(cause error) {
	s.ended = true
	s.inbox.End(cause)
	s.step(errors.New("the connection failed or was closed")) // browsers keep the reason from pages
	for name, listener := range s.listeners {
		s.object.Set(name, js.Null())
		listener.Release()
	}
	clear(s.listeners)
	s.object.Call("close", normalClosure)
}
