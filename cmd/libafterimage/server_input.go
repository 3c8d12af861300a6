package main

// #include "bridge.h"
import "C"

import (
	"math"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/server/rewind"
	"github.com/afterimage/afterimage/internal/unwrap"
)

//export afterimage_server_inputs
func afterimage_server_inputs(handle C.afterimage_server, index C.afterimage_type, size C.size_t, out *C.afterimage_inputs) C.afterimage_status {
	return useServer(handle, func(s *server) {
		t, peers := s.find(index, C.AFTERIMAGE_INPUT_TYPE).sized(size), slices.Collect(s.Peers())
		about, records := allocate[C.afterimage_input](&s.memory, len(peers)), s.memory.Alloc(uintptr(len(peers))*t.Size)
		for i, p := range peers {
			in := s.core.Input(t.input, unwrap.Peer(p))
			about[i] = C.afterimage_input{
				peer: s.idOf(p), view_time: C.double(in.View.Time), age: C.double(in.Age.Seconds()), guessed: C.bool(in.Guessed),
			}
			if in.Value == nil {
				in.Value = t.values.New(1)
			}
			t.Store(t.At(records, i), in.Value, &s.memory)
		}
		resultAt(out, "inputs").set(C.afterimage_inputs{count: C.size_t(len(peers)), about: unsafe.SliceData(about), records: records})
	})
}

func (s *server) viewOf(moment C.afterimage_moment) *rewind.View {
	if moment.peer != 0 {
		return new(s.core.Input(s.find(moment.input, C.AFTERIMAGE_INPUT_TYPE).input, s.player(moment.peer).core()).View)
	}
	if time := float64(moment.time); math.IsNaN(time) || math.IsInf(time, 0) {
		fail(C.AFTERIMAGE_INVALID, "the moment's time is %v", time)
	}
	return &rewind.View{Time: float64(moment.time)}
}

func (s *server) rewound(t *recordType, view *rewind.View, ids []uint64) C.afterimage_entities {
	table := s.tableOf(t)
	return batchOf(t, &s.memory, ids, func(id uint64) unsafe.Pointer { return table.Rewound(view, id) })
}

//export afterimage_server_rewind
func afterimage_server_rewind(
	handle C.afterimage_server, moment C.afterimage_moment, index C.afterimage_type,
	ids C.const_ids, size, count C.size_t, out *C.afterimage_entities,
) C.afterimage_status {
	return useServer(handle, func(s *server) {
		resultAt(out, "entities").set(s.rewound(s.entityType(index, size), s.viewOf(moment), idsOf(ids, count)))
	})
}

//export afterimage_server_rewind_near
func afterimage_server_rewind_near(
	handle C.afterimage_server, moment C.afterimage_moment, index C.afterimage_type,
	centre C.afterimage_vec3, radius C.float, size C.size_t, out *C.afterimage_entities,
) C.afterimage_status {
	return useServer(handle, func(s *server) {
		t, view := s.entityType(index, size), s.viewOf(moment)
		var found []uint64
		s.tableOf(t).RewoundNear(view, vecOf(centre), radiusOf(radius), func(id uint64) bool {
			found = append(found, id)
			return true
		})
		resultAt(out, "entities").set(s.rewound(t, view, found))
	})
}

//export afterimage_server_rewind_transform
func afterimage_server_rewind_transform(
	handle C.afterimage_server, moment C.afterimage_moment, id C.afterimage_entity, out *C.afterimage_transform,
) C.afterimage_status {
	return useServer(handle, func(s *server) {
		place, ok := s.core.RewoundTransform(s.viewOf(moment), uint64(id))
		if !ok {
			fail(C.AFTERIMAGE_STALE, "entity %d was not there at that moment", id)
		}
		resultAt(out, "transform").set(transformOf(place))
	})
}
