package webtransport

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/webtransport-go"

	"github.com/afterimage/afterimage/internal/transport/async"
	"github.com/afterimage/afterimage/internal/transport/inbox"
	"github.com/afterimage/afterimage/internal/transport/join"
)

// retryThreshold is how many handshakes may be under way before a client must spend a round trip to prove its address.
const retryThreshold = 16

// connState follows one QUIC connection, which may hold one session, from its first packet.
type connState struct {
	conn         *quic.Conn
	deadline     *time.Timer // for being admitted
	hasSession   atomic.Bool
	endHandshake func() // stops counting it as a handshake
}

type connStateKey struct{}

func connStateOf(ctx context.Context) *connState { return ctx.Value(connStateKey{}).(*connState) }

func (s *Server) needsRetry(net.Addr) bool { return s.pending.Load() >= retryThreshold }

func (s *Server) beginHandshake(ctx context.Context, client *quic.ClientInfo) (context.Context, error) {
	var from netip.Addr // a forged address must not use up its owner's allowance
	if addr, ok := client.RemoteAddr.(*net.UDPAddr); ok && client.AddrVerified {
		from = addr.AddrPort().Addr().Unmap()
	}
	done, err := s.config.BeginHandshake(from)
	if err != nil {
		return nil, err
	}
	s.pending.Add(1)
	state := &connState{endHandshake: sync.OnceFunc(func() {
		s.pending.Add(-1)
		done()
	})}
	context.AfterFunc(ctx, state.endHandshake)
	return context.WithValue(ctx, connStateKey{}, state), nil
}

func (s *Server) serveSession(w http.ResponseWriter, r *http.Request) {
	state := connStateOf(r.Context())
	if state.hasSession.Swap(true) {
		http.Error(w, "a connection holds one session", http.StatusTooManyRequests)
		return
	}
	session, err := s.web.Upgrade(w, r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	stream, token, err := readToken(session)
	if err != nil {
		closeConn(state.conn)
		return
	}
	accept, err := s.config.Admit(token, r.Header.Get("Origin"))
	if err == nil {
		state.deadline.Stop()
		state.endHandshake()
		open := &socket{session: session, conn: state.conn, backlog: state.conn.QlogTrace().(*backlog)}
		accept(async.Start(context.Background(), open, inbox.ServerBacklog))
	}
	_, _ = stream.Write(join.Answer(err)) // a refused client has until the deadline to read why
	stream.Close()
}

func readToken(session *webtransport.Session) (*webtransport.Stream, string, error) {
	stream, err := session.AcceptStream(session.Context())
	if err != nil {
		return nil, "", err
	}
	token, err := io.ReadAll(io.LimitReader(stream, join.MaxAnswer))
	return stream, string(token), err
}
