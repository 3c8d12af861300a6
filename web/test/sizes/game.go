// Command sizes is a game in which everything is as large as it may be, for the browser tests. Built for js/wasm it is
// a client, and otherwise the server. page.mjs plays it with both the TypeScript client and the Go one.
package main

import (
	"fmt"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

const crowd = 2000

// A Dot is one of the crowd, which never rests.
type Dot struct {
	Pos geom.Vec2 `net:"position,step=0.01"`
}

// A Slate is delegated to its player.
type Slate struct {
	Data []byte `net:"len=930"`
}

// A Receipt shows a player what the server has of its input and its Slate.
type Receipt struct {
	Keys  []byte `net:"len=120"`
	Slate []byte `net:"len=930"`
}

// Keys is a player's input.
type Keys struct {
	Data []byte `net:"len=120"`
}

// A Parcel is a reliable message, which the server sends back.
type Parcel struct {
	Data []byte `net:"len=100000"`
}

// A Note is an unreliable one.
type Note struct {
	Data []byte `net:"len=918"`
}

var (
	game     = afterimage.NewSchema("sizes", 20).Strings("words", words()...)
	dots     = afterimage.Entities[Dot](game)
	slates   = afterimage.Entities[Slate](game)
	receipts = afterimage.Entities[Receipt](game)
	keys     = afterimage.Inputs[Keys](game)
	parcels  = afterimage.Messages[Parcel](game, afterimage.MessageConfig{Sender: afterimage.FromAnyone})
	notes    = afterimage.Messages[Note](game, afterimage.MessageConfig{
		Sender: afterimage.FromAnyone, Delivery: afterimage.Unreliable,
	})
)

// words make the schema large.
func words() (list []string) {
	for i := range 5000 {
		list = append(list, fmt.Sprint("word number ", i))
	}
	return list
}
