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
	"github.com/afterimage/afterimage/internal/cluster/checkpoint"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A consignment is what leaves for one region in this tick.
type consignment struct {
	players  []*player
	entities []*world.Entity
}

func (r *Region) consignment(to int) *consignment {
	if r.leaving[to] == nil {
		r.leaving[to] = new(consignment)
	}
	return r.leaving[to]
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
		to = r.passport(parent).keeper
	}
	if to == r.config.Index {
		return
	}
	if !r.realm.Reachable(to) {
		r.stranded = append(r.stranded, e.ID)
		return
	}
	c := r.consignment(to)
	c.entities = append(c.entities, e)
}

// isOwned includes the entities of a player who is leaving the game, which end with the step.
func (r *Region) isOwned(e *world.Entity) bool {
	return e.Access.Owner != 0 && r.server.Owner(afterimage.Entity(e.ID)) != nil
}

// handOver ends this region's authority over what is leaving. The other's begins only once the load is stored.
func (r *Region) handOver() error {
	defer clear(r.leaving)
	for _, to := range slices.Sorted(maps.Keys(r.leaving)) {
		c := r.leaving[to]
		for i := 0; i < len(c.entities); i++ {
			for _, child := range c.entities[i].Children() {
				if !child.Mirrored && !r.isOwned(child) && r.world.ParentOf(child) == c.entities[i] {
					c.entities = append(c.entities, child)
				}
			}
		}
		for _, e := range c.entities {
			r.passport(e).epoch++
		}
		seal, err := r.pack(c.players, c.entities, nil)
		if err != nil {
			return fmt.Errorf("handing over: %w", err)
		}
		r.realm.Hand(to, seal)
		for _, p := range c.players {
			r.players.depart(p)
		}
		for _, e := range c.entities {
			r.mirrors.relinquish(e, to)
			r.Traffic.Exited = append(r.Traffic.Exited, afterimage.Entity(e.ID))
		}
	}
	return nil
}

func (r *Region) pack(players []*player, entities []*world.Entity, marks map[int]uint64) (func() []byte, error) {
	manifest := checkpoint.Manifest{Tick: r.tick, Entities: len(entities), Marks: marks}
	for _, p := range players {
		described, err := r.players.describe(p)
		if err != nil {
			return nil, err
		}
		manifest.Players = append(manifest.Players, *described)
	}
	r.packer.Begin(&manifest)
	item := new(checkpoint.Item)
	for _, e := range entities {
		t := &r.types[e.Kind.Index]
		item.Entity = checkpoint.Entity{
			ID: e.ID, Type: t.Name, Facts: checkpoint.FactsOf(e, r.passport(e).epoch), Asleep: e.Asleep,
			Attached: r.world.ParentOf(e) != nil,
		}
		if item.Value = reflect.NewAt(t.Go, e.Value).Elem(); item.Attached {
			item.Detached = reflect.New(t.Go).Elem()
			item.Detached.Set(item.Value)
			t.SetTransform(addressOf(item.Detached), r.world.Place(e))
			*t.Parent(addressOf(item.Detached)) = 0
		}
		r.packer.Add(item)
	}
	return r.packer.End()
}

func addressOf(v reflect.Value) unsafe.Pointer { return v.Addr().UnsafePointer() }

// An arrival is a load that waits for the next tick.
type arrival struct {
	from int
	seq  uint64
	load *checkpoint.Load
	err  error
}

// Arrive takes a load that another region has handed over. Those of one region come with a rising seq.
func (r *Region) Arrive(from int, seq uint64, data []byte) {
	load, err := checkpoint.Read(data, r.types)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.arrivals = append(r.arrivals, arrival{from, seq, load, err})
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
			a.err = r.unload(a.load, now)
		}
		if a.err != nil {
			return fmt.Errorf("a handover from region %d: %w", a.from, a.err)
		}
		r.marks[a.from] = a.seq
	}
	return nil
}

func (r *Region) unload(load *checkpoint.Load, now time.Time) error {
	waiting := make(map[uint64]*checkpoint.Item, len(load.Items))
	for _, item := range load.Items {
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
			if place(waiting[parent]); r.world.Find(parent) == nil {
				item.Value = item.Detached
			}
		}
		errs = append(errs, r.admit(item))
	}
	for _, item := range load.Items {
		place(waiting[item.ID])
	}
	for _, p := range load.Players {
		errs = append(errs, r.players.admit(&p, now))
	}
	return errors.Join(errs...)
}

// admit turns the entity's mirror, if there is one, into the entity itself, so that no client sees it come or go.
func (r *Region) admit(item *checkpoint.Item) error {
	kind, e := r.world.Kinds[item.Kind], r.world.Find(item.ID)
	if e != nil && (!e.Mirrored || e.Kind != kind) {
		return fmt.Errorf("the %s with ID %d is here already", item.Type, item.ID)
	}
	var value unsafe.Pointer
	if e == nil {
		value = kind.NewValue()
	} else {
		value = e.Value
	}
	if reflect.NewAt(r.types[item.Kind].Go, value).Elem().Set(item.Value); e == nil {
		e = r.world.Admit(kind, value, item.ID)
	}
	r.world.SetMirrored(e, false)
	item.Facts.Apply(r.world, e)
	e.Asleep, *r.passport(e) = item.Asleep, passport{id: e.ID, epoch: item.Facts.Epoch}
	r.Traffic.Entered = append(r.Traffic.Entered, afterimage.Entity(e.ID))
	return nil
}
