package afterimage

import (
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/clock"
)

// A Step describes the tick that the game's step function is to run, on the server or in a client's prediction.
//
// Its methods are the [Server]'s of the same names, for a step that clients predict too. A client shows the result at
// once, and undoes it if the server disagrees.
type Step struct {
	// Tick counts from 1.
	Tick int64
	// Dt is the length of a tick in seconds, or 0 while the server is paused.
	Dt     float32
	Paused bool
	// Replay is set when a client runs a tick that it has run before, or will run again. Play no sounds then.
	Replay bool

	server *Server
	client *Client
}

func (s *Step) set(to clock.Step) *Step {
	s.Tick, s.Dt, s.Paused, s.Replay = to.Tick, to.Dt, to.Paused, to.Replay
	return s
}

// stepWorld is what both ends let a step do.
type stepWorld interface {
	Destroy(e uint64)
	Teleport(e uint64)
	Sleep(e uint64)
	Attach(child, parent uint64) error
	Detach(child uint64)
	Transform(e uint64) geom.Transform
}

func (s *Step) world() stepWorld {
	if s.client != nil {
		return s.client.core().Scope()
	}
	return s.server.core()
}

// Server returns the server that runs the step, or nil in a prediction.
func (s *Step) Server() *Server { return s.server }

// Destroy ends an entity. If a client was wrong, the entity spawns again in its [View], as the same Entity.
func (s *Step) Destroy(e Entity) { s.world().Destroy(uint64(e)) }

// Teleport has every screen draw the entity's move as one jump.
func (s *Step) Teleport(e Entity) { s.world().Teleport(uint64(e)) }

// Sleep has [Scope.Simulated] skip an entity, until [Scope.Get] wakes it.
func (s *Step) Sleep(e Entity) { s.world().Sleep(uint64(e)) }

// Attach makes child ride on parent, and leaves it where it is in the world.
func (s *Step) Attach(child, parent Entity) error {
	return s.world().Attach(uint64(child), uint64(parent))
}

// Detach takes an entity off its parent, and leaves it where it is in the world.
func (s *Step) Detach(child Entity) { s.world().Detach(uint64(child)) }

// Transform returns an entity's position and orientation in the world, or the origin for one that is gone.
func (s *Step) Transform(e Entity) geom.Transform { return s.world().Transform(uint64(e)) }
