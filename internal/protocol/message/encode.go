// Package message takes a game's message from a value at one end to a value at the other. Encode packs it once for all
// its recipients, a ReceiveQueue holds it until the receiver may read it, and an Inbox hands it to the game.
//
// A message arrives as it was given, or is refused when it is sent. Start reading at Encode.
package message

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/deflate"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// The errors of sending. See their public names.
var (
	ErrTooLarge  = errors.New("the message is too large")
	ErrQueueFull = errors.New("the queue of messages is full")
)

// DefaultQueuedBytes bounds the messages that wait to be sent on one connection.
const DefaultQueuedBytes = 16 << 20

// An Outgoing message is packed, but its references are not yet in any client's terms. Many queues may share one.
type Outgoing struct {
	wire.Message // without Frame, Refs and Needs
	Stream       int
	// RefIDs are the entities that the body refers to. Caused are those whose new state must be shown with it.
	RefIDs, Caused []uint64
	// Touches, if set, adds its first TouchCount entities to Caused.
	Touches    *Touches
	TouchCount int
	// Order rises with each message that a server sends.
	Order uint64
	// NewestOnly messages replace those of the same type and first reference.
	NewestOnly bool
}

// WireSize bounds the message's bytes, but for the NetIDs of Caused.
func (m *Outgoing) WireSize() int { return len(m.Body) + wire.MaxHeadBytes(len(m.RefIDs)) }

// Size is about what the message adds to a queue.
func (m *Outgoing) Size() int { return m.WireSize() + link.MessageOverhead }

// New returns a message of a type, with no body yet.
func New(t *registry.Message) *Outgoing {
	return &Outgoing{
		Message: wire.Message{Type: wire.FirstMessage + t.Index},
		Stream:  streamOf(t), NewestOnly: t.Described.Delivery == schema.NewestOnly,
	}
}

func streamOf(t *registry.Message) int {
	if t.Described.Delivery != schema.Reliable {
		return wire.Unreliable
	}
	return wire.FirstChannel + t.Described.Channel
}

// Encode packs and compresses a value of b, which is the type's body or its reply.
func Encode(t *registry.Message, b *bind.Binding, value unsafe.Pointer, maxDatagram int) (*Outgoing, error) {
	m, fault := New(t), firstFault{of: b.Type}
	m.Body, m.RefIDs = b.Marshal(nil, nil, value, &fault)
	if fault.err != nil {
		return nil, fault.err
	}
	if size := len(m.Body) + len(m.RefIDs)*wire.MaxNetIDBytes; size > t.Described.MaxBytes {
		return nil, fmt.Errorf("afterimage: %w: this %s takes %d bytes, and its MaxBytes is %d",
			ErrTooLarge, b.Type.Name, size, t.Described.MaxBytes)
	}
	if small, ok := deflate.Compress(m.Body); ok {
		m.Body, m.Deflated = small, true
	}
	if most := maxDatagram - wire.UnreliableMargin; m.Stream == wire.Unreliable && m.WireSize() > most {
		return nil, fmt.Errorf("afterimage: %w: this %s takes %d bytes, and an unreliable message at most %d",
			ErrTooLarge, b.Type.Name, m.WireSize(), most)
	}
	return m, nil
}

// TypeOf returns the type of a message that has arrived. It is an error if it came on another type's stream.
func TypeOf(types *registry.Types, m *Received) (*registry.Message, error) {
	if i := m.Type - wire.FirstMessage; i >= 0 && i < len(types.Messages) && streamOf(types.Messages[i]) == m.Stream {
		return types.Messages[i], nil
	}
	return nil, wire.ErrDamaged
}

// Decode undoes Encode, given the receiver's IDs for the references. It also returns the size of the packed value.
func Decode(t *registry.Message, b *bind.Binding, m *wire.Message, refs []uint64) (value unsafe.Pointer, size int, err error) {
	body := m.Body
	if m.Deflated {
		if body, err = deflate.Decompress(body, t.Described.MaxBytes); err != nil {
			return nil, 0, err
		}
	}
	value = b.New(1)
	return value, len(body), b.Unmarshal(value, body, refs)
}

// firstFault makes an error of a value that would not arrive as it was given.
type firstFault struct {
	of  *schema.Type
	err error
}

func (f *firstFault) Fault(field int, problem string) {
	switch name := f.of.Name + "." + f.of.Fields[field].Name; {
	case f.err != nil:
	case bind.IsTooLong(problem):
		f.err = fmt.Errorf("afterimage: %w: %s is longer than its len tag allows", ErrTooLarge, name)
	default:
		f.err = fmt.Errorf("afterimage: %s is not a value that its tag allows", name)
	}
}
