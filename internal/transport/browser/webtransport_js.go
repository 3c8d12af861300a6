package browser

import (
	"context"
	"fmt"
	"syscall/js"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/transport/fragment"
	"github.com/afterimage/afterimage/internal/transport/inbox"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/transport"
)

const (
	maxAgeMs   = 100 // of a datagram that waits in the browser to be sent
	maxWrites  = 16  // pending at once; beyond them payloads are dropped
	closeDelay = 100 * time.Millisecond
)

// session is a link.Conn.
type session struct {
	receiver
	object, datagrams, writer js.Value
	writes                    int
	splitter                  fragment.Splitter
	joiner                    fragment.Joiner
}

// DialWebTransport opens a session and, if proceed agrees, presents a token. ctx limits only the handshake.
func DialWebTransport(
	ctx context.Context, offer *join.WebTransport, token string, proceed func() error,
) (link.Conn, error) {
	object, err := construct("WebTransport", offer.URL, options(offer.CertificateHashes))
	if err != nil {
		return nil, fmt.Errorf("webtransport: %w", err)
	}
	object.Get("closed").Call("catch", ignore)
	if err := present(ctx, object, token, proceed); err != nil {
		object.Call("close")
		return nil, fmt.Errorf("webtransport: %w", err)
	}
	datagrams := object.Get("datagrams")
	datagrams.Set("outgoingMaxAge", maxAgeMs)
	datagrams.Set("incomingHighWaterMark", inbox.ClientBacklog)
	writable := datagrams.Get("writable")
	if writable.IsUndefined() {
		writable = datagrams.Call("createWritable") // the newer form of the standard
	}
	s := &session{receiver: newReceiver(), object: object, datagrams: datagrams, writer: writable.Call("getWriter")}
	go s.read(datagrams.Get("readable").Call("getReader"))
	return s, nil
}

func options(hashes [][]byte) map[string]any {
	if len(hashes) == 0 {
		return map[string]any{}
	}
	var list []any
	for _, hash := range hashes {
		list = append(list, map[string]any{"algorithm": "sha-256", "value": toJS(hash)})
	}
	return map[string]any{"serverCertificateHashes": list}
}

func present(ctx context.Context, object js.Value, token string, proceed func() error) error {
	if _, err := await(ctx, object.Get("ready")); err != nil {
		return err
	}
	if _, err := datagramLimit(object.Get("datagrams")); err != nil {
		return err
	}
	if err := proceed(); err != nil {
		return err
	}
	stream, err := await(ctx, object.Call("createBidirectionalStream"))
	if err != nil {
		return err
	}
	writer := stream.Get("writable").Call("getWriter")
	writer.Call("write", toJS([]byte(token))).Call("catch", ignore) // the read below fails too
	writer.Call("close").Call("catch", ignore)
	answer, err := await(ctx, js.Global().Get("Response").New(stream.Get("readable")).Call("text"))
	if err != nil {
		return err
	}
	return join.ReadAnswer([]byte(answer.String()))
}

// datagramLimit returns what the browser sends at present. It drops a larger datagram with no error.
func datagramLimit(datagrams js.Value) (int, error) {
	reported := datagrams.Get("maxDatagramSize")
	if reported.IsUndefined() {
		return transport.MaxPayload, nil
	}
	limit := reported.Int()
	if limit < fragment.MaxBytes {
		return 0, fmt.Errorf("the browser's datagrams hold %d bytes, and %d are needed", limit, fragment.MaxBytes)
	}
	return limit, nil
}

func (s *session) Send(payload []byte) {
	if s.open.Err() != nil || s.writes >= maxWrites || !inbox.Fits(payload) {
		return
	}
	limit, err := datagramLimit(s.datagrams)
	if err != nil {
		s.end(fmt.Errorf("%w: %w", transport.ErrDisconnected, err))
		return
	}
	last := payload
	if fragment.Needed(payload, limit) {
		halves := s.splitter.Split(payload)
		s.writer.Call("write", toJS(halves[0])).Call("catch", ignore)
		last = halves[1]
	}
	s.writes++
	written := s.writer.Call("write", toJS(last))
	go func() {
		_, _ = await(context.Background(), written) // a failure is loss
		s.writes--
	}()
}

// Close waits a little, since the browser discards the datagrams that it has not sent yet.
func (s *session) Close() error {
	s.end(transport.ErrClosed)
	time.AfterFunc(closeDelay, func() { s.object.Call("close") })
	return nil
}

func (s *session) read(reader js.Value) {
	for {
		next, err := await(context.Background(), reader.Call("read"))
		if err != nil || next.Get("done").Bool() {
			s.end(transport.ErrDisconnected) // a page cannot tell this from a timeout
			return
		}
		s.put(s.joiner.Join(s.fromJS(next.Get("value"))))
	}
}
