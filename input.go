package afterimage

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/server/input"
)

// InputConfig tunes one input type. The zero value works.
type InputConfig struct {
	// Name is as in [EntityConfig].
	Name string
}

// An InputType is the handle of a struct that clients send once a tick.
type InputType[T any] struct{ *inputType }

type inputType struct {
	schema  *Schema
	index   int
	goType  reflect.Type
	config  InputConfig
	binding *bind.Binding

	newValue  func() unsafe.Pointer
	newOutbox func(*Client, *inputType) anyOutbox
}

// Inputs declares T as an input type. It takes the same tags as an entity. A bool tagged `net:"press"` is an event,
// such as a shot: it runs on the server exactly once, even if it is late. It takes one config at most.
func Inputs[T any](s *Schema, config ...InputConfig) InputType[T] {
	s.mustBeOpen()
	t := &inputType{
		schema: s, index: len(s.inputs), goType: reflect.TypeFor[T](), config: only(config),
		newValue: func() unsafe.Pointer { return unsafe.Pointer(new(T)) }, newOutbox: newOutbox[T],
	}
	s.inputs = append(s.inputs, t)
	return InputType[T]{t}
}

func (t *inputType) compile(s *Schema) (err error) {
	if t.binding, err = s.bind(t.goType, bind.Options{Name: t.config.Name, Use: bind.ForInput}); err != nil {
		return err
	}
	if t.binding.MaxBytes() > uplink.MaxInputBytes || t.binding.MaxRefs() > uplink.MaxInputRefs {
		return fmt.Errorf("the input %v can take over %d bytes or %d references; lower a len, or make it a message",
			t.goType, uplink.MaxInputBytes, uplink.MaxInputRefs)
	}
	s.described.Inputs = append(s.described.Inputs, t.binding.Type)
	return nil
}

// An Input is what one peer gave for one tick.
type Input[T any] struct {
	Value T
	// Guessed is set if the peer's input has not arrived. Value then repeats the last, with no presses, or is zero
	// until the client's first [Outbox.Set].
	Guessed bool
	// ViewTime is the server time that the player had on screen, in ticks. Pass it to [Table.At] and [Table.NearAt].
	ViewTime float64
}

// An Inbox gives the inputs of the tick being run.
type Inbox[T any] struct {
	of   *inputType
	step *Step
}

// Inbox returns a server's inputs of this type.
func (t InputType[T]) Inbox(s *Server) Inbox[T] { return t.In(&s.step) }

// In returns the inputs of a step, on the server or in a prediction. A client knows only its own.
func (t InputType[T]) In(step *Step) Inbox[T] {
	t.schema.mustBe(step.schema())
	return Inbox[T]{t.inputType, step}
}

// From returns a peer's input.
func (in Inbox[T]) From(p *Peer) Input[T] {
	if p == nil || p.inputs == nil || p.inputs[in.of.index].source == input.Nothing {
		return Input[T]{Guessed: true, ViewTime: float64(in.step.Tick)}
	}
	taken := &p.inputs[in.of.index]
	return Input[T]{*(*T)(taken.value), taken.source == input.Guessed, taken.view}
}

// For returns the input of an entity's owner.
func (in Inbox[T]) For(e Entity) Input[T] {
	c := in.step.client
	if c == nil {
		return in.From(in.step.server.Owner(e))
	}
	if !c.owns(e) {
		return Input[T]{Guessed: true, ViewTime: c.RenderTime()}
	}
	return Input[T]{Value: c.outboxes[in.of.index].(*Outbox[T]).at(in.step.Tick), ViewTime: c.RenderTime()}
}
