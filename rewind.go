package afterimage

import (
	"iter"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/rewind"
)

// A Rewind is a moment of the past, for lag compensation, back to [ServerConfig.RewindWindow]. An [Input.Rewind] is
// what its player had on screen, and [Server.Rewind] gives the true history. Use one only on the tick's goroutine.
type Rewind struct {
	server *Server
	view   rewind.View
}

// Rewind returns the world as it truly was at a time, in ticks.
func (s *Server) Rewind(time float64) Rewind { return Rewind{s, rewind.View{Time: time}} }

// Transform returns where an entity was in the world, through its parents of that time. It fails for one that was not
// there then, and in a prediction.
func (r Rewind) Transform(e Entity) (geom.Transform, bool) {
	if r.server == nil {
		return geom.Transform{Rot: geom.Quat{W: 1}}, false
	}
	return r.server.core().RewoundTransform(&r.view, uint64(e))
}

// Rewound returns a copy of an entity as it was, even if it has been destroyed since. Only its local fields are the
// present ones. It fails for an entity that was not there then.
func (t *Table[T]) Rewound(r Rewind, e Entity) (value T, ok bool) {
	return copied[T](t.core().Rewound(&r.view, uint64(e)))
}

// RewoundNear yields the entities that were within a radius, as Rewound gives them.
func (t *Table[T]) RewoundNear(r Rewind, centre geom.Vec3, radius float32) iter.Seq2[Entity, T] {
	return func(yield func(Entity, T) bool) {
		t.core().RewoundNear(&r.view, centre, radius, func(e uint64) bool {
			value, ok := t.Rewound(r, Entity(e))
			return !ok || yield(Entity(e), value)
		})
	}
}

// At is Rewound for the true history at a time, but fails for an entity that is gone now.
func (t *Table[T]) At(time float64, e Entity) (value T, ok bool) {
	if !t.Has(e) {
		return value, false
	}
	return t.Rewound(Rewind{view: rewind.View{Time: time}}, e)
}

// NearAt yields the entities that were within a radius at a time, as At gives them.
func (t *Table[T]) NearAt(time float64, centre geom.Vec3, radius float32) iter.Seq2[Entity, T] {
	return func(yield func(Entity, T) bool) {
		t.core().RewoundNear(&rewind.View{Time: time}, centre, radius, func(e uint64) bool {
			value, ok := t.At(time, Entity(e))
			return !ok || yield(Entity(e), value)
		})
	}
}
