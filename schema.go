package afterimage

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/afterimage/afterimage/internal/bind"
	"github.com/afterimage/afterimage/internal/playback"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/world"
)

const maxTickRate = 128

// Entity names an entity. It is never reused, and the zero Entity names none. A server and each client have their own
// names; a field of this type is translated, and reads as zero on a client that does not see its target.
type Entity uint64

// A Schema lists a game's types. Server and client must declare the same ones in the same order, before either is
// made. A mistake in a declaration is reported by [NewServer] and [NewClient].
type Schema struct {
	described schema.Schema
	entities  []*entityType

	compiled sync.Once
	sealed   bool
	err      error
}

// NewSchema starts the schema of a game that runs at 1 to 128 ticks a second.
func NewSchema(name string, tickRate int) *Schema {
	return &Schema{described: schema.Schema{Name: name, TickRate: tickRate}}
}

// Strings declares a table of strings. A field tagged `net:"table=NAME"` travels as an index into it.
// It returns the schema, so that calls chain.
func (s *Schema) Strings(name string, entries ...string) *Schema {
	s.mustBeOpen()
	s.described.Tables = append(s.described.Tables, schema.Table{Name: name, Entries: slices.Clone(entries)})
	return s
}

func (s *Schema) mustBeOpen() {
	if s.sealed {
		panic("afterimage: declare all of a schema before making a server or client from it")
	}
}

// compile reads the tags of every type, once.
func (s *Schema) compile() error {
	s.compiled.Do(func() {
		s.sealed = true
		var errs []error
		if rate := s.described.TickRate; rate < 1 || rate > maxTickRate {
			errs = append(errs, fmt.Errorf("the tick rate is %d; choose one from 1 to %d", rate, maxTickRate))
		}
		for _, t := range s.entities {
			errs = append(errs, t.compile(s))
		}
		if err := errors.Join(errs...); err != nil {
			s.err = fmt.Errorf("afterimage: schema %q: %w", s.described.Name, err)
		}
	})
	return s.err
}

func (s *Schema) bind(t reflect.Type, exactForOwner bool) (*bind.Binding, error) {
	options := bind.Options{Ref: reflect.TypeFor[Entity](), Tables: s.described.Tables, ExactForOwner: exactForOwner}
	return bind.Compile(t, options)
}

// Smoothing says how a client fills the time between an entity's updates.
type Smoothing uint8

const (
	// Extrapolate blends between updates and, when the next is not there yet, keeps positions and rotations moving.
	Extrapolate = Smoothing(schema.Extrapolate)
	// Interpolate blends between updates, and waits at the newest. It never shows a place that was not reached.
	Interpolate = Smoothing(schema.Interpolate)
	// Snap shows each update as it is.
	Snap = Smoothing(schema.Snap)
)

// EntityConfig tunes one entity type. The zero value works.
type EntityConfig struct {
	// Smoothing defaults to Extrapolate.
	Smoothing Smoothing
	// MaxExtrapolation is how long an entity may keep moving with no news. It defaults to 3 s. A velocity that was
	// derived from two updates is also trusted for no more than eight times the gap between them.
	MaxExtrapolation time.Duration

	// ViewRadius, if set, replaces each peer's radius for this type.
	ViewRadius float32
	// AlwaysVisible entities are seen from any distance, as are those with no position.
	AlwaysVisible bool
	// Private entities are seen only by their owner, and by peers to which they are shown.
	Private bool

	// Interval is the least time between updates. It defaults to none.
	Interval time.Duration
	// Heartbeat, if set, sends the full state this often, changed or not.
	Heartbeat time.Duration
	// Priority weighs this type against others when the budget is short. It defaults to 1.
	Priority float32
}

func (c *EntityConfig) check() error {
	switch {
	case c.Smoothing > Snap:
		return errors.New("the Smoothing must be Extrapolate, Interpolate or Snap")
	case c.MaxExtrapolation < 0 || c.Interval < 0 || c.Heartbeat < 0:
		return errors.New("a duration is negative")
	case !isAmount(c.ViewRadius) || !isAmount(c.Priority):
		return errors.New("the ViewRadius and Priority must be finite and not negative")
	}
	return nil
}

// isAmount is false for what is negative, huge or not a number.
func isAmount[F float32 | float64](v F) bool { return v >= 0 && v < world.Everywhere }

// An EntityType is the handle of a declared struct. Make it once, and share it between server and client code.
type EntityType[T any] struct{ *entityType }

type entityType struct {
	schema  *Schema
	index   int
	goType  reflect.Type
	config  EntityConfig
	binding *bind.Binding

	newTable func(*Server, *world.Kind) any
	newView  func(*Client, *playback.Cast) playback.Values
}

// Entities declares T, a struct, as an entity type. It takes one config at most.
func Entities[T any](s *Schema, config ...EntityConfig) EntityType[T] {
	s.mustBeOpen()
	t := &entityType{
		schema: s, index: len(s.entities), goType: reflect.TypeFor[T](), config: only(config),
		newTable: newTable[T], newView: newView[T],
	}
	s.entities = append(s.entities, t)
	return EntityType[T]{t}
}

func only[C any](configs []C) (config C) {
	if len(configs) > 1 {
		panic("afterimage: a declaration takes one config at most")
	} else if len(configs) == 1 {
		config = configs[0]
	}
	return config
}

func (t *entityType) compile(s *Schema) (err error) {
	if err := t.config.check(); err != nil {
		return fmt.Errorf("the config of %v: %w", t.goType, err)
	}
	if t.binding, err = s.bind(t.goType, false); err != nil {
		return err
	}
	t.binding.Type.Smoothing = schema.Smoothing{
		Mode:         schema.SmoothingMode(t.config.Smoothing),
		CoastSeconds: cmp.Or(t.config.MaxExtrapolation, 3*time.Second).Seconds(),
	}
	s.described.Entities = append(s.described.Entities, t.binding.Type)
	return nil
}

// Table returns the type's entities on a server.
func (t EntityType[T]) Table(s *Server) *Table[T] {
	t.schema.mustBe(s.schema)
	return s.tables[t.index].(*Table[T])
}

// View returns the type's entities on a client.
func (t EntityType[T]) View(c *Client) *View[T] {
	t.schema.mustBe(c.schema)
	return c.casts[t.index].Values.(viewValues[T]).View
}

func (s *Schema) mustBe(other *Schema) {
	if s != other {
		panic(fmt.Sprintf("afterimage: this type was declared in schema %q, not in the one in use", s.described.Name))
	}
}
