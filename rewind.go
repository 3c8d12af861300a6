package afterimage

import (
	"iter"
	"unsafe"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/world"
)

// At returns a copy of an entity as a client drew it at a time, usually an [Input.ViewTime], for lag compensation.
// Its public numbers, angles and rotations are those of that time, and its other fields the present ones. The time is
// held within [ServerConfig.RewindWindow]. At fails for an entity that was not there then, or is gone now.
func (t *Table[T]) At(time float64, e Entity) (value T, ok bool) {
	found := t.server.world.Find(uint64(e))
	if found == nil || found.Kind != t.kind {
		return value, false
	}
	t.past = *valueOf[T](found)
	if !t.server.past.Write(found, time, unsafe.Pointer(&t.past)) {
		return value, false
	}
	return t.past, true
}

// NearAt yields the entities that were within a radius at a time, as At gives them.
func (t *Table[T]) NearAt(time float64, centre geom.Vec3, radius float32) iter.Seq2[Entity, T] {
	return func(yield func(Entity, T) bool) {
		region := interest.Region{Centre: t.server.flatten(centre), Radius: radius}
		t.server.past.Search(t.kind, time, region, func(e *world.Entity) bool {
			value, ok := t.At(time, Entity(e.ID))
			return !ok || yield(Entity(e.ID), value)
		})
	}
}
