package bench

import (
	"iter"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/files/trace"
)

// A scheme is a way to replicate a scene: a server, and the clients that go with it.
type scheme interface {
	Greet(hello []byte) (welcome []byte, err error)
	// Accept takes the client's number as its data.
	Accept(conn afterimage.Conn, data any)
	// Tick is all the server's work. It calls step once, which calls play.
	Tick(now time.Time, step func(*afterimage.Step))
	// play is the game's part of a tick: it hands the scene's present to the server.
	play()
	// survey follows every tick, and is not timed.
	survey() (census, error)

	// newViewer connects a client that decodes and draws.
	newViewer(client int, open opener) (viewer, error)
	// newIdler connects a client that does only what the server needs of it.
	newIdler(open opener) (updater, error)
	// dropViewers forgets the viewers, so that the server can be weighed alone.
	dropViewers()
}

type opener func(hello []byte) (conn afterimage.Conn, welcome []byte, err error)

type census struct {
	inView      int64 // over all clients
	longestWait int   // ticks
	faults      int64
}

type updater interface{ Update(now time.Time) error }

type viewer interface {
	updater
	// RenderTime is in ticks, and below 1 while nothing is shown.
	RenderTime() float64
	Loaded() bool
	// drawn yields the scene's entities as they are on screen.
	drawn() iter.Seq2[int, trace.Pose]
	// fieldBits returns what each field has cost so far, if the scheme can tell.
	fieldBits() (names []string, bits []float64)
	quiet() bool
	// verdict counts the samples that were checked and those that were wrong. With settled, it adds wrong entities.
	verdict(settled bool) (checked, mismatches int64, first error)
}
