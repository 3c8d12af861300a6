// Package webtransport is the server's side of WebTransport datagrams, which browsers use. It makes and rotates its
// own certificate unless given one, and on a slow link it skips payloads instead of queueing them.
//
// Start at [Serve], then follow a client through handshake.go. Package browser is the client's side.
package webtransport

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"

	"github.com/afterimage/afterimage/internal/transport/join"
)

const (
	// A session needs few streams and little data on them: HTTP/3's own, and one for the token.
	maxStreams     = 8
	maxStreamBytes = 64 << 10
	maxHeaderBytes = 16 << 10
	// maxPacket is what IPv6's minimum MTU leaves after the headers of IP and UDP.
	maxPacket = 1280 - 40 - 8
)

// Config holds a Server's settings. Admit and BeginHandshake are required.
type Config struct {
	Admit join.Admit
	// BeginHandshake may refuse a connection. Otherwise done is called once, when the client has presented a token or
	// gone. The address is zero unless it is proven, as it must be while 16 handshakes are under way.
	BeginHandshake func(from netip.Addr) (done func(), err error)
	// TLS holds the operator's certificate. The default is a self-signed one: see [Server.CertificateHashes].
	TLS *tls.Config
	// Timeout is the silence that ends a connection. The default is 5 s.
	Timeout time.Duration
}

// Server accepts WebTransport sessions at any path.
type Server struct {
	config   Config
	socket   net.PacketConn
	quic     *quic.Transport
	web      *webtransport.Server
	rotation rotation
	pending  atomic.Int64 // handshakes
	serving  sync.WaitGroup
}

// Serve starts to accept clients on a socket, which it closes if it fails and in Close.
func Serve(socket net.PacketConn, config Config) (*Server, error) {
	s := &Server{config: config, socket: socket}
	s.quic = &quic.Transport{Conn: socket, VerifySourceAddress: s.needsRetry, ConnContext: s.beginHandshake}
	s.web = &webtransport.Server{
		H3: &http3.Server{Handler: http.HandlerFunc(s.serveSession), MaxHeaderBytes: maxHeaderBytes},
		Config: &webtransport.Config{ // Safari is reported to need all three
			MaxIncomingStreams: maxStreams, MaxIncomingUniStreams: maxStreams, MaxIncomingData: maxStreamBytes,
		},
		CheckOrigin: func(*http.Request) bool { return true }, // left to Admit
	}
	certificates := cmp.Or(config.TLS, &tls.Config{GetCertificate: s.rotation.serve})
	listener, err := s.quic.Listen(http3.ConfigureTLSConfig(certificates), s.quicConfig())
	if err != nil {
		socket.Close()
		return nil, fmt.Errorf("webtransport: %w", err)
	}
	s.serving.Go(func() { s.accept(listener) })
	return s, nil
}

// Close drops every client at once and closes the socket.
func (s *Server) Close() error {
	err := errors.Join(s.web.Close(), s.socket.Close(), s.quic.Close())
	s.serving.Wait()
	return err
}

func (s *Server) quicConfig() *quic.Config {
	timeout := cmp.Or(s.config.Timeout, join.DefaultTimeout)
	return &quic.Config{
		HandshakeIdleTimeout: join.HandshakeTimeout / 2, // quic-go allows twice this in all
		MaxIdleTimeout:       timeout,
		KeepAlivePeriod:      timeout / 5,
		Tracer:               newBacklog,

		InitialPacketSize:       maxPacket,
		DisablePathMTUDiscovery: true,

		MaxIncomingStreams:             maxStreams,
		MaxIncomingUniStreams:          maxStreams,
		InitialStreamReceiveWindow:     maxStreamBytes,
		MaxStreamReceiveWindow:         maxStreamBytes,
		InitialConnectionReceiveWindow: maxStreamBytes,
		MaxConnectionReceiveWindow:     maxStreamBytes,

		EnableDatagrams:                  true,
		EnableStreamResetPartialDelivery: true,
		RequireStreamCreditRelease:       true,
	}
}

func (s *Server) accept(listener *quic.Listener) {
	for {
		conn, err := listener.Accept(context.Background())
		if err != nil {
			return
		}
		s.serving.Go(func() {
			defer closeConn(conn)
			state := connStateOf(conn.Context())
			state.conn = conn
			state.deadline = time.AfterFunc(join.HandshakeTimeout, func() { closeConn(conn) })
			_ = s.web.ServeQUICConn(conn) // it fails only for a client that lacks WebTransport, or has gone
		})
	}
}
