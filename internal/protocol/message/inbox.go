package message

import (
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/deflate"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// TypeOf returns the type of a message that came on the stream that its type should.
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

// An Inbox holds the messages of one type that the game can read in this tick or update.
type Inbox[Sender any] struct {
	Items  []Item[Sender]
	echoes []Item[Sender]
}

// An Item is a decoded message.
type Item[Sender any] struct {
	From  Sender
	Value unsafe.Pointer
}

// Add takes a message that has arrived.
func (in *Inbox[Sender]) Add(from Sender, value unsafe.Pointer) {
	in.Items = append(in.Items, Item[Sender]{from, value})
}

// Echo copies a message that this end has sent into the next tick or update, if its type asks for that.
func (in *Inbox[Sender]) Echo(t *registry.Message, value unsafe.Pointer) {
	if t.Described.Echo {
		echo := Item[Sender]{Value: t.New(1)}
		t.Copy(echo.Value, value)
		in.echoes = append(in.echoes, echo)
	}
}

// Advance drops what has been read, and brings in the echoes.
func (in *Inbox[Sender]) Advance() {
	clear(in.Items)
	in.Items, in.echoes = in.echoes, in.Items[:0]
}
