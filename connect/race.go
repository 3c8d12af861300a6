package connect

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/transport"
)

// handshakeTimeout is as long as a token lasts.
const handshakeTimeout = 15 * time.Second

// way connects by one transport. It calls proceed once the server has answered, before the step that takes the seat.
type way func(ctx context.Context, proceed func() error) (afterimage.Conn, error)

// ways returns the transports to try, best first.
func (d Dialer) ways(route *url.URL, reply *join.Reply) ([]way, error) {
	var ways []way
	if first := datagramWay(reply); first != nil && d.Transport != transport.WebSocket {
		ways = append(ways, first)
	}
	if reply.WebSocket != nil && d.Transport != datagrams {
		address, err := route.Parse(reply.WebSocket.URL)
		if err != nil {
			return nil, fmt.Errorf("the server's WebSocket URL: %w", err)
		}
		if scheme, ok := map[string]string{"http": "ws", "https": "wss"}[address.Scheme]; ok {
			address.Scheme = scheme
		}
		ways = append(ways, d.webSocketWay(address.String(), reply))
	}
	switch {
	case len(ways) > 0:
		return ways, nil
	case d.Transport != "":
		return nil, fmt.Errorf("the server does not offer %s", d.Transport)
	default:
		return nil, fmt.Errorf("the server offers neither %s nor %s", datagrams, transport.WebSocket)
	}
}

type outcome struct {
	conn afterimage.Conn
	err  error
}

// race starts each way when the one before has failed or had its head start. Only one at a time may proceed, so the
// player is never seated on a connection that is then thrown away.
func race(ctx context.Context, ways []way) (afterimage.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	turn, outcomes := make(chan struct{}, 1), make(chan outcome, len(ways))
	var failures []error
	for started := 0; len(failures) < len(ways); {
		var headStart <-chan time.Time
		if started < len(ways) {
			if len(turn) == 0 {
				go func(w way) { outcomes <- w.try(ctx, turn) }(ways[started])
				started++
			}
			headStart = time.After(join.HeadStart)
		}
		select {
		case <-headStart:
		case o := <-outcomes:
			if o.err == nil {
				return o.conn, nil
			}
			failures = append(failures, o.err)
		}
	}
	return nil, errors.Join(failures...)
}

// try keeps the turn if it succeeds.
func (w way) try(ctx context.Context, turn chan struct{}) outcome {
	hasTurn := false
	conn, err := w(ctx, func() error {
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
	return outcome{conn, err}
}
