package main

// #include "bridge.h"
import "C"

import (
	"unsafe"

	"github.com/afterimage/afterimage"
	core "github.com/afterimage/afterimage/internal/server"
)

func (s *server) alive(id C.afterimage_entity) afterimage.Entity {
	if !s.Exists(afterimage.Entity(id)) {
		fail(C.AFTERIMAGE_STALE, "entity %d does not exist", id)
	}
	return afterimage.Entity(id)
}

func (s *server) allAlive(ids C.const_ids, count C.size_t) []afterimage.Entity {
	entities := array[afterimage.Entity](unsafe.Pointer(ids), count, "ids")
	for _, e := range entities {
		s.alive(C.afterimage_entity(e))
	}
	return entities
}

// tableOf returns the table that has all of some entities.
func (s *server) tableOf(t *recordType, ids ...uint64) *core.Table {
	table := s.core.Table(t.entity)
	for _, id := range ids {
		if !table.Has(id) {
			s.alive(C.afterimage_entity(id))
			fail(C.AFTERIMAGE_INVALID, "entity %d is not a %s", id, t.Name)
		}
	}
	return table
}

func useEntity(handle C.afterimage_server, id C.afterimage_entity, body func(*afterimage.Server, afterimage.Entity)) status {
	return useServer(handle, func(s *server) { body(s.Server, s.alive(id)) })
}

//export afterimage_server_spawn
func afterimage_server_spawn(
	handle C.afterimage_server, index C.afterimage_type, owner C.afterimage_peer,
	records C.const_records, size, count C.size_t, out *C.afterimage_entity,
) C.afterimage_status {
	return useServer(handle, func(s *server) {
		t, peer, ids := s.entityType(index, size), s.peerOrNone(owner), array[uint64](unsafe.Pointer(out), count, "ids")
		table, given := s.tableOf(t), t.checked(records, len(ids))
		for i := range ids {
			value := table.NewValue()
			t.Load(value, t.At(given, i))
			ids[i] = table.Spawn(value)
			if peer != nil {
				s.SetOwner(afterimage.Entity(ids[i]), peer)
			}
		}
	})
}

//export afterimage_server_spawn_by
func afterimage_server_spawn_by(
	handle C.afterimage_server, index C.afterimage_type, by C.afterimage_entity,
	record C.const_records, size C.size_t, id *C.afterimage_entity,
) C.afterimage_status {
	return useServer(handle, func(s *server) {
		t, out, source := s.entityType(index, size), resultAt(id, "id"), s.alive(by)
		table, given := s.tableOf(t), t.checked(record, 1)
		value := table.NewValue()
		t.Load(value, given)
		out.set(C.afterimage_entity(table.SpawnBy(uint64(source), value)))
	})
}

//export afterimage_server_destroy
func afterimage_server_destroy(handle C.afterimage_server, ids C.const_ids, count C.size_t) C.afterimage_status {
	return useServer(handle, func(s *server) {
		for _, e := range s.allAlive(ids, count) {
			s.Destroy(e)
		}
	})
}

//export afterimage_server_write
func afterimage_server_write(
	handle C.afterimage_server, index C.afterimage_type, ids C.const_ids, records C.const_records, size, count C.size_t,
) C.afterimage_status {
	return useServer(handle, func(s *server) {
		t, entities := s.entityType(index, size), idsOf(ids, count)
		table, given := s.tableOf(t, entities...), t.checked(records, len(entities))
		for i, id := range entities {
			t.Load(table.Get(id), t.At(given, i))
		}
	})
}

//export afterimage_server_read
func afterimage_server_read(handle C.afterimage_server, index C.afterimage_type, size C.size_t, out *C.afterimage_entities) C.afterimage_status {
	return useServer(handle, func(s *server) {
		t := s.entityType(index, size)
		awake := s.tableOf(t).Kind().Awake
		b := newBatch(t, &s.memory, len(awake))
		for _, e := range awake {
			if !e.Dead && !e.Asleep {
				b.add(e.ID, e.Value)
			}
		}
		resultAt(out, "entities").set(b.entities())
	})
}

//export afterimage_server_get
func afterimage_server_get(
	handle C.afterimage_server, index C.afterimage_type, ids C.const_ids, size, count C.size_t, out *C.afterimage_entities,
) C.afterimage_status {
	return useServer(handle, func(s *server) {
		t, entities := s.entityType(index, size), idsOf(ids, count)
		resultAt(out, "entities").set(batchOf(t, &s.memory, entities, s.tableOf(t, entities...).Peek))
	})
}

//export afterimage_server_near
func afterimage_server_near(
	handle C.afterimage_server, index C.afterimage_type, centre C.afterimage_vec3, radius C.float,
	size C.size_t, out *C.afterimage_entities,
) C.afterimage_status {
	return useServer(handle, func(s *server) {
		t := s.entityType(index, size)
		table := s.tableOf(t)
		var found []uint64
		for e := range s.Near(vecOf(centre), radiusOf(radius)) {
			if table.Has(uint64(e)) {
				found = append(found, uint64(e))
			}
		}
		resultAt(out, "entities").set(batchOf(t, &s.memory, found, table.Peek))
	})
}

//export afterimage_server_teleport
func afterimage_server_teleport(handle C.afterimage_server, id C.afterimage_entity) C.afterimage_status {
	return useEntity(handle, id, (*afterimage.Server).Teleport)
}

//export afterimage_server_sleep
func afterimage_server_sleep(handle C.afterimage_server, id C.afterimage_entity) C.afterimage_status {
	return useEntity(handle, id, (*afterimage.Server).Sleep)
}

//export afterimage_server_attach
func afterimage_server_attach(handle C.afterimage_server, child, parent C.afterimage_entity) C.afterimage_status {
	return useServer(handle, func(s *server) {
		if parent == 0 {
			s.Detach(s.alive(child))
		} else {
			check(s.Attach(s.alive(child), s.alive(parent)), C.AFTERIMAGE_INVALID)
		}
	})
}

//export afterimage_server_transform
func afterimage_server_transform(handle C.afterimage_server, id C.afterimage_entity, out *C.afterimage_transform) C.afterimage_status {
	return useServer(handle, func(s *server) { resultAt(out, "transform").set(transformOf(s.Transform(s.alive(id)))) })
}

//export afterimage_server_set_owner
func afterimage_server_set_owner(handle C.afterimage_server, id C.afterimage_entity, owner C.afterimage_peer) C.afterimage_status {
	return useServer(handle, func(s *server) { s.SetOwner(s.alive(id), s.peerOrNone(owner)) })
}

//export afterimage_server_get_peers
func afterimage_server_get_peers(handle C.afterimage_server, id C.afterimage_entity, owner, authority *C.afterimage_peer) C.afterimage_status {
	return useServer(handle, func(s *server) {
		e, ownerOut, authorityOut := s.alive(id), resultAt(owner, "owner"), resultAt(authority, "authority")
		ownerOut.set(s.idOf(s.Owner(e)))
		authorityOut.set(s.idOf(s.Authority(e)))
	})
}

//export afterimage_server_delegate
func afterimage_server_delegate(handle C.afterimage_server, index C.afterimage_type, id C.afterimage_entity, peer C.afterimage_peer) C.afterimage_status {
	return useServer(handle, func(s *server) {
		table := s.tableOf(s.find(index, C.AFTERIMAGE_ENTITY_TYPE), uint64(id))
		if peer == 0 {
			s.Reclaim(afterimage.Entity(id))
		} else {
			check(table.Delegate(uint64(id), s.player(peer).core(), nil), C.AFTERIMAGE_FAILED)
		}
	})
}

//export afterimage_server_set_zones
func afterimage_server_set_zones(handle C.afterimage_server, id C.afterimage_entity, zones C.const_texts, count C.size_t) C.afterimage_status {
	return useServer(handle, func(s *server) { s.SetZones(s.alive(id), zonesOf(zones, count)...) })
}

//export afterimage_server_set_team
func afterimage_server_set_team(handle C.afterimage_server, id C.afterimage_entity, zone C.const_text) C.afterimage_status {
	return useServer(handle, func(s *server) { s.SetTeam(s.alive(id), textOf(zone, "the zone")) })
}

//export afterimage_server_set_private
func afterimage_server_set_private(handle C.afterimage_server, id C.afterimage_entity, private C.bool) C.afterimage_status {
	return useServer(handle, func(s *server) { s.SetPrivate(s.alive(id), bool(private)) })
}

//export afterimage_server_set_always_visible
func afterimage_server_set_always_visible(handle C.afterimage_server, id C.afterimage_entity, always C.bool) C.afterimage_status {
	return useServer(handle, func(s *server) { s.SetAlwaysVisible(s.alive(id), bool(always)) })
}

//export afterimage_server_set_extent
func afterimage_server_set_extent(handle C.afterimage_server, id C.afterimage_entity, radius C.float) C.afterimage_status {
	return useServer(handle, func(s *server) { s.SetExtent(s.alive(id), float32(radius)) })
}

//export afterimage_server_set_interval
func afterimage_server_set_interval(handle C.afterimage_server, id C.afterimage_entity, interval C.double) C.afterimage_status {
	return useServer(handle, func(s *server) { s.SetInterval(s.alive(id), durationOf(interval, "interval")) })
}

//export afterimage_server_set_priority
func afterimage_server_set_priority(handle C.afterimage_server, id C.afterimage_entity, priority C.float) C.afterimage_status {
	return useServer(handle, func(s *server) { s.SetPriority(s.alive(id), float32(priority)) })
}
