package connect

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	neturl "net/url"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/client/redial"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// roomTimeout ends a dial to a server of a world that hangs, so that another server can be tried.
const roomTimeout = 4 * time.Second

// resuming wraps a connection so that it joins again by itself, for as long as the server keeps the session.
func (d Dialer) resuming(conn afterimage.Conn, welcome []byte, url string, client *afterimage.Client) afterimage.Conn {
	handshake, err := wire.ParseHandshake(welcome, "server")
	if err != nil || handshake.ResumeSeconds <= 0 {
		return conn // Start reports a bad welcome
	}
	return &redial.Conn{
		Inner: conn, Grace: time.Duration(min(handshake.ResumeSeconds, 1e6) * float64(time.Second)), Now: time.Now,
		Dial: func() redial.Attempt { return d.attempt(url, client.Hello(), redial.JoinTimeout) },
		DialRoom: func(server, room string, hello []byte) redial.Attempt {
			return d.attempt(roomAt(url, server, room), hello, roomTimeout)
		},
	}
}

// roomAt returns the URL of a room at another server, with the query of the first URL. It keeps to the first server if
// the other would take credentials from https to http.
func roomAt(first, server, room string) string {
	at, _ := neturl.Parse(first) // it has been dialled
	query := at.Query()
	if other, err := neturl.Parse(server); err == nil && other.Host != "" && (other.Scheme == "https" || at.Scheme == "http") {
		at = other
	}
	if room != "" {
		query.Set("room", room)
	}
	at.RawQuery = query.Encode()
	return at.String()
}

type attempt struct {
	cancel  context.CancelFunc
	done    chan struct{}
	conn    afterimage.Conn
	welcome []byte
	err     error
	reached atomic.Bool
}

func (d Dialer) attempt(url string, hello []byte, timeout time.Duration) *attempt {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	a := &attempt{cancel: cancel, done: make(chan struct{})}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { a.reached.Store(true) }})
	go func() {
		defer close(a.done)
		defer cancel()
		a.conn, a.welcome, a.err = d.Open(ctx, url, hello)
		if refused, ok := errors.AsType[*RefusedError](a.err); ok && isFinal(refused.Status) {
			a.err = redial.NewPermanent(a.err)
		}
	}()
	return a
}

func isFinal(status int) bool { return status == http.StatusForbidden || status == http.StatusConflict }

func (a *attempt) Result() (link.Conn, error) {
	select {
	case <-a.done:
		return a.conn, a.err
	default:
		return nil, nil
	}
}

func (a *attempt) Welcome() []byte { return a.welcome }

// Reached has to assume so in a browser, which does not tell.
func (a *attempt) Reached() bool { return a.reached.Load() || runtime.GOOS == "js" }

func (a *attempt) Cancel() {
	a.cancel()
	<-a.done
	if a.err == nil {
		a.conn.Close()
	}
}
