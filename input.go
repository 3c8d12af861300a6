package afterimage

import (
	"iter"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/internal/client"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// InputConfig tunes one input type. The zero value works.
type InputConfig struct {
	// Name is as in [EntityConfig].
	Name string
	// RepeatFor is how long a silent player's last input repeats before it goes to zero. It defaults to 250 ms, or two
	// ticks if that is longer. A client that sends only a few packets a second is given time for two more.
	RepeatFor time.Duration
	// MaxPressAge, if set, drops a press whose [Input.Age] is greater. Its tick gets the player's present input instead.
	MaxPressAge time.Duration
}

// An InputType is the handle of a struct that clients send once a tick.
type InputType[T any] struct{ of *registry.Declared }

// Inputs declares T as an input type. It takes the same tags as an entity. A bool tagged `net:"press"` is an event,
// such as a shot: it runs on the server exactly once, even if it is late. When a player falls silent its input goes to
// zero, except for angles, quaternions, enums, references and fields tagged `net:"keep"`. It takes one config at most.
func Inputs[T any](s *Schema, config ...InputConfig) InputType[T] {
	c := only(config)
	t := s.core().AddInput(bind.ValueTypeFor[T](), c.Name)
	s.core().ConfigureInput(t, registry.InputSettings{RepeatFor: c.RepeatFor, MaxPressAge: c.MaxPressAge})
	return InputType[T]{t}
}

// An Outbox sends a client's inputs of one type.
type Outbox[T any] client.Outbox

func (o *Outbox[T]) core() *client.Outbox { return (*client.Outbox)(o) }

// Outbox returns where a client gives its inputs of this type.
func (t InputType[T]) Outbox(c *Client) *Outbox[T] { return (*Outbox[T])(c.core().Outbox(t.of)) }

// Set gives the player's input as it is now. It holds until the next call; a press counts for one tick. Call it
// before [Client.Update], so that it goes with the picture that the player saw.
func (o *Outbox[T]) Set(value T) { o.core().Set(func(place unsafe.Pointer) { *(*T)(place) = value }) }

// An Input is what one peer gave for one tick.
type Input[T any] struct {
	Value T
	// Guessed is set if the peer's input has not arrived. Value then repeats the last, with no presses, and goes to
	// zero after [InputConfig.RepeatFor]. It is also zero until the client's first [Outbox.Set].
	Guessed bool
	// ViewTime is the server time that the player had on screen, in ticks.
	ViewTime float64
	// Rewind is that screen: others as they were drawn with the packets that had arrived, and what the client predicts
	// where it was drawn, between ticks. Judge a shot by it, with [Table.RewoundNear] and [Rewind.Transform].
	Rewind Rewind
	// Age is how late Value runs, in whole ticks of game time: 0 for an input on time, and in a prediction. For a press it
	// includes any wait on the client, and for a guess it counts from the last input. A client can claim any age, so use
	// it to refuse an action, never to backdate one.
	Age time.Duration
}

// An Inbox gives the inputs of the tick being run.
type Inbox[T any] struct {
	of     *registry.Declared
	server *Server
	client *client.Client // in a prediction
}

// Inbox returns a server's inputs of this type.
func (t InputType[T]) Inbox(s *Server) Inbox[T] {
	t.of.MustBeIn(s.core().Types())
	return Inbox[T]{of: t.of, server: s}
}

// In returns the inputs of a step, on the server or in a prediction. A client knows only its own.
func (t InputType[T]) In(step *Step) Inbox[T] {
	if step.client != nil {
		return Inbox[T]{of: t.of, client: step.client.core()}
	}
	return t.Inbox(step.server)
}

// From returns a peer's input, or in a prediction the zero input.
func (in Inbox[T]) From(p *Peer) Input[T] {
	if in.client != nil {
		return Input[T]{Guessed: true, ViewTime: float64(in.client.StepTick())}
	}
	taken := in.server.core().Input(in.of, p.core())
	value, _ := copied[T](taken.Value)
	return Input[T]{Value: value, Guessed: taken.Guessed, ViewTime: taken.View.Time, Rewind: Rewind{in.server, taken.View}, Age: taken.Age}
}

// All yields every peer's input, for a step that needs no entity of the player's. In a prediction it yields the
// client's own, with a nil Peer.
func (in Inbox[T]) All() iter.Seq2[*Peer, Input[T]] {
	return func(yield func(*Peer, Input[T]) bool) {
		if in.client != nil {
			value, _ := copied[T](in.client.Outbox(in.of).InStep())
			yield(nil, Input[T]{Value: value, ViewTime: in.client.RenderTime()})
			return
		}
		for p := range in.server.Peers() {
			if !yield(p, in.From(p)) {
				return
			}
		}
	}
}

// For returns the input of an entity's owner.
func (in Inbox[T]) For(e Entity) Input[T] {
	if in.client == nil {
		return in.From(in.server.Owner(e))
	}
	value, owned := copied[T](in.client.Outbox(in.of).For(uint64(e)))
	return Input[T]{Value: value, Guessed: !owned, ViewTime: in.client.RenderTime()}
}
