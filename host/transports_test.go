package host_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/quic-go/webtransport-go"

	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/internal/transport/udp"
	"github.com/afterimage/afterimage/internal/transport/websocket"
	"github.com/afterimage/afterimage/transport"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func mentions(t *testing.T, got any, want string) {
	t.Helper()
	if err, ok := got.(error); ok {
		got = err.Error()
	}
	if text, _ := got.(string); !strings.Contains(text, want) {
		t.Errorf("got %.300v, want %q", got, want)
	}
}

// ask calls the join route in memory, as if from an address. headers are names and values in turn.
func ask(h *host.Host, method, from string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, "http://game.example/join", strings.NewReader(`{"hello":{}}`))
	r.RemoteAddr = net.JoinHostPort(from, "1")
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func replyOf(t *testing.T, h *host.Host, headers ...string) *join.Reply {
	t.Helper()
	var reply join.Reply
	w := ask(h, "POST", "127.0.0.1", headers...)
	if err := json.Unmarshal(w.Body.Bytes(), &reply); err != nil || w.Code != http.StatusOK {
		t.Fatal(w.Code, w.Body)
	}
	return &reply
}

func overWebTransport(t *testing.T, secure *tls.Config, url, token, origin string) error {
	client := &webtransport.Transport{TLSClientConfig: secure}
	t.Cleanup(func() { client.Close() })
	_, session, err := client.Dial(t.Context(), url, http.Header{"Origin": {origin}}) //nolint:bodyclose // the session
	if err != nil {
		return err
	}
	t.Cleanup(func() { _ = session.CloseWithError(0, "") })
	stream := must(session.OpenStream())
	must(io.WriteString(stream, token))
	stream.Close()
	return join.ReadAnswer(must(io.ReadAll(stream)))
}

var anyCertificate = &tls.Config{InsecureSkipVerify: true}

// present tries a reply's tokens on a host, which need not be the one that issued them.
func present(t *testing.T, h *host.Host, kind transport.Kind, reply *join.Reply) error {
	if kind == transport.WebTransport {
		return overWebTransport(t, anyCertificate, "https://"+h.UDPAddr().String(), reply.Token, "")
	}
	conn, err := websocket.Dial(t.Context(), join.Client, h.URL()+"/join", reply.Token, reply.Timeout(), proceed)
	if err == nil {
		t.Cleanup(func() { conn.Close() })
	}
	return err
}

func TestATokenServesOneConnectionOnOneServer(t *testing.T) {
	t.Parallel()
	h, server := listen(t, host.Config{})
	foreign, _ := listen(t, host.Config{})
	web := []transport.Kind{transport.WebTransport, transport.WebSocket}
	expectSpent := func(reply *join.Reply) {
		for _, kind := range web {
			mentions(t, present(t, h, kind, reply), "expired, used, or for another server")
		}
	}
	expectSpent(replyOf(t, foreign))
	expectSpent(&join.Reply{})
	for _, first := range web {
		reply := replyOf(t, h)
		if err := present(t, h, first, reply); err != nil {
			t.Fatal(err)
		}
		<-server.joined
		expectSpent(reply)
		late := must(udp.Dial(t.Context(), reply.UDP.Token, proceed))
		expect(t, late, "", transport.ErrDisconnected)
	}
	reply := replyOf(t, h)
	defer must(udp.Dial(t.Context(), reply.UDP.Token, proceed)).Close()
	<-server.joined
	expectSpent(reply)
	if len(server.joined) > 0 || h.Clients() != 3 {
		t.Errorf("%d more peers, and %d seats", len(server.joined), h.Clients())
	}
}

func TestWebTransportTakesOnlyTheOriginThatJoined(t *testing.T) {
	t.Parallel()
	h, _ := listen(t, host.Config{WebTransportAddr: "127.0.0.1:0"})
	reply := replyOf(t, h, "Origin", "http://localhost:5173")
	url := reply.WebTransport.URL
	mentions(t, overWebTransport(t, anyCertificate, url, reply.Token, "https://other.example"), "or site")
	if err := overWebTransport(t, anyCertificate, url, reply.Token, "http://localhost:5173"); err != nil {
		t.Error(err)
	}
	if strings.Contains(url, h.UDPAddr().String()+"/") {
		t.Errorf("%s has no port of its own", url)
	}
}

func TestWebTransportWithTheOperatorsCertificate(t *testing.T) {
	t.Parallel()
	web := httptest.NewTLSServer(nil)
	defer web.Close()
	h, _ := listen(t, host.Config{WebTransportTLS: &tls.Config{Certificates: web.TLS.Certificates}})
	reply := replyOf(t, h)
	mentions(t, reply.WebTransport.URL, "https://game.example:")
	trusting := web.Client().Transport.(*http.Transport).TLSClientConfig
	err := overWebTransport(t, trusting, "https://"+h.UDPAddr().String(), reply.Token, "")
	if err != nil || reply.WebTransport.CertificateHashes != nil {
		t.Errorf("%v, with the hashes %x", err, reply.WebTransport.CertificateHashes)
	}
}

func loopbackSocket(t *testing.T) (*net.UDPConn, []netip.AddrPort) {
	socket := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	t.Cleanup(func() { socket.Close() })
	return socket, []netip.AddrPort{socket.LocalAddr().(*net.UDPAddr).AddrPort()}
}

func TestWebSocketTakesOverWhereUDPIsDropped(t *testing.T) {
	t.Parallel()
	_, void := loopbackSocket(t)
	h, server := listen(t, host.Config{PublicAddrs: void, Timeout: time.Hour})
	began := time.Now()
	conn := open(t, connect.Dialer{}, h.URL(), "{}")
	t.Logf("connected after %v", time.Since(began))
	conn.Send([]byte("hi"))
	conn.Close()
	joined := <-server.joined
	expect(t, joined.conn, "hi", nil)
	expect(t, joined.conn, "", transport.ErrDisconnected)

	ctx, cancel := context.WithTimeout(t.Context(), join.HeadStart*3/2)
	defer cancel()
	_, _, err := connect.Dialer{Transport: transport.UDP}.Open(ctx, h.URL(), []byte("{}"))
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("held to UDP: %v", err)
	}
}

func TestATransportThatIsMissingIsNamed(t *testing.T) {
	h, _ := listen(t, host.Config{Transports: []transport.Kind{transport.UDP}})
	for kind, want := range map[transport.Kind]string{
		transport.WebSocket: "does not offer websocket", transport.WebTransport: "this client has udp and websocket",
	} {
		_, _, err := connect.Dialer{Transport: kind}.Open(t.Context(), h.URL(), []byte("{}"))
		mentions(t, err, want)
	}
	mentions(t, present(t, h, transport.WebSocket, replyOf(t, h)), "404")
}

func proceed() error { return nil }
