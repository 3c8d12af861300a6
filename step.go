package afterimage

import (
	"iter"
	"unsafe"

	"github.com/afterimage/afterimage/internal/client/predict"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A Step describes the tick that the game's step function is to run, on the server or in a client's prediction.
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

func (s *Step) begin(tick int64, tickRate int, paused bool) {
	if s.Tick, s.Dt, s.Paused = tick, 1/float32(tickRate), paused; paused {
		s.Dt = 0
	}
}

// Server returns the server that runs the step, or nil in a prediction.
func (s *Step) Server() *Server { return s.server }

func (s *Step) schema() *Schema {
	if s.client != nil {
		return s.client.schema
	}
	return s.server.schema
}

// A Scope is a step's access to the entities of one type. It lets the same code run on the server and on a client.
type Scope[T any] struct {
	table *Table[T]
	view  *View[T]
}

// In returns the type's entities as a step sees them.
func (t EntityType[T]) In(step *Step) Scope[T] {
	if step.client != nil {
		return Scope[T]{view: t.View(step.client)}
	}
	return Scope[T]{table: t.Table(step.server)}
}

// Simulated yields the entities that the step is to move: on the server all that are awake, and on a client those
// that it predicts.
func (s Scope[T]) Simulated() iter.Seq2[Entity, *T] {
	return func(yield func(Entity, *T) bool) {
		if s.table != nil {
			s.table.All()(yield)
		} else if troupe := s.view.troupe(); troupe != nil {
			for _, m := range troupe.Members {
				if m.Active() && !yield(Entity(m.ID), (*T)(m.Sim)) {
					return
				}
			}
		}
	}
}

// All yields every entity, for reading, and wakes none. A client has those in view: as predicted if it predicts
// them, and otherwise as drawn.
func (s Scope[T]) All() iter.Seq2[Entity, *T] {
	return func(yield func(Entity, *T) bool) {
		if s.table != nil {
			for _, e := range s.table.kind.All {
				if !yield(Entity(e.ID), valueOf[T](e)) {
					return
				}
			}
			return
		}
		for e := range s.view.All() {
			if value, ok := s.Get(e); ok && !yield(e, value) {
				return
			}
		}
	}
}

// Get returns one entity, as All would. On the server it may be changed, unless it is [Server.Mirrored].
func (s Scope[T]) Get(e Entity) (*T, bool) {
	if s.table != nil && s.table.server.Mirrored(e) {
		value, ok := s.table.Peek(e)
		return &value, ok
	} else if s.table != nil {
		return s.table.Get(e)
	}
	if a, troupe := s.view.find(e), s.view.troupe(); a != nil && a.Driven() && troupe != nil {
		if m := troupe.Find(a); m != nil && m.Active() {
			return (*T)(m.Sim), true
		} else if m != nil {
			return nil, false
		}
	}
	return s.view.Get(e)
}

// Spawn adds an entity for the owner of another, as a gun does a rocket. If that owner predicts the type, it shows
// the entity at once; this then merges with the server's, or vanishes if the server spawned none. Spawn returns zero
// when a client leaves it to the server.
func (s Scope[T]) Spawn(by Entity, value T) Entity {
	if s.table != nil {
		return s.table.spawnBy(by, value)
	}
	c, troupe := s.view.client, s.view.troupe()
	if troupe == nil || !c.owns(by) {
		return 0
	}
	m, isNew := c.predictor.Spawn(troupe)
	if m == nil {
		return 0
	}
	if *(*T)(m.Sim) = value; isNew {
		*(*T)(m.Value) = value
	}
	return Entity(m.ID)
}

func (t *Table[T]) spawnBy(by Entity, value T) Entity {
	p := t.server.Owner(by)
	e := t.SpawnFor(p, value)
	if p != nil {
		for len(p.spawned) <= t.kind.Index {
			p.spawned = append(p.spawned, 0)
		}
		n := p.spawned[t.kind.Index]
		p.spawned[t.kind.Index]++
		t.server.find(e).Origin = world.Origin{By: p.sender.ID, Key: wire.OriginKey(p.inputTick, n)}
	}
	return e
}

func (v *View[T]) troupe() *predict.TypeSet { return v.client.predictor.Sets[v.of.index] }

// predicted starts the prediction of the type.
func (v *View[T]) predicted() *predict.TypeSet {
	if v.of.config.Prediction == NotPredicted {
		panic("afterimage: to predict " + v.of.goType.String() + ", set Prediction in its EntityConfig")
	}
	if v.troupe() == nil {
		v.client.predictor.Sets[v.of.index] = &predict.TypeSet{View: v.cast, Type: v.client.replica.Types[v.of.index]}
	}
	return v.troupe()
}

// Predict has the client run step for each entity of a view that it owns, with the input from an outbox, so that they
// respond at once. The server should run the same function. Call it once for each step function, not in every frame:
// they all run, in the order of the calls.
func Predict[T, I any](view *View[T], from *Outbox[I], step func(s *Step, e Entity, value *T, input I)) {
	c := view.client
	view.predicted()
	c.systems = append(c.systems, func(s *Step) {
		for e, value := range (Scope[T]{view: view}).Simulated() {
			if c.owns(e) {
				step(s, e, value, from.at(s.Tick))
			}
		}
	})
}

// Simulate adds the view to what [Client.PredictWorld] moves: the client's own entities and, of a type that is
// PredictedByAll, those of others that choose accepts. choose may be nil.
func (v *View[T]) Simulate(choose func(Entity, *T) bool) {
	troupe := v.predicted()
	if troupe.Filter = nil; choose != nil {
		troupe.Filter = func(id uint64, value unsafe.Pointer) bool { return choose(Entity(id), (*T)(value)) }
	}
}

// Physics is whatever a step keeps outside its entities, such as a physics engine.
type Physics interface {
	// Save keeps the state as of the end of a tick. The last MaxReplay ticks may be asked for.
	Save(tick int64)
	// Restore goes back to the end of a tick. The entities hold the server's values by then, and the step should
	// begin by giving those to the engine. Early on, it can ask for a tick that was never saved.
	Restore(tick int64)
}

// PredictWorld has the client run one step over all that [View.Simulate] has chosen, for games in which players
// collide. physics may be nil.
func (c *Client) PredictWorld(step func(*Step), physics Physics) {
	if c.systems = append(c.systems, step); physics != nil {
		c.physics = append(c.physics, physics)
	}
}
