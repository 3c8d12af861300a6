package host_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// A resumable is a hosted game whose connections a test can break.
type resumable struct {
	*afterimage.Server
	*host.Host
	t     *testing.T
	conns chan afterimage.Conn
	peers atomic.Int32
}

type connTap struct {
	*afterimage.Server
	conns chan afterimage.Conn
}

func (s connTap) Accept(conn afterimage.Conn, data any) {
	s.conns <- conn
	s.Server.Accept(conn, data)
}

func newResumable(t *testing.T, grace time.Duration, config host.Config) *resumable {
	r := &resumable{t: t, conns: make(chan afterimage.Conn, 8)}
	r.Server = must(afterimage.NewServer(signGame, afterimage.ServerConfig{ResumeGrace: grace}))
	config.Addr = "127.0.0.1:0"
	r.Host = must(host.Listen(connTap{r.Server, r.conns}, config))
	done := make(chan error, 1)
	go func() {
		done <- r.Run(t.Context(), func(*afterimage.Step) {
			signs.Table(r.Server).Single().Tick++
			r.peers.Store(int32(len(slices.Collect(r.Peers()))))
		})
	}()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return r
}

// join returns a client whose session can resume.
func (r *resumable) join() *afterimage.Client {
	client := must(connect.Dial(r.t.Context(), r.URL(), signGame))
	r.t.Cleanup(func() { client.Close() })
	if err := r.playUntil(client, func() bool { return unwrap.Client(client).Replica().Status.Resumable }); err != nil {
		r.t.Fatal(err)
	}
	return client
}

func (r *resumable) playUntil(client *afterimage.Client, done func() bool) error {
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(5 * time.Millisecond) {
		if err := client.Update(time.Now()); err != nil || done() {
			return err
		}
	}
	return errors.New("it never happened")
}

// breakConn fails the oldest connection, and returns a tick that comes later.
func (r *resumable) breakConn() int32 {
	conn, tick := <-r.conns, make(chan int32)
	r.Post(func() {
		conn.Close()
		tick <- signs.Table(r.Server).Single().Tick + 2
	})
	return <-tick
}

func (r *resumable) resume(client *afterimage.Client, tick int32) error {
	return r.playUntil(client, func() bool {
		sign, ok := signs.View(client).Single()
		return ok && sign.Tick > tick
	})
}

func TestAnAwayPlayerKeepsItsSeatUntilItsSessionEnds(t *testing.T) {
	t.Parallel()
	r := newResumable(t, time.Minute, host.Config{MaxClients: 1})
	client := r.join()
	tick := r.breakConn()
	newcomer := string(must(afterimage.NewClient(signGame, afterimage.ClientConfig{})).Hello())
	expectRefusal(t, r.URL(), newcomer, connect.RefusedError{Status: http.StatusServiceUnavailable, Reason: "the server is full (limit 1)"})
	if err := r.resume(client, tick); err != nil || r.Clients() != 1 || r.peers.Load() != 1 {
		t.Fatalf("%d seats and %d peers after resuming: %v", r.Clients(), r.peers.Load(), err)
	}
	client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if err := r.Drain(ctx); err != nil {
		t.Errorf("the seat stays taken: %v", err)
	}
}

type member struct{ id string }

func (m *member) Identity() string { return m.id }

func TestAuthenticateJudgesAResume(t *testing.T) {
	down, first := errors.New("the account service is down"), &struct{ Gold int }{7}
	always := func(data any, err error) func(int32, any) (any, error) {
		return func(int32, any) (any, error) { return data, err }
	}
	failing := func(times int32, err error) func(int32, any) (any, error) {
		return func(call int32, _ any) (any, error) {
			if call <= times {
				return nil, err
			}
			return "ann", nil
		}
	}
	for name, c := range map[string]struct {
		joinsAs any
		resumes func(call int32, session any) (any, error)
		refusal string
	}{
		"one failure":      {"ann", failing(1, down), ""},
		"told to go on":    {"ann", failing(4, fmt.Errorf("%w: %w", down, host.ErrTryAgain)), ""},
		"always refused":   {"ann", always(nil, errors.New("sign in again")), "sign in again"},
		"another name":     {"ann", always("bob", nil), "another account"},
		"no name":          {"ann", always(nil, nil), "another account"},
		"same identity":    {&member{"ann"}, always(&member{"ann"}, nil), ""},
		"another identity": {&member{"ann"}, always(&member{"bob"}, nil), "another account"},
		"judged by the game": {first, func(_ int32, session any) (any, error) {
			if session != first {
				return nil, errors.New("it was not given the session's data")
			}
			return nil, nil
		}, ""},
		"slower than the grace": {"ann", func(int32, any) (any, error) {
			select {
			case <-time.After(7 * time.Second):
			case <-t.Context().Done():
			}
			return "ann", nil
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			grace := time.Minute
			if strings.HasPrefix(name, "slower") {
				grace = 5 * time.Second
			}
			var calls atomic.Int32
			r := newResumable(t, grace, host.Config{Authenticate: func(r *http.Request) (any, error) {
				if session, resuming := host.Resuming(r); resuming {
					return c.resumes(calls.Add(1), session)
				}
				return c.joinsAs, nil
			}})
			client := r.join()
			if err := r.resume(client, r.breakConn()); (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Errorf("got %v, want %q", err, c.refusal)
			}
		})
	}
}

func TestAuthenticateCanAskANewcomerToTryAgain(t *testing.T) {
	h, _ := listen(t, host.Config{Authenticate: func(*http.Request) (any, error) { return nil, host.ErrTryAgain }})
	expectRefusal(t, h.URL(), "{}", connect.RefusedError{Status: http.StatusServiceUnavailable, Reason: "please try again"})
}
