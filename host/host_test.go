package host_test

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/sealed"
	"github.com/afterimage/afterimage/transport"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type peer struct {
	conn afterimage.Conn
	data any
}

// fakeServer welcomes with the hello, and leaves accepted peers for the test to take.
type fakeServer struct {
	sealed.Seal
	joined chan peer
}

func (fakeServer) TickRate() int                                 { return 100 }
func (s fakeServer) Accept(conn afterimage.Conn, data any)       { s.joined <- peer{conn, data} }
func (fakeServer) Tick(_ time.Time, step func(*afterimage.Step)) { step(nil) }

func (fakeServer) Greet(hello []byte) ([]byte, error) {
	if string(hello) == `"old"` {
		return nil, errors.New("Ship.Hull differs")
	}
	return hello, nil
}

func (s fakeServer) Close(reason string, _ func(*afterimage.Step)) {
	for len(s.joined) > 0 {
		(<-s.joined).conn.Send([]byte(reason))
	}
}

func listen(t *testing.T, config host.Config) (*host.Host, fakeServer) {
	t.Helper()
	server := fakeServer{joined: make(chan peer, 10)}
	config.Addr = "127.0.0.1:0"
	h, err := host.Listen(server, config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { h.Close() })
	return h, server
}

func open(t *testing.T, dialer connect.Dialer, url, hello string) afterimage.Conn {
	t.Helper()
	conn, welcome, err := dialer.Open(t.Context(), url, []byte(hello))
	if err != nil || string(welcome) != hello {
		t.Fatalf("got %.40s, %v", welcome, err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func expectRefusal(t *testing.T, url, hello string, want connect.RefusedError) {
	t.Helper()
	var refused *connect.RefusedError
	_, _, err := connect.Dialer{}.Open(t.Context(), url, []byte(hello))
	if !errors.As(err, &refused) || *refused != want {
		t.Errorf("got %v, want %+v", err, want)
	}
}

func expect(t *testing.T, conn afterimage.Conn, want string, wantErr error) {
	t.Helper()
	for start := time.Now(); time.Since(start) < 30*time.Second; time.Sleep(time.Millisecond) {
		if got, _, err := conn.Receive(); got != nil || err != nil {
			if string(got) != want || !errors.Is(err, wantErr) {
				t.Errorf("got %q, %v; want %q, %v", got, err, want, wantErr)
			}
			return
		}
	}
	t.Fatal("nothing arrived")
}

func TestAuthenticateDecidesAndAttachesData(t *testing.T) {
	h, server := listen(t, host.Config{Authenticate: func(r *http.Request) (any, error) {
		if r.Header.Get("Authorization") != "Bearer ok" {
			return nil, errors.New("sign in first")
		}
		return r.URL.Query().Get("team"), nil
	}})
	expectRefusal(t, h.URL(), `"old"`, connect.RefusedError{Status: http.StatusForbidden, Reason: "sign in first"})
	conn := open(t, connect.Dialer{Header: http.Header{"Authorization": {"Bearer ok"}}}, h.URL()+"/?team=red", "{}")
	joined := <-server.joined
	if joined.data != "red" {
		t.Errorf("the peer has %v", joined.data)
	}
	conn.Send([]byte("hi"))
	expect(t, joined.conn, "hi", nil)
}

func TestMismatchAndFullServerAreRefusedWithReasons(t *testing.T) {
	h, server := listen(t, host.Config{MaxClients: 1})
	expectRefusal(t, h.URL(), `"old"`, connect.RefusedError{Status: http.StatusConflict, Reason: "Ship.Hull differs"})
	for range 2 {
		open(t, connect.Dialer{}, h.URL(), "{}")
		full := connect.RefusedError{Status: http.StatusServiceUnavailable, Reason: "the server is full (limit 1)"}
		expectRefusal(t, h.URL(), "{}", full)
		joined := <-server.joined
		joined.conn.Close()
		joined.conn.Close()
	}
}

func TestLargestHelloAndWelcomeFit(t *testing.T) {
	h, _ := listen(t, host.Config{})
	open(t, connect.Dialer{}, h.URL(), `"`+strings.Repeat("<", 1<<20-2)+`"`)
}

func TestShutdownTellsClientsWhy(t *testing.T) {
	h, server := listen(t, host.Config{})
	conn := open(t, connect.Dialer{}, h.URL(), "{}")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := h.Run(ctx, func(*afterimage.Step) {
		if len(server.joined) > 0 {
			cancel()
		}
	})
	if err != nil {
		t.Error(err)
	}
	expect(t, conn, "the server is shutting down", nil)
	expect(t, conn, "", transport.ErrDisconnected)
}

func TestCloseEndsRun(t *testing.T) {
	h, _ := listen(t, host.Config{})
	if err := h.Run(t.Context(), func(*afterimage.Step) { h.Close() }); err != nil {
		t.Error(err)
	}
}

func TestTLSAndOwnHTTP(t *testing.T) {
	mounted, _ := listen(t, host.Config{OwnHTTP: true})
	mux := http.NewServeMux()
	mux.Handle("/game/join", mounted)
	web := httptest.NewTLSServer(mux)
	defer web.Close()
	dialer := connect.Dialer{HTTPClient: web.Client()}
	open(t, dialer, web.URL+"/game", "{}")

	h, _ := listen(t, host.Config{TLS: &tls.Config{Certificates: web.TLS.Certificates}})
	if !strings.HasPrefix(h.URL(), "https://") {
		t.Errorf("the URL is %s", h.URL())
	}
	open(t, dialer, h.URL(), "{}")
}

func TestBadRequestsAreExplained(t *testing.T) {
	h, _ := listen(t, host.Config{OwnHTTP: true})
	const local, json, good = "127.0.0.1:1", "application/json", `{"hello":{}}`
	for _, c := range []struct {
		method, from, contentType, body, want string
		status                                int
	}{
		{"POST", local, json + "; charset=utf-8", good, `"udp":{"token":"TkVUQ09ERSAxLjAy`, 200},
		{"GET", local, json, good, "POST", 405},
		{"POST", "192.0.2.1:1", json, good, "https", 403},
		{"POST", local, "text/plain", good, "Content-Type", 415},
		{"POST", local, json, "{", "not a JSON object", 400},
		{"POST", local, json, "{}", "hello", 400},
		{"POST", local, json, `"` + strings.Repeat("x", 2<<20), "exceeds", 413},
	} {
		r, w := httptest.NewRequest(c.method, "/join", strings.NewReader(c.body)), httptest.NewRecorder()
		r.RemoteAddr = c.from
		r.Header.Set("Content-Type", c.contentType)
		h.ServeHTTP(w, r)
		if w.Code != c.status || !strings.Contains(w.Body.String(), c.want) {
			t.Errorf("got %d %.100s, want %d with %q", w.Code, w.Body, c.status, c.want)
		}
	}
}
