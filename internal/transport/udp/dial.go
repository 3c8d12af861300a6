package udp

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"time"

	"github.com/afterimage/afterimage/internal/transport/inbox"
	"github.com/afterimage/afterimage/internal/transport/netcode"
	"github.com/afterimage/afterimage/transport"
)

const resendInterval = 100 * time.Millisecond

// ErrFull means that the server had no free slot.
var ErrFull = errors.New("the server is full")

// Dial tries each address in a connect token until one accepts. ctx limits only the handshake.
//
// A token is good for one call, since a second would encrypt with the same key and nonces. Dial therefore wipes it.
//
// proceed lets a client race several transports. It is called when a server has answered but has not yet given out a
// slot, and its error ends the attempt at that server.
func Dial(ctx context.Context, token []byte, proceed func() error) (*Conn, error) {
	parsed, err := netcode.ParseToken(token)
	if err != nil {
		return nil, fmt.Errorf("udp: invalid or used connect token: %w", err)
	}
	clear(token)
	lifetime := time.Duration(min(parsed.Expires-parsed.Created, math.MaxInt32)) * time.Second
	ctx, cancel := context.WithTimeoutCause(ctx, lifetime, errors.New("the connect token expired"))
	defer cancel()

	c := &Conn{ // shared by all attempts, so that its sequence never restarts
		timeout: time.Duration(parsed.TimeoutSeconds) * time.Second,
		inbox:   inbox.New(inbox.ClientBacklog),
		opener:  netcode.NewCipher(&parsed.ServerKey, parsed.Protocol),
		sealer:  netcode.NewCipher(&parsed.ClientKey, parsed.Protocol),

		keepAlive: netcode.KeepAliveBody(0, 0),
	}
	var failures []error
	for _, server := range parsed.Servers {
		if err = c.dial(ctx, server, parsed.Request(), proceed); err == nil {
			return c, nil
		}
		failures = append(failures, fmt.Errorf("udp: connecting to %v: %w", server, err))
		if ctx.Err() != nil {
			break
		}
	}
	return nil, errors.Join(failures...)
}

func (c *Conn) dial(ctx context.Context, server netip.AddrPort, request []byte, proceed func() error) error {
	socket, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(server))
	if err != nil {
		return err
	}
	growBuffers(socket, clientBufferBytes)
	c.remote, c.write = server, newWriter(socket, netip.AddrPort{})
	c.release = func() { socket.Close() }
	if err := errors.Join(c.handshake(ctx, socket, request, proceed), socket.SetReadDeadline(time.Time{})); err != nil {
		socket.Close()
		return err
	}
	c.startReading(socket)
	c.start()
	return nil
}

// handshake repeats the request until it is challenged, then the response until a keep-alive confirms the slot.
func (c *Conn) handshake(ctx context.Context, socket *net.UDPConn, request []byte, proceed func() error) error {
	var challenge []byte
	var resend time.Time
	buffer := make([]byte, readSize)
	for progress := time.Now(); ctx.Err() == nil; {
		now := time.Now()
		if c.timeout >= 0 && now.Sub(progress) > c.timeout {
			return fmt.Errorf("%w: no answer in %v; is UDP blocked on the way?", transport.ErrTimedOut, c.timeout)
		}
		if !now.Before(resend) {
			if challenge == nil {
				c.write(request, nil)
			} else {
				c.sendNow(netcode.Response, challenge)
			}
			resend = now.Add(resendInterval)
		}
		switch kind, body, ok := c.await(socket, buffer, resend); {
		case !ok:
		case kind == netcode.Denied:
			return ErrFull
		case kind == netcode.Challenge && challenge == nil:
			if err := proceed(); err != nil {
				return err
			}
			challenge, progress, resend = append(challenge, body...), time.Now(), now
		case kind == netcode.KeepAlive && challenge != nil:
			return nil
		}
	}
	return context.Cause(ctx)
}

func (c *Conn) await(socket *net.UDPConn, buffer []byte, until time.Time) (kind netcode.Kind, body []byte, ok bool) {
	_ = socket.SetReadDeadline(until) // fails only on a closed socket, and then so does Read
	n, err := socket.Read(buffer)
	if err != nil {
		return 0, nil, false
	}
	return c.opener.Open(buffer[:n])
}

// listen delivers packets until the socket is closed.
func (c *Conn) listen(socket *net.UDPConn) {
	readEach(socket, func(packet []byte, _ netip.AddrPort, _ netip.Addr, arrived time.Time) { c.deliver(packet, arrived) })
}
