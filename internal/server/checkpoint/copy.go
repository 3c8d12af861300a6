package checkpoint

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A worldCopy holds a world's entities from the tick in which they are saved until they have been encoded.
type worldCopy struct {
	tables []savedTable // by kind
	copier *persist.Copier
}

type savedTable struct {
	name     string
	of       reflect.Type
	layout   *world.AudienceLayout
	entities []savedEntity
	copied   []bool // by Rank
}

// A savedEntity is smaller than an Entity, since the tick waits for every byte.
type savedEntity struct {
	id                                    uint64
	value                                 unsafe.Pointer
	zones                                 []string // the server replaces these, and never changes them
	team                                  string
	extent, priority                      float32
	interval, sibling                     int32
	owned, private, alwaysVisible, asleep bool
}

func (e *savedEntity) facts() Facts {
	f := Facts{
		Zones: e.zones, Team: e.team, Private: e.private, AlwaysVisible: e.alwaysVisible,
		Extent: e.extent, Priority: e.priority, Interval: e.interval,
	}
	if e.owned {
		f.Owner = server.FormerOwner
	}
	return f
}

func newWorldCopy(s *server.Server) *worldCopy {
	c := &worldCopy{copier: new(persist.Copier)}
	for i, k := range s.Source().World.Kinds {
		c.tables = append(c.tables, savedTable{name: k.Type.Name, of: s.Types().Entities[i].Go, layout: k.Public()})
	}
	return c
}

// prepareNext allocates and touches the next copy's memory, which would otherwise be half of the tick's wait.
func (c *worldCopy) prepareNext() *worldCopy {
	next := &worldCopy{slices.Clone(c.tables), c.copier.Next()}
	for i := range next.tables {
		t := &next.tables[i]
		room := len(t.entities) + len(t.entities)/8
		t.entities, t.copied = make([]savedEntity, room), make([]bool, room)
		for j := range room {
			t.entities[j].id, t.copied[j] = 0, false
		}
	}
	return next
}

// copyEntities keeps the order of the game's loops: the awake first, and then the dormant.
func (t *savedTable) copyEntities(k *world.Kind, copier *persist.Copier) {
	if len(t.entities) < len(k.All) {
		t.entities, t.copied = make([]savedEntity, len(k.All)), make([]bool, len(k.All))
	}
	t.entities = t.entities[:0]
	plan := copier.Plan(t.of)
	var l prefetch.List
	var batch [32]*world.Entity
	for awake := range slices.Chunk(k.Awake, len(batch)) {
		t.copyBatch(awake, plan, &l)
	}
	dormant := batch[:0]
	for rank, e := range k.All {
		if !t.copied[rank] {
			dormant = append(dormant, e)
		}
		if len(dormant) == len(batch) || rank == len(k.All)-1 {
			t.copyBatch(dormant, plan, &l)
			dormant = batch[:0]
		}
	}
}

func (t *savedTable) copyBatch(batch []*world.Entity, plan *persist.Plan, l *prefetch.List) {
	const from, to = unsafe.Offsetof(world.Entity{}.Index), unsafe.Offsetof(world.Entity{}.Origin)
	for _, e := range batch {
		l.Add(prefetch.Of(e).Part(from, to-from)) // Entity.Head would wait, to check e for nil
	}
	l.Fetch()
	for _, e := range batch {
		if e.Dead || t.copied[e.Rank] {
			continue
		}
		t.entities, t.copied[e.Rank] = t.entities[:len(t.entities)+1], true
		s, a := &t.entities[len(t.entities)-1], &e.Access
		s.id, s.value, s.zones, s.team = e.ID, plan.Copy(e.Value), a.Zones, a.Team
		s.extent, s.priority, s.interval, s.sibling = e.Extent, e.Priority, e.Interval, e.Sibling()
		s.owned, s.private, s.alwaysVisible, s.asleep = a.Owner != 0, a.Private, e.Global(), e.Asleep
	}
}
