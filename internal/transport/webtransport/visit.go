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

	"github.com/afterimage/afterimage/internal/transport/inbox"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/internal/transport/pump"
)

// busyAt is how many handshakes may be under way before a client must prove its address, at the cost of a round trip.
const busyAt = 16

// visit follows one QUIC connection, which may hold one session, from its first packet.
type visit struct {
	conn       *quic.Conn
	deadline   *time.Timer // for being admitted
	hasSession atomic.Bool
	settle     func() // stops counting it as a handshake
}

type visitKey struct{}

func visitOf(ctx context.Context) *visit { return ctx.Value(visitKey{}).(*visit) }

func (v *visit) begin(conn *quic.Conn) {
	v.conn, v.deadline = conn, time.AfterFunc(join.HandshakeTimeout, func() { hangUp(conn) })
}

func (s *Server) busy(net.Addr) bool { return s.pending.Load() >= busyAt }

func (s *Server) knock(ctx context.Context, client *quic.ClientInfo) (_ context.Context, err error) {
	var from netip.Addr // a forged address must not use up its owner's allowance
	if addr, ok := client.RemoteAddr.(*net.UDPAddr); ok && client.AddrVerified {
		from = addr.AddrPort().Addr().Unmap()
	}
	done := func() {}
	if s.config.Knock != nil {
		if done, err = s.config.Knock(from); err != nil {
			return nil, err
		}
	}
	s.pending.Add(1)
	v := &visit{settle: sync.OnceFunc(func() {
		s.pending.Add(-1)
		done()
	})}
	context.AfterFunc(ctx, v.settle)
	return context.WithValue(ctx, visitKey{}, v), nil
}

func (s *Server) serveSession(w http.ResponseWriter, r *http.Request) {
	v := visitOf(r.Context())
	if v.hasSession.Swap(true) {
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
		hangUp(v.conn)
		return
	}
	seat, err := s.config.Admit(token, r.Header.Get("Origin"))
	if err == nil {
		v.deadline.Stop()
		v.settle()
		open := &wire{session, v.conn, v.conn.QlogTrace().(*backlog)}
		seat(pump.Start(context.Background(), open, inbox.ServerBacklog))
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
