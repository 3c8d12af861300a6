package websocket_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	raw "github.com/coder/websocket"
	"go.uber.org/goleak"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/transport/async"
	"github.com/afterimage/afterimage/internal/transport/websocket"
	"github.com/afterimage/afterimage/transport"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// pair returns a client that answers pings only while the test reads from it.
func pair(t *testing.T, timeout time.Duration) (*raw.Conn, link.Conn) {
	t.Parallel()
	seated := make(chan link.Conn, 1)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = websocket.Serve(t.Context(), w, r, timeout, func(string, string) (func(*async.Conn), error) {
			return func(conn *async.Conn) { seated <- conn }, nil
		})
	}))
	t.Cleanup(web.Close)
	client, _, err := raw.Dial(t.Context(), web.URL, nil) //nolint:bodyclose // the library closes it
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.CloseNow() })
	if err := client.Write(t.Context(), raw.MessageText, []byte("token")); err != nil {
		t.Fatal(err)
	}
	return client, <-seated
}

func expectEnd(t *testing.T, conn link.Conn, want error) {
	t.Helper()
	for start := time.Now(); time.Since(start) < 30*time.Second; time.Sleep(5 * time.Millisecond) {
		if payload, _, err := conn.Receive(); errors.Is(err, want) {
			return
		} else if payload != nil || err != nil {
			t.Fatalf("got %d bytes and %v, want %v", len(payload), err, want)
		}
	}
	t.Fatal("the connection did not end")
}

func TestAClientThatStopsReadingMissesStateAndThenGetsTheNewest(t *testing.T) {
	client, server := pair(t, time.Minute)
	const last = 150 // far fewer bytes than the kernel would hold
	for tick := range byte(last + 1) {
		server.Send([]byte{tick})
		time.Sleep(20 * time.Millisecond)
	}
	arrived := 0
	for newest := byte(0); newest != last; {
		_, message, err := client.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if len(message) > 0 {
			newest, arrived = message[0], arrived+1
		}
	}
	if arrived > last*2/3 {
		t.Errorf("%d of %d payloads were queued", arrived, last)
	}
}

func TestSilenceTimesOut(t *testing.T) {
	_, server := pair(t, time.Second)
	expectEnd(t, server, transport.ErrTimedOut)
}

func TestAnOversizedMessageEndsTheConnection(t *testing.T) {
	client, server := pair(t, time.Minute)
	if err := client.Write(t.Context(), raw.MessageBinary, make([]byte, 2*transport.MaxPayload)); err != nil {
		t.Fatal(err)
	}
	expectEnd(t, server, transport.ErrDisconnected)
}
