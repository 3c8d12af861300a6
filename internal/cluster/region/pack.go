package region

import (
	"reflect"
	"unsafe"

	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/server/checkpoint"
	"github.com/afterimage/afterimage/internal/server/world"
)

// pack encodes a handover or a checkpoint. If its players are leaving, their clients will carry on from it.
func (r *Region) pack(manifest checkpoint.Manifest, what outbound, routing routingState, leaving bool) (_ func() []byte, err error) {
	manifest.Tick, manifest.Entities, manifest.Build = r.tick(), len(what.entities), r.config.Build
	if manifest.Routing, err = persist.Marshal(&routing); err != nil {
		return nil, err
	}
	// Once no server has a field, it has been removed.
	mixed, players := r.cluster.Mixed(), map[uint64]bool{}
	for _, p := range what.players {
		state, err := p.State()
		if err == nil {
			state.Data, err = r.writeData(p.Data())
		}
		if err != nil {
			return nil, err
		}
		if mixed {
			state.Unknown = p.unknown
		}
		state.Crossings, state.Cursor, players[p.id] = p.handovers, p.Cursor(r.cursor(), leaving), leaving
		p.storedOwned = state.Owned
		manifest.Players = append(manifest.Players, *state)
	}
	return checkpoint.Write(&r.scratch, &manifest, func(i int, item *checkpoint.Item) {
		e := what.entities[i]
		if r.describe(e, item); mixed {
			item.Unknown = r.infoOf(e).unknown
		}
		if players[e.Access.Authority] {
			item.Grant = r.server.GrantOf(e.ID)
		}
	})
}

func (r *Region) describe(e *world.Entity, item *checkpoint.Item) {
	t := &r.types[e.Kind.Index]
	item.Entity = checkpoint.Entity{
		ID: e.ID, Type: t.Name, Facts: checkpoint.FactsOf(e, r.infoOf(e).epoch), Asleep: e.Asleep,
		Attached: r.world.ParentOf(e) != nil,
	}
	item.Value = reflect.NewAt(t.Go, e.Value).Elem()
	if item.Attached {
		item.Detached = reflect.New(t.Go).Elem()
		item.Detached.Set(item.Value)
		t.SetTransform(addressOf(item.Detached), r.world.Place(e))
		*t.Parent(addressOf(item.Detached)) = 0
	}
}

func addressOf(v reflect.Value) unsafe.Pointer { return v.Addr().UnsafePointer() }
