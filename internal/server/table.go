package server

import (
	"cmp"
	"slices"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/registry"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A Table holds the entities of one type.
type Table struct {
	server *Server
	kind   *world.Kind
	values *bind.Binding
	judge  func(current, proposed unsafe.Pointer) bool
	// Values are cut from blocks, so they never move and neighbours share cache lines. The last has unused ones left.
	block        unsafe.Pointer
	size, unused uintptr
	free         []unsafe.Pointer
	past, placed unsafe.Pointer // scratch space
}

func newTable(s *Server, of *registry.Entity) *Table {
	cadence := s.source.Cadence
	settings := world.Settings{
		Radius: of.ViewRadius, Priority: cmp.Or(of.Priority, 1), Interval: cadence.Frames(of.Interval),
		Private: of.Private, AlwaysVisible: of.AlwaysVisible,
	}
	if of.Heartbeat > 0 {
		settings.Heartbeat = cadence.Frames(of.Heartbeat)
	}
	t := &Table{server: s, kind: s.world.AddKind(of.Binding, settings), values: of.Binding, past: of.New(1), placed: of.New(1)}
	t.kind.NewValue = t.NewValue
	t.kind.Release = func(e *world.Entity) {
		t.values.Zero(e.Value)
		t.free = append(t.free, e.Value)
	}
	return t
}

// Table returns a type's entities.
func (s *Server) Table(t *registry.Entity) *Table {
	s.mustHave(&t.Declared)
	return s.tables[t.Index]
}

// Kind returns the lists of entities, for loops to read.
func (t *Table) Kind() *world.Kind { return t.kind }

// Expose returns every entity by ID, for a loop that gives the game their values. See [world.World.Expose].
func (t *Table) Expose() []*world.Entity { return t.server.world.Expose(t.kind) }

// NewValue returns a zero value, for the caller to fill in and Spawn.
func (t *Table) NewValue() (value unsafe.Pointer) {
	if last := len(t.free) - 1; last >= 0 {
		value, t.free = t.free[last], t.free[:last]
		return value
	}
	if t.unused == 0 {
		t.size = uintptr(1 + min(t.Len()/2, 255))
		t.block, t.unused = t.values.New(int(t.size)), t.size
	}
	value = unsafe.Add(t.block, (t.size-t.unused)*t.values.Go.Size())
	t.unused--
	return value
}

// Spawn adds an entity with no owner. The value must be from NewValue.
func (t *Table) Spawn(value unsafe.Pointer) uint64 {
	e := t.server.world.Spawn(t.kind, value)
	if t.server.touched.wanted() {
		t.server.touch(e.ID)
	}
	return e.ID
}

// SpawnFor is Spawn with an owner.
func (t *Table) SpawnFor(p *Peer, value unsafe.Pointer) uint64 {
	e := t.Spawn(value)
	t.server.SetOwner(e, p)
	return e
}

// SpawnBy is SpawnFor the owner of another entity, whose client may have predicted the spawn.
func (t *Table) SpawnBy(by uint64, value unsafe.Pointer) uint64 {
	p := t.server.Owner(by)
	e := t.SpawnFor(p, value)
	if p != nil {
		for len(p.spawned) <= t.kind.Index {
			p.spawned = append(p.spawned, 0)
		}
		n := p.spawned[t.kind.Index]
		p.spawned[t.kind.Index]++
		t.server.find(e).Origin = world.Origin{By: p.sender.ID, Key: wire.OriginKey(p.inputTick, n)}
	}
	return e
}

// Single returns the value of the type's one entity, and spawns it if there is none.
func (t *Table) Single() unsafe.Pointer {
	if t.Len() == 0 {
		t.Spawn(t.NewValue())
	}
	first := slices.IndexFunc(t.kind.All, func(e *world.Entity) bool { return !e.Mirrored })
	return t.Get(t.kind.All[first].ID)
}

// WorldSingle returns the type's one entity in the whole world. Its keeper spawns it if there is none.
func (t *Table) WorldSingle() uint64 {
	s := t.server
	if !s.world.IsRegion() {
		if t.Len() == 0 {
			t.Spawn(t.NewValue())
		}
		return t.kind.All[0].ID
	}
	if s.keepsSingles && !s.Exists(t.kind.SingleID) {
		s.world.SetGlobal(s.world.Admit(t.kind, t.NewValue(), t.kind.SingleID), true)
	}
	return t.kind.SingleID
}

// Get wakes an entity and returns its value for changing, or nil.
func (t *Table) Get(e uint64) unsafe.Pointer {
	found := t.server.find(e)
	if found == nil || found.Kind != t.kind {
		return nil
	}
	t.server.world.Wake(found)
	return found.Value
}

// Has is true of a mirror too.
func (t *Table) Has(e uint64) bool {
	found := t.server.world.Find(e)
	return found != nil && found.Kind == t.kind
}

// Peek returns a deep copy of the value of an entity or a mirror, in scratch space, or nil.
func (t *Table) Peek(e uint64) unsafe.Pointer {
	if !t.Has(e) {
		return nil
	}
	t.values.Copy(t.past, t.server.world.Find(e).Value)
	t.values.Unshare(t.past)
	return t.past
}

// InStep is Get, but gives a copy of a mirror, since a step may write to it.
func (t *Table) InStep(e uint64) unsafe.Pointer {
	if !t.server.Mirrored(e) || !t.Has(e) {
		return t.Get(e)
	}
	copied := t.values.New(1)
	t.values.Copy(copied, t.Peek(e))
	return copied
}

// Sleeping yields the entities that are asleep.
func (t *Table) Sleeping(yield func(uint64) bool) {
	var asleep []uint64
	for _, e := range t.kind.All {
		if e.Asleep && !e.Mirrored {
			asleep = append(asleep, e.ID)
		}
	}
	for _, e := range asleep {
		if t.server.Exists(e) && !yield(e) {
			return
		}
	}
}

// Len leaves out mirrors.
func (t *Table) Len() int { return len(t.kind.All) - t.kind.Mirrored }

// SetInterval applies to all entities of the type, present and future.
func (t *Table) SetInterval(interval time.Duration) {
	t.kind.Interval = t.server.source.Cadence.Frames(interval)
	for _, e := range t.kind.All {
		t.server.world.SetPacing(e, t.kind.Interval, e.Priority)
	}
}

// inWorld returns an entity's value or, if it has a parent, a copy with its place in the world, in scratch space.
func (t *Table) inWorld(e *world.Entity) unsafe.Pointer {
	if t.server.world.ParentOf(e) == nil {
		return e.Value
	}
	t.values.Copy(t.placed, e.Value)
	t.kind.Public().Projection.SetTransform(t.placed, t.server.world.Place(e))
	return t.placed
}
