package region

import (
	"cmp"
	"maps"
	"slices"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/internal/cluster/mirror"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/world"
)

// This file keeps the world's mirrored entities up to date with other regions' frames.

// handoverTime is how long a mirrored entity waits for an update from the region that it was handed to.
const handoverTime = time.Second

// A frameListener applies the frames of one region.
type frameListener struct {
	*Region
	from int
}

// An orphan is a mirrored entity whose parent is not here. It goes by ID, since a fresh start replaces its record.
type orphan struct {
	from int
	id   uint64
}

func (l frameListener) Changed(m *mirror.Entity) {
	e, kind, typ := l.world.Find(m.ID), l.world.Kinds[m.Kind], &l.types[m.Kind]
	delete(l.orphans, orphan{l.from, m.ID})
	if e != nil && !e.Mirrored && m.Facts.Epoch > l.infoOf(e).epoch && !l.isOwned(e) {
		l.config.Log.Error("an entity is in two regions, since NATS has lost its handover; the older one ends", "entity", e.ID)
		l.world.SetMirrored(e, true)
	}
	if e != nil && (!e.Mirrored || e.Kind != kind || m.Facts.Epoch < l.infoOf(e).epoch) {
		return // it has been handed over since
	}
	if parent := m.Parent(typ); parent != 0 && l.world.Find(parent) == nil {
		l.orphans[orphan{l.from, m.ID}] = m
		if e != nil {
			m.Facts.Apply(l.world, e) // who may see it must not wait
		}
		return
	}
	e, err := l.fill(kind, m.ID, func(value unsafe.Pointer) error { return m.Write(typ, value) })
	if err != nil {
		l.server.WarnOnce("a mirror cannot hold its entity, and is left out", "type", typ.Name, "error", err)
		l.world.Withdraw(e)
		return
	}
	l.world.SetMirrored(e, true)
	m.Facts.Apply(l.world, e)
	e.KeeperAsleep = m.Asleep(typ)
	info := l.infoOf(e)
	// Each keeper has its own count of teleports.
	if info.keeper == l.from && info.epoch == m.Facts.Epoch && info.expiresIn == 0 && info.teleports != m.Teleports(typ) {
		e.Teleport()
	}
	*info = entityInfo{id: e.ID, epoch: m.Facts.Epoch, keeper: l.from, teleports: m.Teleports(typ), mirrored: m}
}

func (l frameListener) Ended(m *mirror.Entity, reason mirror.EndReason) {
	delete(l.orphans, orphan{l.from, m.ID})
	switch e := l.world.Find(m.ID); {
	case e == nil || !e.Mirrored || l.infoOf(e).keeper != l.from || l.infoOf(e).epoch > m.Facts.Epoch:
	case reason == mirror.Destroyed && len(l.server.Source().Multicasts[e.ID]) > 0:
		l.doomed = append(l.doomed, e.ID)
	case reason == mirror.Destroyed:
		l.world.Destroy(e)
	case reason == mirror.HandedOver:
		l.expireIn(e, l.ticksIn(handoverTime))
	default:
		l.expireIn(e, 1)
	}
}

func (r *Region) destroyDoomed() {
	r.doomed = slices.DeleteFunc(r.doomed, func(id uint64) bool {
		e, waits := r.world.Find(id), len(r.server.Source().Multicasts[id]) > 0
		if e != nil && e.Mirrored && !waits {
			r.world.Destroy(e)
		}
		return !waits
	})
}

func (r *Region) adoptOrphans() {
	for pass, before := 0, 0; pass < schema.MaxAncestors && len(r.orphans) != before; pass++ {
		before = len(r.orphans)
		byID := func(a, b orphan) int { return cmp.Or(cmp.Compare(a.id, b.id), a.from-b.from) }
		for _, o := range slices.SortedFunc(maps.Keys(r.orphans), byID) {
			frameListener{r, o.from}.Changed(r.orphans[o])
		}
	}
}

// demote makes a mirror of an entity that has been handed over.
func (r *Region) demote(e *world.Entity, to int) {
	wait := r.ticksIn(handoverTime)
	if at, reach := r.locate(e); r.box.Beyond(at) > reach || !e.Kind.Placed {
		// Nobody here can see it. But the links have yet to say why it ends, and its followers to learn where it is.
		wait = r.server.Source().Cadence.LongestGap() + 1
	}
	e.KeeperAsleep = e.Asleep
	r.world.SetMirrored(e, true)
	r.infoOf(e).keeper = to
	r.expireIn(e, wait)
}

func (r *Region) expireIn(e *world.Entity, ticks int64) {
	info := r.infoOf(e)
	info.expiresIn, info.mirrored, r.expiring = int(ticks), nil, append(r.expiring, e.ID)
}

// expireMirrors spares what belongs to a player whose client has yet to move on, and what a message waits to be
// sent about.
func (r *Region) expireMirrors() {
	slices.Sort(r.expiring)
	r.expiring = slices.DeleteFunc(slices.Compact(r.expiring), func(id uint64) bool {
		e := r.world.Find(id)
		switch {
		case e == nil || r.infoOf(e).expiresIn == 0:
			return true
		case r.infoOf(e).expiresIn > 1:
			r.infoOf(e).expiresIn--
		case !r.isDeparting(e.Access.Owner) && !r.isDeparting(e.Access.Authority) && len(r.server.Source().Multicasts[id]) == 0:
			r.withdraw(e)
		}
		return false
	})
}

// withdraw takes along the mirrored children. Left here they would be detached, and seen without their parent.
func (r *Region) withdraw(e *world.Entity) {
	for _, child := range slices.Clone(e.Children()) {
		if info := r.infoOf(child); info.mirrored != nil && r.world.ParentOf(child) == e {
			r.orphans[orphan{info.keeper, child.ID}] = info.mirrored
			r.withdraw(child)
		}
	}
	r.noteKeeper(e)
	r.world.Withdraw(e)
}
