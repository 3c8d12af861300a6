package main

// #include "bridge.h"
import "C"

import (
	"iter"
	"unsafe"

	core "github.com/afterimage/afterimage/internal/client"
	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/schema"
)

//export afterimage_client_read
func afterimage_client_read(
	handle C.afterimage_client, index C.afterimage_type, selection C.uint32_t, size C.size_t, out *C.afterimage_entities,
) C.afterimage_status {
	return useClient(handle, func(c *client) { resultAt(out, "entities").set(c.read(c.entityType(index, size), selection)) })
}

func (c *client) read(t *recordType, selection C.uint32_t) C.afterimage_entities {
	view := c.core.View(t.entity)
	switch drawn := view.Drawn(); selection {
	case C.AFTERIMAGE_ALL:
		if c.stepping {
			return c.collect(t, view.AllInStep)
		}
		return c.list(t, drawn.All)
	case C.AFTERIMAGE_SPAWNED:
		return c.list(t, drawn.Spawned)
	case C.AFTERIMAGE_MOVED:
		return c.list(t, drawn.Moved)
	case C.AFTERIMAGE_MOVED_WITHOUT_SPANS:
		b := newBatch(t, &c.memory, len(drawn.Moved))
		b.fields = t.WithoutSpans()
		return b.addAll(drawn.Moved)
	case C.AFTERIMAGE_CHANGED:
		return c.changes(t, drawn.Changes)
	case C.AFTERIMAGE_DESPAWNED:
		return c.despawns(t, drawn.Despawned)
	case C.AFTERIMAGE_OWNED:
		return c.owned(t, drawn.All)
	case C.AFTERIMAGE_DELEGATED:
		return c.collect(t, view.Delegated)
	case C.AFTERIMAGE_SIMULATED:
		c.mustStep()
		return c.collect(t, view.Simulated)
	}
	fail(C.AFTERIMAGE_INVALID, "%d is not a selection", selection)
	return C.afterimage_entities{}
}

func (c *client) list(t *recordType, entities []*interpolate.RenderedEntity) C.afterimage_entities {
	b := newBatch(t, &c.memory, len(entities))
	return b.addAll(entities)
}

func (c *client) collect(t *recordType, entities iter.Seq2[uint64, unsafe.Pointer]) C.afterimage_entities {
	count := 0
	for range entities {
		count++
	}
	b := newBatch(t, &c.memory, count)
	for id, value := range entities {
		b.add(id, value)
	}
	return b.entities()
}

func (c *client) owned(t *recordType, all []*interpolate.RenderedEntity) C.afterimage_entities {
	owned := make([]*interpolate.RenderedEntity, 0, 16)
	for _, e := range all {
		if e.Shown.Viewer == schema.Owner {
			owned = append(owned, e)
		}
	}
	return c.list(t, owned)
}

func (c *client) changes(t *recordType, changes []interpolate.Change) C.afterimage_entities {
	before, after := newBatch(t, &c.memory, len(changes)), newBatch(t, &c.memory, len(changes))
	for _, change := range changes {
		before.add(change.ID, change.Old)
		after.add(change.ID, change.New)
	}
	entities := after.entities()
	entities.before = before.records
	return entities
}

func (c *client) despawns(t *recordType, gone []*interpolate.RenderedEntity) C.afterimage_entities {
	entities, destroyed := c.list(t, gone), allocate[C.bool](&c.memory, len(gone))
	for i, e := range gone {
		destroyed[i] = C.bool(e.Destroyed || e.Hidden())
	}
	entities.destroyed = unsafe.SliceData(destroyed)
	return entities
}

// reader returns what gives an entity's value for reading, after checking that it has one for each of some.
func (c *client) reader(t *recordType, ids ...uint64) func(uint64) unsafe.Pointer {
	view := c.core.View(t.entity)
	get := view.Get
	if c.stepping {
		get = view.PeekInStep
	}
	for _, id := range ids {
		if get(id) == nil {
			fail(C.AFTERIMAGE_STALE, "entity %d is not in view, or is not a %s", id, t.Name)
		}
	}
	return get
}

//export afterimage_client_get
func afterimage_client_get(
	handle C.afterimage_client, index C.afterimage_type, ids C.const_ids, size, count C.size_t, out *C.afterimage_entities,
) C.afterimage_status {
	return useClient(handle, func(c *client) {
		t, entities := c.entityType(index, size), idsOf(ids, count)
		resultAt(out, "entities").set(batchOf(t, &c.memory, entities, c.reader(t, entities...)))
	})
}

//export afterimage_client_write
func afterimage_client_write(
	handle C.afterimage_client, index C.afterimage_type, ids C.const_ids, records C.const_records, size, count C.size_t,
) C.afterimage_status {
	return useClient(handle, func(c *client) {
		t, entities := c.entityType(index, size), idsOf(ids, count)
		given, view, get := t.checked(records, len(entities)), c.core.View(t.entity), c.reader(t, entities...)
		if c.stepping {
			get = view.InStep
		} else {
			mustBeDelegated(view, entities)
		}
		for i, id := range entities {
			t.Load(get(id), t.At(given, i))
		}
	})
}

func mustBeDelegated(view *core.View, ids []uint64) {
	delegated := map[uint64]bool{}
	for id := range view.Delegated {
		delegated[id] = true
	}
	for _, id := range ids {
		if !delegated[id] {
			fail(C.AFTERIMAGE_OUT_OF_ORDER, "entity %d is not delegated to this client, and no step is running", id)
		}
	}
}

//export afterimage_client_transform
func afterimage_client_transform(
	handle C.afterimage_client, index C.afterimage_type, id C.afterimage_entity, transform *C.afterimage_transform,
) C.afterimage_status {
	return useClient(handle, func(c *client) {
		t, out := c.find(index, C.AFTERIMAGE_ENTITY_TYPE), resultAt(transform, "transform")
		c.reader(t, uint64(id))
		if c.stepping {
			out.set(transformOf(c.core.Scope().Transform(uint64(id))))
		} else {
			out.set(transformOf(c.core.View(t.entity).Transform(uint64(id))))
		}
	})
}
