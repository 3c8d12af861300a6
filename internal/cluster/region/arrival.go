package region

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/server/checkpoint"
	"github.com/afterimage/afterimage/internal/server/input"
	"github.com/afterimage/afterimage/internal/server/world"
)

// An arrival is a bundle that waits for the next tick.
type arrival struct {
	from   int
	number uint64
	bundle *checkpoint.Bundle
	err    error
	waited int64 // ticks
}

// ReceiveHandover takes a bundle that another region has handed over. Those of one region come with a rising number.
func (r *Region) ReceiveHandover(from int, number uint64, data []byte) {
	bundle, err := checkpoint.Read(data, r.types)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.arrivals = append(r.arrivals, arrival{from: from, number: number, bundle: bundle, err: err})
}

func (r *Region) takeArrivals(now time.Time) error {
	r.mu.Lock()
	arrivals := r.arrivals
	r.arrivals = nil
	r.mu.Unlock()
	for i, a := range arrivals {
		if a.err == nil && r.awaitsFrame(&arrivals[i]) {
			r.mu.Lock()
			r.arrivals = append(arrivals[i:], r.arrivals...)
			r.mu.Unlock()
			return nil
		}
		if a.number <= r.marks[a.from] {
			continue
		}
		if a.err == nil {
			a.err = cmp.Or(r.takeRouting(a.bundle), r.admitBundle(a.bundle, now))
			r.noteOwnFields(r.tick() + 1)
		}
		if a.err != nil {
			return fmt.Errorf("a handover from region %d: %w", a.from, a.err)
		}
		r.marks[a.from] = a.number
	}
	return nil
}

// awaitsFrame reads the last frame about what comes, so that its viewers miss no change. That is seldom behind.
func (r *Region) awaitsFrame(a *arrival) bool {
	const patience = 250 * time.Millisecond
	r.readFrames(a.bundle.Tick)
	l := r.byRegion[a.from]
	a.waited++
	return l != nil && l.receiver.Len() > 0 && !l.receiver.Lost() && l.receivedIn < a.bundle.Tick && a.waited <= r.ticksIn(patience)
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
		r.admitEntity(item)
	}
	for _, item := range bundle.Items {
		place(waiting[item.ID])
	}
	for _, p := range bundle.Players {
		if bundle.Build != r.config.Build {
			p.Inputs = input.Backlog{Run: p.Inputs.Run} // they are packed for another schema
		}
		errs = append(errs, r.admitPlayer(&p, now))
	}
	for _, item := range bundle.Items {
		r.server.TakeGrant(r.world.Find(item.ID), item.Grant)
	}
	for _, t := range bundle.Transfers {
		r.server.AddTransfer(&t)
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
func (r *Region) admitEntity(item *checkpoint.Item) {
	kind, e := r.world.Kinds[item.Kind], r.world.Find(item.ID)
	// The game may have asked for a WorldSingle before the region was restored.
	if e != nil && (!e.Mirrored && !world.IsSingle(e.ID) || e.Kind != kind) {
		r.config.Log.Error("an entity has come that is here already, since NATS has lost a handover", "entity", item.ID)
		if e.Kind != kind || item.Facts.Epoch < r.infoOf(e).epoch {
			return
		}
	}
	r.server.Reclaim(item.ID)
	e, _ = r.fill(kind, item.ID, func(value unsafe.Pointer) error {
		reflect.NewAt(r.types[item.Kind].Go, value).Elem().Set(item.Value)
		return nil
	})
	r.world.SetMirrored(e, false)
	item.Facts.Apply(r.world, e)
	e.Asleep, *r.infoOf(e) = item.Asleep, entityInfo{id: e.ID, epoch: item.Facts.Epoch, unknown: item.Unknown}
	r.Crossings.Entered = append(r.Crossings.Entered, afterimage.Entity(e.ID))
}
