// Package registry holds the types of one game, each bound to the struct that holds its values. It is all that a server
// or a client knows of a game, so neither can tell types that were declared in Go from those described at run time.
//
// A registry is sealed by its first Compile, and is then safe to share. Start reading at Registry.
package registry

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

const (
	// defaultMessageBytes holds a payload of 4 MiB, with its length and some small fields.
	defaultMessageBytes = 4<<20 + 1<<10
	defaultCoastSeconds = 3
)

// A Registry collects declarations. The public Schema is defined over it, so it has no exported field.
type Registry struct {
	types Types
	ref   reflect.Type
	// describers each add one declared struct to the description.
	describers []func() error
	transfers  []string

	once   sync.Once
	sealed bool
	err    error
}

// Types is what a Registry holds. The Bindings and the description are complete once it is compiled.
type Types struct {
	Described schema.Schema
	Entities  []*Entity
	Inputs    []*Declared
	Messages  []*Message
	// InputSettings has an entry for each of Inputs.
	InputSettings []InputSettings
	// FirstSeq is where both ends start to number packets, segments, rounds and presses. Simulations set it near a wrap.
	FirstSeq int64
	// standsFor, if set, has the same types in the same order, and its handles work here too.
	standsFor *Types
}

// Declared is what every type has. Index is its place among the entities, the inputs or the messages.
type Declared struct {
	*bind.Binding
	Of    *Types
	Index int
}

// An Entity is an entity type.
type Entity struct {
	Declared
	Settings
}

// Settings are the part of an entity type that only the server needs. See the public EntityConfig.
type Settings struct {
	ViewRadius, Priority   float32
	AlwaysVisible, Private bool
	Interval, Heartbeat    time.Duration
}

// InputSettings are the part of an input type that only the server needs. See the public InputConfig.
type InputSettings struct {
	RepeatFor, MaxPressAge time.Duration
}

// A Message is a message type or, if it has a Reply, a request type.
type Message struct {
	Declared
	Reply     *bind.Binding
	Described *schema.Message
}

// New returns an empty Registry. ref is the Go type of an entity reference.
func New(name string, tickRate int, ref reflect.Type) *Registry {
	return &Registry{types: Types{Described: schema.Schema{Name: name, TickRate: tickRate}}, ref: ref}
}

// Types returns what has been declared so far.
func (r *Registry) Types() *Types { return &r.types }

// Compile describes, validates and binds every type, once.
func (r *Registry) Compile() (*Types, error) {
	r.once.Do(func() {
		r.sealed = true
		if err := r.compile(); err != nil {
			r.err = fmt.Errorf("afterimage: schema %.60q: %w", r.types.Described.Name, err)
		}
	})
	return &r.types, r.err
}

func (r *Registry) compile() error {
	described := &r.types.Described
	errs := []error{schema.Validate(&schema.Schema{TickRate: described.TickRate})}
	for _, describe := range r.describers {
		errs = append(errs, describe())
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	bound := func(b *bind.Binding) int {
		*b = *bind.Bind(b.Type, b.ValueType, described.Tables)
		return b.MaxBytes() + b.MaxRefs()*schema.RefBytes
	}
	for _, t := range r.types.Entities {
		bound(t.Binding)
		t.Type.Smoothing.CoastSeconds = cmp.Or(t.Type.Smoothing.CoastSeconds, defaultCoastSeconds)
	}
	for _, t := range r.types.Inputs {
		bound(t.Binding)
	}
	for i, t := range r.types.Messages {
		largest := bound(t.Binding)
		if t.Reply != nil {
			largest = max(largest, bound(t.Reply))
		}
		t.Described = &described.Messages[i]
		t.Described.MaxBytes = min(largest, cmp.Or(t.Described.MaxBytes, defaultMessageBytes))
	}
	return schema.Validate(described)
}
