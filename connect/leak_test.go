//go:build !js

package connect_test

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/afterimage/afterimage/connect"
)

// patience is how long a test waits for something that must happen.
const patience = 30 * time.Second

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// setDefaultTransport installs one that never gives up a connection by itself.
func setDefaultTransport(t *testing.T, transport *http.Transport) {
	before := http.DefaultTransport
	http.DefaultTransport = transport
	t.Cleanup(func() { http.DefaultTransport = before })
}

func await(t *testing.T, event <-chan struct{}, failure string) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(patience):
		t.Fatal(failure)
	}
}

func TestACancelledJoinEndsItsDialAndClosesALateConnection(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	near, far := net.Pipe()
	defer far.Close()
	dials, finish := make(chan context.Context, 1), make(chan struct{})
	setDefaultTransport(t, &http.Transport{DialContext: func(dial context.Context, _, _ string) (net.Conn, error) {
		dials <- dial
		cancel()
		<-finish
		return near, nil
	}})

	if _, _, err := (connect.Dialer{}).Open(ctx, "http://127.0.0.1", []byte("{}")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if (<-dials).Err() == nil {
		t.Error("the dial goes on")
	}
	_ = far.SetReadDeadline(time.Now().Add(patience)) // fails only on a closed pipe
	close(finish)
	if _, err := far.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the late connection was not closed: %v", err)
	}
}

func TestARefusedWebSocketLeavesNoConnection(t *testing.T) {
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			_, _ = io.WriteString(w, `{"welcome":{},"websocket":{"url":"/socket"}}`)
		} else {
			http.Error(w, "busy", http.StatusServiceUnavailable)
		}
	}))
	closed := make(chan struct{}, 2)
	web.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			closed <- struct{}{}
		}
	}
	web.EnableHTTP2 = true
	web.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	web.StartTLS()
	defer web.Close()
	setDefaultTransport(t, web.Client().Transport.(*http.Transport))

	_, _, err := connect.Dialer{}.Open(t.Context(), web.URL, []byte("{}"))
	if err == nil || !strings.Contains(err.Error(), "503") {
		t.Fatalf("got %v", err)
	}
	await(t, closed, "both connections stayed open")
	await(t, closed, "one connection stayed open")
}
