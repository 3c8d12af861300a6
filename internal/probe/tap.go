package probe

import (
	"reflect"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// A Moment is a point in a server's tick.
type Moment uint8

// The moments, in order.
const (
	TickBegan Moment = iota
	// Stepped follows the game's step, while Joined and Left still hold. The last step of Close has this one alone.
	Stepped
	// Captured comes in ticks that send state, before the world is swept.
	Captured
	TickEnded
)

// A Tap watches a server, on the tick's goroutine.
type Tap struct {
	At func(Moment)
	// Sent, if set, hears of each message that the game sends. only is its one *afterimage.Peer, or a nil one.
	Sent func(message int, value unsafe.Pointer, only any)
}

// Types is what a schema declares.
type Types struct {
	Described          *schema.Schema
	Entities, Messages []Type
}

// A Type is one declared struct.
type Type struct {
	Go reflect.Type
	*bind.Binding
}

var (
	// Attach starts a Tap within the next tick, after its TickBegan. Any goroutine may call it, and detach.
	Attach func(server any, tap *Tap) (detach func())
	// TypesOf takes an *afterimage.Server.
	TypesOf func(server any) Types
	// Broadcast sends a message to every peer of a server.
	Broadcast func(server any, message int, value unsafe.Pointer) error
	// Show is the drawing half of a client's Update, at a time of the caller's choice.
	Show func(client any, time float64) error
)
