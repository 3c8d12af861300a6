package region

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/server/checkpoint"
	"github.com/afterimage/afterimage/internal/server/world"
)

// An outbound is what leaves for one region in this tick.
type outbound struct {
	players  []*player
	entities []*world.Entity
}

// leave adds an entity to what leaves for a region.
func (r *Region) leave(e *world.Entity, to int) {
	out := r.leaving[to]
	out.entities = append(out.entities, e)
	r.leaving[to] = out
}

// considerLeaving is for an entity that goes by itself. What a player owns goes with the player, and any other child
// with its parent.
func (r *Region) considerLeaving(e *world.Entity, at partition.Point, beyond float64) {
	to := r.config.Index
	switch parent := r.world.ParentOf(e); {
	case r.isOwned(e):
	case parent == nil && beyond > r.slack():
		to = r.config.Map.Find(at)
	case parent != nil && parent.Mirrored:
		to = r.infoOf(parent).keeper
	}
	switch {
	case to == r.config.Index:
	case r.cluster.Reachable(to):
		r.leave(e, to)
	default:
		r.stranded = append(r.stranded, e.ID)
	}
}

// isOwned includes the entities of a player who is leaving the game, which end with the step.
func (r *Region) isOwned(e *world.Entity) bool {
	return e.Access.Owner != 0 && r.server.Owner(e.ID) != nil
}

// handOver ends this region's authority over what is leaving. The other's begins only once the bundle is stored.
func (r *Region) handOver() error {
	defer clear(r.leaving)
	for _, to := range slices.Sorted(maps.Keys(r.leaving)) {
		out := r.leaving[to]
		for i := 0; i < len(out.entities); i++ {
			for _, child := range out.entities[i].Children() {
				if !child.Mirrored && !r.isOwned(child) && r.world.ParentOf(child) == out.entities[i] {
					out.entities = append(out.entities, child)
				}
			}
		}
		for _, e := range out.entities {
			r.infoOf(e).epoch++
		}
		compress, err := r.pack(out.players, out.entities, nil)
		if err != nil {
			return fmt.Errorf("handing over: %w", err)
		}
		r.cluster.SendHandover(to, compress)
		for _, p := range out.players {
			p.Depart()
			r.removePlayer(p)
			p.departedAfter, r.departed = r.tick(), append(r.departed, p)
			r.Crossings.Departed = append(r.Crossings.Departed, (*afterimage.Peer)(p.Peer))
		}
		for _, e := range out.entities {
			r.demote(e, to)
			r.Crossings.Exited = append(r.Crossings.Exited, afterimage.Entity(e.ID))
		}
	}
	return nil
}

func (r *Region) pack(players []*player, entities []*world.Entity, marks map[int]uint64) (func() []byte, error) {
	manifest := checkpoint.Manifest{Tick: r.tick(), Entities: len(entities), Marks: marks}
	for _, p := range players {
		state, err := p.State()
		if err == nil {
			state.Data, err = r.writeData(p.Data())
		}
		if err != nil {
			return nil, err
		}
		manifest.Players = append(manifest.Players, *state)
	}
	return checkpoint.Write(&r.scratch, &manifest, func(i int, item *checkpoint.Item) {
		e, t := entities[i], &r.types[entities[i].Kind.Index]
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
	})
}

func addressOf(v reflect.Value) unsafe.Pointer { return v.Addr().UnsafePointer() }

// An arrival is a bundle that waits for the next tick.
type arrival struct {
	from   int
	seq    uint64
	bundle *checkpoint.Bundle
	err    error
}

// ReceiveHandover takes a bundle that another region has handed over. Those of one region come with a rising seq.
func (r *Region) ReceiveHandover(from int, seq uint64, data []byte) {
	bundle, err := checkpoint.Read(data, r.types)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.arrivals = append(r.arrivals, arrival{from, seq, bundle, err})
}

func (r *Region) takeArrivals(now time.Time) error {
	r.mu.Lock()
	arrivals := r.arrivals
	r.arrivals = nil
	r.mu.Unlock()
	for _, a := range arrivals {
		if a.seq <= r.marks[a.from] {
			continue
		}
		if a.err == nil {
			a.err = r.admitBundle(a.bundle, now)
		}
		if a.err != nil {
			return fmt.Errorf("a handover from region %d: %w", a.from, a.err)
		}
		r.marks[a.from] = a.seq
	}
	return nil
}

func (r *Region) admitBundle(bundle *checkpoint.Bundle, now time.Time) error {
	waiting := make(map[uint64]*checkpoint.Item, len(bundle.Items))
	for _, item := range bundle.Items {
		waiting[item.ID] = item
	}
	var errs []error
	var place func(item *checkpoint.Item)
	place = func(item *checkpoint.Item) {
		if item == nil {
			return
		}
		delete(waiting, item.ID)
		if t := &r.types[item.Kind]; item.Attached && t.Layout.Attachable {
			parent := *t.Parent(addressOf(item.Value))
			place(waiting[parent])
			if r.world.Find(parent) == nil {
				item.Value = item.Detached
			}
		}
		errs = append(errs, r.admitEntity(item))
	}
	for _, item := range bundle.Items {
		place(waiting[item.ID])
	}
	for _, p := range bundle.Players {
		errs = append(errs, r.admitPlayer(&p, now))
	}
	return errors.Join(errs...)
}

// fill sets the value of the entity with an ID. One that is not here is added afterwards, when its parent field is set.
func (r *Region) fill(kind *world.Kind, id uint64, set func(value unsafe.Pointer) error) (*world.Entity, error) {
	if e := r.world.Find(id); e != nil {
		return e, set(e.Value)
	}
	value := kind.NewValue()
	err := set(value)
	return r.world.Admit(kind, value, id), err
}

// admitEntity turns the entity's mirror, if there is one, into the entity itself, so that no client sees it come or go.
func (r *Region) admitEntity(item *checkpoint.Item) error {
	kind, e := r.world.Kinds[item.Kind], r.world.Find(item.ID)
	if e != nil && (!e.Mirrored || e.Kind != kind) {
		return fmt.Errorf("the %s with ID %d is here already", item.Type, item.ID)
	}
	e, _ = r.fill(kind, item.ID, func(value unsafe.Pointer) error {
		reflect.NewAt(r.types[item.Kind].Go, value).Elem().Set(item.Value)
		return nil
	})
	r.world.SetMirrored(e, false)
	item.Facts.Apply(r.world, e)
	e.Asleep, *r.infoOf(e) = item.Asleep, entityInfo{id: e.ID, epoch: item.Facts.Epoch}
	r.Crossings.Entered = append(r.Crossings.Entered, afterimage.Entity(e.ID))
	return nil
}
