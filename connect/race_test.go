package connect

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/transport/pipe"
	"github.com/afterimage/afterimage/internal/transport/wait"
)

// script is a dial that hears from the server after one time, and ends its handshake after another.
type script struct {
	opens, settles time.Duration
	err            error
}

func TestOneTransportWinsTheRace(t *testing.T) {
	const ms, never = time.Millisecond, time.Hour
	broken, fallback := errors.New("broken"), script{200 * ms, 100 * ms, nil}
	for name, c := range map[string]struct {
		first     script
		presented string
		took      time.Duration
	}{
		"datagrams work":             {script{50 * ms, 50 * ms, nil}, "a", 100 * ms},
		"they are silently dropped":  {script{never, 0, nil}, "b", 1300 * ms},
		"they fail at once":          {script{0, 0, broken}, "ab", 300 * ms},
		"they open late but first":   {script{1100 * ms, 500 * ms, nil}, "a", 1600 * ms},
		"they open, then break down": {script{50 * ms, 2450 * ms, broken}, "ab", 2800 * ms},
	} {
		synctest.Test(t, func(t *testing.T) {
			presented, began := "", time.Now()
			play := func(label string, s script) dialFunc {
				return func(ctx context.Context, proceed func() error) (link.Conn, error) {
					wait.Sleep(ctx, s.opens)
					if err := proceed(); err != nil {
						return nil, err
					}
					presented += label
					time.Sleep(s.settles)
					conn, _ := pipe.New()
					return conn, s.err
				}
			}
			_, err := race(t.Context(), []dialFunc{play("a", c.first), play("b", fallback)})
			if synctest.Wait(); err != nil || presented != c.presented || time.Since(began) != c.took {
				t.Errorf("%s: %v after %v, with the token presented by %q", name, err, time.Since(began), presented)
			}
		})
	}
}

// FuzzReply stops short of dialling, since a reply names the addresses. Package netcode fuzzes the UDP token.
func FuzzReply(f *testing.F) {
	f.Add(true, `{"welcome":{},"token":"A","timeoutMs":5000,"udp":{"token":"AAAA"},"websocket":{"url":"join"}}`)
	f.Add(false, `{"error":"no"}`)
	f.Fuzz(func(t *testing.T, admitted bool, body string) {
		w := httptest.NewRecorder()
		if !admitted {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = w.WriteString(body)
		reply, err := readReply(w.Result()) //nolint:bodyclose // it is in memory
		if refused, ok := errors.AsType[*RefusedError](err); ok == admitted || ok && refused.Reason == "" {
			t.Fatalf("admitted: %v; the error: %v", admitted, err)
		}
		if err != nil {
			return
		}
		dials, err := Dialer{}.dials(&url.URL{Scheme: "http", Host: "localhost", Path: "/join"}, reply)
		if (err == nil) != (len(dials) > 0) || reply.Timeout() <= 0 {
			t.Errorf("%d dials and %v, with a timeout of %v", len(dials), err, reply.Timeout())
		}
	})
}
