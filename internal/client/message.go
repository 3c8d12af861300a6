package client

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// maxUnreliable bounds the unreliable messages that wait for one Update.
const maxUnreliable = 1024

// Tell sends a message in the next Update.
func (c *Client) Tell(t *registry.Message, value unsafe.Pointer) error {
	t, value, err := c.serversForm(t, value)
	if err == nil {
		err = c.send(t, 0, value)
	}
	if err == nil {
		c.inboxes[t.Index].Echo(t, value)
	}
	return err
}

// serversForm returns the server's type for one of the game's, and a value of that.
func (c *Client) serversForm(own *registry.Message, value unsafe.Pointer) (*registry.Message, unsafe.Pointer, error) {
	own.MustBeIn(c.own)
	if t := c.ownMessages[own.Index]; t != nil {
		return t, t.Widen(value), nil
	}
	return nil, nil, fmt.Errorf("afterimage: the server does not know %s", own.Type.Name)
}

// Received returns the messages of a type that the last Update delivered.
func (c *Client) Received(own *registry.Message) []message.Item[struct{}] {
	own.MustBeIn(c.own)
	if t := c.ownMessages[own.Index]; t != nil {
		return c.inboxes[t.Index].Items
	}
	return nil
}

// MessagesWait reports whether the server has yet to get something that was sent.
func (c *Client) MessagesWait() bool {
	return c.uplink.Held(wire.FirstChannel) > 0 || c.uplink.UnreliableCount() > 0
}

func (c *Client) send(t *registry.Message, call uint32, value unsafe.Pointer) error {
	switch {
	case c.playback != nil:
		return errors.New("afterimage: a playback cannot send")
	case c.conn == nil:
		return errNotStarted
	case c.err != nil:
		return c.err
	case t.Described.Sender == schema.ServerOnly:
		return fmt.Errorf("afterimage: only the server may send %s; set Sender in its MessageConfig", t.Type.Name)
	}
	m, err := message.Encode(t, t.Binding, value, c.welcome.MaxDatagram)
	if err != nil {
		return err
	}
	if m.Stream == wire.Unreliable && c.uplink.UnreliableCount() == maxUnreliable {
		return fmt.Errorf("afterimage: %w: %d unreliable messages await the next Update", message.ErrQueueFull, maxUnreliable)
	}
	holding, waiting := c.migration != nil && c.migration.holding, c.uplink.Held(wire.FirstChannel)
	if holding {
		waiting += c.migration.heldBytes
	}
	if (m.Stream != wire.Unreliable || holding) && waiting+m.Size() > c.config.MaxQueuedBytes {
		return fmt.Errorf("afterimage: %w: %d bytes are waiting", message.ErrQueueFull, waiting)
	}
	m.Call = call
	if holding {
		c.migration.held, c.migration.heldBytes = append(c.migration.held, m), c.migration.heldBytes+m.Size()
	} else {
		c.enqueue(m)
	}
	return nil
}

func (c *Client) enqueue(m *message.Outgoing) {
	for _, id := range m.RefIDs {
		m.Refs = append(m.Refs, c.interpolator.NetIDOf(id))
	}
	if head := m.AppendHead(nil); m.Stream == wire.Unreliable {
		c.uplink.Unreliable(append(head, m.Body...))
	} else {
		c.uplink.Out[m.Stream].PushParts(head, m.Body)
	}
}

// deliver hands a message to the game, once the render time has reached it and all that it waits for is on screen.
func (c *Client) deliver(m *message.Received) (done bool, err error) {
	if c.observer != nil {
		c.observer.Message(m)
		return true, nil
	}
	if float64(c.cadence.Tick(m.Frame)) > c.interpolator.Time || m.Deflated && c.inflated >= maxWorkPerUpdate {
		return false, nil
	}
	if m.Stream == wire.FieldStream {
		return c.interpolator.ApplyFields(&m.Message)
	}
	if refs, ready := c.interpolator.ResolveMessage(&m.Message); ready {
		return c.deliverWith(m, refs)
	}
	_, err = message.TypeOf(c.types, m)
	return false, err
}

// deliverLast follows an error. If that is the server's disconnect, no more state will come, so the reliable messages
// that wait for some are delivered as they are. It reports whether there were any.
func (c *Client) deliverLast(cause error) (delivered bool) {
	if !errors.As(cause, new(*wire.DisconnectError)) || c.observer != nil {
		return false
	}
	_ = c.replica.Messages.Drain(func(m *message.Received) (bool, error) { // the disconnect is the error to tell
		if m.Stream < wire.FirstChannel || c.inflated >= maxWorkPerUpdate {
			return false, nil
		}
		delivered = true
		return c.deliverWith(m, c.interpolator.ShownIDs(m.Refs))
	})
	return delivered
}

func (c *Client) deliverWith(m *message.Received, refs []uint64) (done bool, err error) {
	t, err := message.TypeOf(c.types, m)
	if err != nil || t.Described.Delivery == schema.NewestOnly && !c.replica.Messages.IsNewest(m) {
		return err == nil, err
	}
	if t.Reply != nil {
		return true, c.answer(t, m, refs)
	}
	value, size, err := message.Decode(t, t.Binding, &m.Message, refs)
	if err != nil {
		return false, err
	}
	c.inflated += size
	c.inboxes[t.Index].Add(struct{}{}, value)
	return true, nil
}
