package afterimage

import (
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/clock"
)

// Predict has the client run step for each entity of a view that it owns, with the input from an outbox, so that they
// respond at once. The server should run the same function. Call it once for each step function, not in every frame:
// they all run, in the order of the calls.
func Predict[T, I any](view *View[T], from *Outbox[I], step func(s *Step, e Entity, value *T, input I)) {
	view.core().StartPredicting()
	(*Client)(view.core().Client()).PredictWorld(func(s *Step) {
		for e, value := range (Scope[T]{view: view}).Simulated() {
			if input := from.core().For(uint64(e)); input != nil {
				step(s, e, value, *(*I)(input))
			}
		}
	}, nil)
}

// Simulate adds the view to what [Client.PredictWorld] moves: the client's own entities and, of a type that is
// PredictedByAll, those of others that choose accepts, from a round trip later. choose may be nil.
func (v *View[T]) Simulate(choose func(Entity, *T) bool) {
	set := v.core().StartPredicting()
	set.Filter = nil
	if choose != nil {
		set.Filter = func(id uint64, value unsafe.Pointer) bool { return choose(Entity(id), (*T)(value)) }
	}
}

// Physics is whatever a step keeps outside its entities, such as a physics engine.
type Physics interface {
	// Save keeps the state as of the end of a tick. The last MaxReplay ticks may be asked for.
	Save(tick int64)
	// Restore goes back to the end of a tick. The entities hold the server's values by then, and the step should
	// begin by giving those to the engine. Early on, it can ask for a tick that was never saved. It is
	// also called after each look at the tick under way, which can be once a frame.
	Restore(tick int64)
}

// PredictWorld has the client run one step over all that [View.Simulate] has chosen, for games in which players
// collide. physics may be nil.
func (c *Client) PredictWorld(step func(*Step), physics Physics) {
	s := &Step{client: c}
	c.core().Predict(func(to clock.Step) { step(s.set(to)) }, physics)
}

// A Misprediction is the first field in which a client's prediction was wrong. The zero value is none.
type Misprediction struct {
	// Field is a path such as "Ship.Guns[1].Ammo", or only the type if the entity was wrongly destroyed or asleep.
	// Predicted and Actual are its values, as text.
	Field, Predicted, Actual string
	Tick                     int64
	// Guessed says that the server had just run a tick without this client's input, or run a press late.
	Guessed bool
}
