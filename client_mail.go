package afterimage

import (
	"fmt"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/snapshot"
)

// maxLooseLetters bounds the unreliable messages that wait for one Update.
const maxLooseLetters = 1024

func (c *Client) post(t *messageType, call uint32, value unsafe.Pointer) error {
	switch {
	case c.conn == nil:
		return errNotStarted
	case c.err != nil:
		return c.err
	case t.config.Sender == FromServer:
		return fmt.Errorf("afterimage: only the server may send %s; set Sender in its MessageConfig", t.body.Type.Name)
	}
	l, err := t.seal(t.body, value, c.maxDatagram)
	if err != nil {
		return err
	}
	if l.Stream == wire.Unreliable && c.uplink.UnreliableCount() == maxLooseLetters {
		return fmt.Errorf("afterimage: %w: %d unreliable messages await the next Update", ErrQueueFull, maxLooseLetters)
	}
	holding, waiting := c.travel != nil && c.travel.holding, c.uplink.Held(0)
	if holding {
		waiting += c.travel.heldBytes
	}
	if (l.Stream != wire.Unreliable || holding) && waiting+l.Size() > c.config.MaxQueuedBytes {
		return fmt.Errorf("afterimage: %w: %d bytes are waiting", ErrQueueFull, waiting)
	}
	if l.Call = call; holding {
		c.travel.held, c.travel.heldBytes = append(c.travel.held, l), c.travel.heldBytes+l.Size()
	} else {
		c.dispatch(l)
	}
	return nil
}

func (c *Client) dispatch(l *snapshot.Message) {
	for _, id := range l.RefIDs {
		l.Refs = append(l.Refs, c.stage.NetIDOf(id))
	}
	if head := l.AppendHead(nil); l.Stream == wire.Unreliable {
		c.uplink.Unreliable(append(head, l.Body...))
	} else {
		c.uplink.Out[l.Stream].PushParts(head, l.Body)
	}
}

// open delivers a letter, once the render time has reached it and all that it waits for is on screen.
func (c *Client) open(l *message.Received) (done bool, err error) {
	if float64(c.cadence.Tick(l.Frame)) > c.stage.Time || l.Deflated && c.inflated >= maxWorkPerUpdate {
		return false, nil
	}
	if l.Stream == wire.FieldStream {
		return c.stage.ApplyFields(&l.Message)
	}
	t, err := c.schema.typeOf(l)
	if err != nil {
		return false, err
	}
	refs, ready := c.stage.Await(&l.Message)
	if !ready || t.config.Delivery == NewestOnly && !c.replica.Messages.IsNewest(l) {
		return ready, nil
	}
	body, err := t.open(l)
	if err != nil {
		return false, err
	}
	if c.inflated += len(body); t.reply != nil {
		return true, c.answer(t, l, body, refs)
	}
	return true, c.trays[t.index].add(t.body, nil, 0, body, refs)
}
