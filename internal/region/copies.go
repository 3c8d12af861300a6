package region

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/mirror"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/world"
)

// This file keeps the world's mirrored entities in step with what other regions say.

// handoverTime is how long a mirrored entity waits to be heard of from the region that it was handed to.
const handoverTime = time.Second

// A hearer listens to one region.
type hearer struct {
	*mirrors
	from int
}

func (h hearer) Changed(t *mirror.Twin) {
	e, kind, typ := h.world.Find(t.ID), h.world.Kinds[t.Kind], &h.types[t.Kind]
	delete(h.orphans, t)
	if e != nil && (!e.Mirrored || e.Kind != kind || t.Facts.Epoch < h.passport(e).epoch) {
		return // it has been handed over since
	}
	if parent := t.Parent(typ); parent != 0 && h.world.Find(parent) == nil {
		h.orphans[t] = h.from
		return
	}
	var err error
	if e == nil {
		value := kind.Take()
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
	p.epoch, p.keeper, p.fading, p.teleports = t.Facts.Epoch, h.from, 0, t.Teleports(typ)
}

func (h hearer) Ended(t *mirror.Twin, fate mirror.Fate) {
	delete(h.orphans, t)
	switch e := h.world.Find(t.ID); {
	case e == nil || !e.Mirrored || h.passport(e).keeper != h.from || h.passport(e).epoch > t.Facts.Epoch:
	case fate == mirror.Destroyed:
		h.world.Destroy(e)
	case fate == mirror.HandedOver:
		h.startFading(e, handoverTime)
	default:
		h.startFading(e, 0)
	}
}

func (m *mirrors) adoptOrphans() {
	for pass, before := 0, 0; pass < schema.MaxAncestors && len(m.orphans) != before; pass++ {
		before = len(m.orphans)
		byID := func(a, b *mirror.Twin) int { return cmp.Compare(a.ID, b.ID) }
		for _, t := range slices.SortedFunc(maps.Keys(m.orphans), byID) {
			hearer{m, m.orphans[t]}.Changed(t)
		}
	}
}

// relinquish makes a mirror of an entity that has been handed over.
func (m *mirrors) relinquish(e *world.Entity, to int) {
	wait := handoverTime
	if at, reach := m.locate(e); m.box.Beyond(at) > reach || !e.Kind.Placed {
		wait = 0
	}
	m.world.SetMirrored(e, true)
	m.passport(e).keeper = to
	m.startFading(e, wait)
}

func (m *mirrors) startFading(e *world.Entity, after time.Duration) {
	if !slices.Contains(m.fading, e.ID) {
		m.fading = append(m.fading, e.ID)
	}
	m.passport(e).fading = int(m.ticksIn(after))
}

// fade spares what belongs to a player whose client has yet to move on.
func (m *mirrors) fade() {
	m.fading = slices.DeleteFunc(m.fading, func(id uint64) bool {
		e := m.world.Find(id)
		switch {
		case e == nil || m.passport(e).fading == 0:
			return true
		case m.passport(e).fading > 1:
			m.passport(e).fading--
		case !m.players.isDeparting(e.Access.Owner):
			m.world.Withdraw(e)
		}
		return false
	})
}
