package region

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/cluster/mirror"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/world"
)

// This file keeps the world's mirrored entities in step with what other regions say.

// handoverTime is how long a mirrored entity waits to be heard of from the region that it was handed to.
const handoverTime = time.Second

// A hearer listens to one region.
type hearer struct {
	*mirrors
	from int
}

// An orphan is known by its ID, since a fresh start replaces its twin.
type orphan struct {
	from int
	id   uint64
}

func (h hearer) Changed(t *mirror.Twin) {
	e, kind, typ := h.world.Find(t.ID), h.world.Kinds[t.Kind], &h.types[t.Kind]
	delete(h.orphans, orphan{h.from, t.ID})
	if e != nil && (!e.Mirrored || e.Kind != kind || t.Facts.Epoch < h.passport(e).epoch) {
		return // it has been handed over since
	}
	if parent := t.Parent(typ); parent != 0 && h.world.Find(parent) == nil {
		if h.orphans[orphan{h.from, t.ID}] = t; e != nil {
			t.Facts.Apply(h.world, e) // who may see it must not wait
		}
		return
	}
	var err error
	if e == nil {
		value := kind.NewValue()
		err = t.Write(typ, value)
		e = h.world.Admit(kind, value, t.ID)
	} else {
		err = t.Write(typ, e.Value)
	}
	if err != nil {
		h.config.Log.Error("a mirrored entity cannot be read", "from", h.from, "error", err)
	}
	h.world.SetMirrored(e, true)
	t.Facts.Apply(h.world, e)
	p := h.passport(e)
	// Each keeper has a count of its own.
	if p.keeper == h.from && p.epoch == t.Facts.Epoch && p.fading == 0 && p.teleports != t.Teleports(typ) {
		e.Teleport()
	}
	*p = passport{id: e.ID, epoch: t.Facts.Epoch, keeper: h.from, teleports: t.Teleports(typ), twin: t}
}

func (h hearer) Ended(t *mirror.Twin, fate mirror.Fate) {
	delete(h.orphans, orphan{h.from, t.ID})
	switch e := h.world.Find(t.ID); {
	case e == nil || !e.Mirrored || h.passport(e).keeper != h.from || h.passport(e).epoch > t.Facts.Epoch:
	case fate == mirror.Destroyed:
		h.world.Destroy(e)
	case fate == mirror.HandedOver:
		h.startFading(e, h.ticksIn(handoverTime))
	default:
		h.startFading(e, 1)
	}
}

func (m *mirrors) adoptOrphans() {
	for pass, before := 0, 0; pass < schema.MaxAncestors && len(m.orphans) != before; pass++ {
		before = len(m.orphans)
		byID := func(a, b orphan) int { return cmp.Or(cmp.Compare(a.id, b.id), a.from-b.from) }
		for _, o := range slices.SortedFunc(maps.Keys(m.orphans), byID) {
			hearer{m, o.from}.Changed(m.orphans[o])
		}
	}
}

// relinquish makes a mirror of an entity that has been handed over.
func (m *mirrors) relinquish(e *world.Entity, to int) {
	wait := m.ticksIn(handoverTime)
	if at, reach := m.locate(e); m.box.Beyond(at) > reach || !e.Kind.Placed {
		// Nobody here can see it. But the mirrors have yet to say why it ends, and its followers to learn where it is.
		wait = m.inner.Source().Cadence.LongestGap() + 1
	}
	m.world.SetMirrored(e, true)
	m.passport(e).keeper = to
	m.startFading(e, wait)
}

func (m *mirrors) startFading(e *world.Entity, ticks int64) {
	p := m.passport(e)
	p.fading, p.twin, m.fading = int(ticks), nil, append(m.fading, e.ID)
}

// fade spares what belongs to a player whose client has yet to move on.
func (m *mirrors) fade() {
	slices.Sort(m.fading)
	m.fading = slices.DeleteFunc(slices.Compact(m.fading), func(id uint64) bool {
		e := m.world.Find(id)
		switch {
		case e == nil || m.passport(e).fading == 0:
			return true
		case m.passport(e).fading > 1:
			m.passport(e).fading--
		case !m.players.isDeparting(e.Access.Owner):
			m.withdraw(e)
		}
		return false
	})
}

// withdraw takes along the mirrored children. Left here they would be detached, and seen without their parent.
func (m *mirrors) withdraw(e *world.Entity) {
	for _, child := range slices.Clone(e.Children()) {
		if p := m.passport(child); p.twin != nil && m.world.ParentOf(child) == e {
			m.orphans[orphan{p.keeper, child.ID}] = p.twin
			m.withdraw(child)
		}
	}
	m.world.Withdraw(e)
}
