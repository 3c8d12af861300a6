package bench

import (
	"iter"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/files/trace"
	"github.com/afterimage/afterimage/internal/schema"
)

// A scheme is a way to replicate a scene: a server, and the clients that go with it.
type scheme interface {
	Greet(hello []byte) (welcome []byte, err error)
	// Accept takes the client's number as its data.
	Accept(conn afterimage.Conn, data any)
	// Tick is all the server's work. It calls step once, which calls updateWorld.
	Tick(now time.Time, step func(*afterimage.Step))
	// updateWorld is the game's part of a tick: it hands the scene's present to the server.
	updateWorld()
	// afterTick follows every tick, and is not timed.
	afterTick() (tickStats, error)

	// newViewer connects a client that decodes and draws.
	newViewer(client int, open opener) (viewer, error)
	// newHeadless connects a client that does only what the server needs of it.
	newHeadless(number int, open opener) (updateFunc, error)
	// dropViewers forgets the viewers, so that the server's heap can be measured alone.
	dropViewers()
}

type opener func(hello []byte) (conn afterimage.Conn, welcome []byte, err error)

type tickStats struct {
	inView      int64 // over all clients
	longestWait int   // ticks
	faults      int64
}

type updateFunc func(now time.Time) error

type viewer interface {
	Update(now time.Time) error
	// RenderTime is in ticks, and below 1 while nothing is shown.
	RenderTime() float64
	Loaded() bool
	// drawn yields the scene's entities as they are on screen.
	drawn() iter.Seq2[int, trace.Pose]
	// fieldBits returns what each field has cost so far, if the scheme can tell.
	fieldBits() ([]schema.Field, []float64)
	// quiet reports whether the client has nothing more to wait for.
	quiet() bool
	// checks counts the samples that were checked. Mismatches are wrong samples, and entities that ended up wrong.
	checks() (checked, mismatches int64, first error)
}
