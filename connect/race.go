package connect

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/transport"
)

// handshakeTimeout is as long as a token lasts.
const handshakeTimeout = 15 * time.Second

// A dialFunc connects by one transport. It calls proceed once the server has answered, before it takes the seat.
type dialFunc func(ctx context.Context, proceed func() error) (link.Conn, error)

// dials returns the transports to try, best first.
func (d Dialer) dials(route *url.URL, reply *join.Reply) ([]dialFunc, error) {
	var dials []dialFunc
	if first := datagramDialFunc(reply); first != nil && d.Transport != transport.WebSocket {
		dials = append(dials, first)
	}
	if reply.WebSocket != nil && d.Transport != datagramTransport {
		address, err := route.Parse(reply.WebSocket.URL)
		if err != nil {
			return nil, fmt.Errorf("the server's WebSocket URL: %w", err)
		}
		if scheme, ok := map[string]string{"http": "ws", "https": "wss"}[address.Scheme]; ok {
			address.Scheme = scheme
		}
		dials = append(dials, func(ctx context.Context, proceed func() error) (link.Conn, error) {
			return d.dialWebSocket(ctx, address.String(), reply, proceed)
		})
	}
	switch {
	case len(dials) > 0:
		return dials, nil
	case d.Transport != "":
		return nil, fmt.Errorf("the server does not offer %s", d.Transport)
	default:
		return nil, fmt.Errorf("the server offers neither %s nor %s", datagramTransport, transport.WebSocket)
	}
}

type dialResult struct {
	conn link.Conn
	err  error
}

// race starts each dial when the one before has failed or had its head start. Only one at a time may proceed, so the
// player is never seated on a connection that is then thrown away.
func race(ctx context.Context, dials []dialFunc) (link.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	turn, results := make(chan struct{}, 1), make(chan dialResult, len(dials))
	var failures []error
	for started := 0; len(failures) < len(dials); {
		var headStart <-chan time.Time
		if started < len(dials) {
			if len(turn) == 0 {
				go func(dial dialFunc) { results <- dial.try(ctx, turn) }(dials[started])
				started++
			}
			headStart = time.After(join.HeadStart)
		}
		select {
		case <-headStart:
		case result := <-results:
			if result.err == nil {
				return result.conn, nil
			}
			failures = append(failures, result.err)
		}
	}
	return nil, errors.Join(failures...)
}

// try dials, and takes the turn in order to proceed. It gives the turn back only if it fails.
func (dial dialFunc) try(ctx context.Context, turn chan struct{}) dialResult {
	hasTurn := false
	conn, err := dial(ctx, func() error {
		if !hasTurn {
			select {
			case turn <- struct{}{}:
				hasTurn = true
			case <-ctx.Done():
			}
		}
		return ctx.Err()
	})
	if err != nil && hasTurn {
		<-turn
	}
	return dialResult{conn, err}
}
