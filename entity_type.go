package afterimage

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/server/world"
)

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

// Prediction says which clients may predict an entity type. They receive its floats unrounded, and every change at
// once, whatever the intervals and tolerance.
type Prediction uint8

// The choices.
const (
	NotPredicted Prediction = iota
	PredictedByOwner
	PredictedByAll
)

var predictions = [...]schema.Prediction{schema.PredictedByNone, schema.PredictedByOwner, schema.PredictedByAll}

// EntityConfig tunes one entity type. The zero value works.
type EntityConfig struct {
	// Name is the type's in TypeScript, recordings and checkpoints. It defaults to the struct's, and must be unique.
	Name string

	// Smoothing defaults to Extrapolate.
	Smoothing Smoothing
	// MaxExtrapolation is how long an entity may keep moving with no news. It defaults to 3 s. A velocity that was
	// derived from two updates is also trusted for no more than eight times the gap between them.
	MaxExtrapolation time.Duration

	// Prediction defaults to NotPredicted.
	Prediction Prediction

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
	case c.Prediction > PredictedByAll:
		return errors.New("the Prediction must be NotPredicted, PredictedByOwner or PredictedByAll")
	case c.MaxExtrapolation < 0 || c.Interval < 0 || c.Heartbeat < 0:
		return errors.New("a duration is negative")
	case isUnitless(c.MaxExtrapolation) || isUnitless(c.Interval) || isUnitless(c.Heartbeat):
		return errors.New("a duration is under a microsecond; multiply it by a unit, such as time.Millisecond")
	case !isAmount(c.ViewRadius) || !isAmount(c.Priority):
		return errors.New("the ViewRadius and Priority must be finite and not negative")
	}
	return nil
}

func isUnitless(d time.Duration) bool { return d > 0 && d < time.Microsecond }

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
	newView  func(*Client, *entityType, *interpolate.TypeView) interpolate.Values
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
	options := bind.Options{Name: t.config.Name, Prediction: predictions[t.config.Prediction]}
	if t.binding, err = s.bind(t.goType, options); err != nil {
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
	t.schema.mustServe(s)
	return s.tables[t.index].(*Table[T])
}

// View returns the type's entities on a client.
func (t EntityType[T]) View(c *Client) *View[T] {
	t.schema.mustBe(c.schema)
	return c.casts[t.index].Values.(viewValues[T]).View
}
