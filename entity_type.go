package afterimage

import (
	"time"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/registry"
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

// Prediction says which clients may predict an entity type. Of the entities that it owns or has chosen with
// [View.Simulate], a client receives floats unrounded and every change at once, whatever the intervals and tolerance.
type Prediction uint8

// The choices.
const (
	NotPredicted Prediction = iota
	PredictedByOwner
	PredictedByAll
)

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
	// Priority weighs this type against others when the budget is short or the server is overloaded. It defaults
	// to 1. From 2 on, an overloaded server keeps the type at its best rate however far away.
	Priority float32
}

// An EntityType is the handle of a declared struct. Make it once, and share it between server and client code.
type EntityType[T any] struct{ of *registry.Entity }

// Entities declares T, a struct, as an entity type. It takes one config at most.
func Entities[T any](s *Schema, config ...EntityConfig) EntityType[T] {
	c := only(config)
	head := schema.Type{
		Name:       c.Name,
		Prediction: choice(c.Prediction, schema.PredictedByNone, schema.PredictedByOwner, schema.PredictedByAll),
		Smoothing:  schema.Smoothing{Mode: schema.SmoothingMode(c.Smoothing), CoastSeconds: c.MaxExtrapolation.Seconds()},
	}
	return EntityType[T]{s.core().AddEntity(bind.ValueTypeFor[T](), head, registry.Settings{
		ViewRadius: c.ViewRadius, AlwaysVisible: c.AlwaysVisible, Private: c.Private,
		Interval: c.Interval, Heartbeat: c.Heartbeat, Priority: c.Priority,
	})}
}

// Table returns the type's entities on a server.
func (t EntityType[T]) Table(s *Server) *Table[T] { return (*Table[T])(s.core().Table(t.of)) }

// View returns the type's entities on a client.
func (t EntityType[T]) View(c *Client) *View[T] { return (*View[T])(c.core().View(t.of)) }
