package message

import (
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema/registry"
)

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
