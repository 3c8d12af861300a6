// Package async turns a socket whose calls block into a connection whose calls do not, since a tick cannot wait for
// the network. While the socket is backed up, newer payloads push out older ones, so nothing stale is sent. Start at
// [Start], which runs one goroutine to read and one to write.
package async

import (
	"context"
	"time"

	"github.com/afterimage/afterimage/internal/transport/inbox"
	"github.com/afterimage/afterimage/internal/transport/wait"
	"github.com/afterimage/afterimage/transport"
)

const (
	// maxSendAge is how much older than the newest payload another may be, and still be sent.
	maxSendAge = 50 * time.Millisecond
	// Linger is how long Close goes on trying to deliver what was sent.
	Linger = time.Second
	// maxReadsPerSecond keeps a flood from taking a processor. The rest waits in, or is dropped by, the socket.
	maxReadsPerSecond = 4000
	sendBacklog       = 256
)

// Socket is an open connection. One goroutine calls Read, and another the rest.
type Socket interface {
	// Read waits for a payload, which is valid until the next call. An empty one is ignored.
	Read(ctx context.Context) ([]byte, error)
	// Ready waits until a payload would not be stuck behind others, or ctx ends.
	Ready(ctx context.Context)
	// Write sends a payload, or drops it. A broken socket is for Read to report.
	Write(ctx context.Context, payload []byte)
	// Close releases the socket. Until ctx ends it may wait for what was written to arrive.
	Close(ctx context.Context)
}

// Conn is a link.Conn over a Socket.
type Conn struct {
	socket  Socket
	in, out *inbox.Inbox
	wake    wait.Signal
	abort   context.CancelFunc
	done    chan struct{}
}

// Start moves payloads until either end closes, or until ctx ends; Receive then reports ctx's cause.
// The newest backlog payloads wait for Receive.
func Start(ctx context.Context, socket Socket, backlog int) *Conn {
	c := &Conn{
		socket: socket, in: inbox.New(backlog), out: inbox.New(sendBacklog),
		wake: wait.NewSignal(), done: make(chan struct{}),
	}
	ctx, c.abort = context.WithCancel(ctx)
	go c.read(ctx)
	go c.write(ctx)
	return c
}

// Send copies a payload of 1 to transport.MaxPayload bytes, and drops any other.
func (c *Conn) Send(payload []byte) {
	if !inbox.Fits(payload) {
		return
	}
	now := time.Now()
	c.out.Put(payload, now)
	c.out.DropBefore(now.Add(-maxSendAge))
	c.wake.Notify()
}

// Receive returns the oldest waiting payload, or nil and, once the connection has ended, the cause.
func (c *Conn) Receive() (payload []byte, arrived time.Time, err error) { return c.in.Take() }

// Close returns at once, and ends the connection within Linger.
func (c *Conn) Close() error {
	c.in.End(transport.ErrClosed)
	c.out.End(transport.ErrClosed)
	c.wake.Notify()
	time.AfterFunc(Linger, c.abort)
	return nil
}

// Done is closed once the socket has been released.
func (c *Conn) Done() <-chan struct{} { return c.done }

func (c *Conn) read(ctx context.Context) {
	defer c.abort()
	for {
		nextSecond := time.Now().Add(time.Second)
		for range maxReadsPerSecond {
			payload, err := c.socket.Read(ctx)
			if err != nil {
				if ctx.Err() != nil {
					err = context.Cause(ctx)
				}
				c.in.End(err)
				return
			}
			if inbox.Fits(payload) {
				c.in.Put(payload, time.Now())
			}
		}
		wait.Sleep(ctx, time.Until(nextSecond))
	}
}

func (c *Conn) write(ctx context.Context) {
	defer close(c.done)
	defer c.abort()
	defer c.socket.Close(ctx)
	for c.socket.Ready(ctx); ctx.Err() == nil; c.socket.Ready(ctx) {
		switch payload, _, err := c.out.Take(); {
		case payload != nil:
			c.socket.Write(ctx, payload)
		case err != nil:
			return
		default:
			c.wake.Wait(ctx)
		}
	}
}
