package lockstep

import (
	"errors"
	"fmt"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/lockstep/tickinput"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

const (
	// A packet starts with one of these bytes, or else is a tickinput.Packet.
	reliablePacket, disconnectPacket = 0x40, 0x41

	// history is how long inputs are kept, and so how far a client may fall behind.
	history = time.Minute
	// maxBacklogBytes bounds the messages that wait for the other end's Ack.
	maxBacklogBytes = 2 * maxSnapshotBytes
)

// A connection is one end of the link between a relay and a client.
type connection struct {
	conn     afterimage.Conn
	reliable *channel
	err      error
}

// A handler takes what a connection receives.
type handler interface {
	onInputs(p tickinput.Packet, arrived time.Time) error
	onMessage(message []byte) error
	awaitsSnapshot() bool
}

func newConnection(conn afterimage.Conn, tickRate int) connection {
	return connection{conn: conn, reliable: newChannel(conn, tickRate)}
}

// enqueue sends a message reliably. It must not be empty, or change afterwards.
func (c *connection) enqueue(message []byte) {
	if out := &c.reliable.Out[0]; out.Unacked()+len(message) <= maxBacklogBytes {
		out.Push(0, message)
	} else {
		c.failOn(fmt.Errorf("over %d bytes wait to be acknowledged", maxBacklogBytes))
	}
}

// receive reads at most limit packets, and returns how many. It ends the connection if one is wrong.
func (c *connection) receive(now time.Time, limit int, to handler) (count int) {
	for ; count < limit && c.err == nil; count++ {
		packet, arrived, err := c.conn.Receive()
		if packet == nil {
			if err != nil {
				c.drop(err)
			}
			break
		}
		if arrived.IsZero() {
			arrived = now
		}
		c.failOn(c.read(packet, arrived, to))
	}
	return count
}

func (c *connection) read(packet []byte, arrived time.Time, to handler) error {
	switch {
	case len(packet) == 0:
		return errors.New("a packet is empty")
	case packet[0] == reliablePacket && to.awaitsSnapshot():
		return c.reliable.read(packet[1:], arrived, maxSnapshotBytes, to.onMessage)
	case packet[0] == reliablePacket:
		return c.reliable.read(packet[1:], arrived, maxMessageBytes, to.onMessage)
	case packet[0] == disconnectPacket:
		c.drop(&afterimage.DisconnectError{Reason: wire.TrimReason(string(packet[1:]))})
		return nil
	}
	p, err := tickinput.Parse(packet)
	if err != nil {
		return err
	}
	return to.onInputs(p, arrived)
}

// failOn ends the connection if there is an error, and tells the other end.
func (c *connection) failOn(err error) {
	if err != nil {
		c.closeWith(fmt.Errorf("lockstep: %w", err), err.Error())
	}
}

func (c *connection) disconnect(reason string) {
	c.closeWith(&afterimage.DisconnectError{Reason: reason}, reason)
}

func (c *connection) closeWith(err error, reason string) {
	if c.err == nil {
		c.err = err
		link.CloseWith(c.conn, append([]byte{disconnectPacket}, wire.TrimReason(reason)...))
	}
}

// drop ends a connection whose other end has gone.
func (c *connection) drop(err error) {
	c.err = err
	_ = c.conn.Close() // nothing could be done about a failure
}
