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
	// settings is the block from which the next is cut, and settingsCount counts those in all blocks.
	settings      []settings
	settingsCount int
}

// A savedEntity is smaller than an Entity, since the tick waits for every byte.
type savedEntity struct {
	id        uint64
	value     unsafe.Pointer
	*settings // shared with the entity before, if they are the same
}

type settings struct {
	zones []string // the server replaces these, and never changes them
	team  string
	plainSettings
}

type plainSettings struct {
	extent, priority                      float32
	interval, sibling                     int32
	owned, private, alwaysVisible, asleep bool
}

func (e *settings) facts() Facts {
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

// takeReady returns the memory that has been made ready for a server's next save, if any.
func takeReady(s *server.Server) *worldCopy {
	if ready := s.NextSave().Swap(nil); ready != nil {
		return (*ready).(*worldCopy)
	}
	return newWorldCopy(s)
}

// Prepare spares the next Take the wait for memory, if the world has grown since the last. Call it on the tick's
// goroutine, and its result on another.
func Prepare(s *server.Server) func() {
	c := takeReady(s)
	var counts []int
	for _, k := range s.Source().World.Kinds {
		counts = append(counts, len(k.All))
	}
	return func() {
		for i, count := range counts {
			if t := &c.tables[i]; len(t.entities) < count {
				t.reserve(count, count)
				c.copier.Plan(t.of).Reserve(count)
			}
		}
		s.NextSave().Store(new(any(c)))
	}
}

// prepareNext makes the next copy's memory ready, which would otherwise be over half of the tick's wait.
func (c *worldCopy) prepareNext() *worldCopy {
	next := &worldCopy{slices.Clone(c.tables), c.copier.Next()}
	for i, t := range c.tables {
		next.tables[i].reserve(len(t.entities), t.settingsCount)
	}
	return next
}

// reserve allocates a little more than is asked, and touches its pages.
func (t *savedTable) reserve(entities, distinct int) {
	entities, distinct = entities+entities/8, distinct+distinct/8
	t.entities, t.copied, t.settings = make([]savedEntity, entities), make([]bool, entities), make([]settings, distinct)
	for i := range t.entities {
		t.entities[i].id, t.copied[i] = 0, false
	}
	for i := range t.settings {
		t.settings[i].extent = 0
	}
	t.settings, t.settingsCount = t.settings[:0], 0
}

// copyEntities keeps the order of the game's loops: the awake first, and then the dormant.
func (t *savedTable) copyEntities(k *world.Kind, copier *persist.Copier) {
	if len(t.entities) < len(k.All) {
		t.entities, t.copied = make([]savedEntity, len(k.All)), make([]bool, len(k.All))
	}
	t.entities = t.entities[:0]
	plan := copier.Plan(t.of)
	var batch [256]*world.Entity
	t.copyBatch(k.Awake, plan)
	dormant := batch[:0]
	for rank, e := range k.All {
		if !t.copied[rank] {
			dormant = append(dormant, e)
		}
		if len(dormant) == len(batch) || rank == len(k.All)-1 {
			t.copyBatch(dormant, plan)
			dormant = batch[:0]
		}
	}
}

func (t *savedTable) copyBatch(batch []*world.Entity, plan *persist.Plan) {
	const from, to = unsafe.Offsetof(world.Entity{}.Index), unsafe.Offsetof(world.Entity{}.Origin)
	const ahead = 12
	for i, e := range batch {
		if i+ahead < len(batch) {
			prefetch.Of(batch[i+ahead]).Part(from, to-from).Fetch() // Entity.Head would wait, to check for nil
		}
		if e.Dead || t.copied[e.Rank] {
			continue
		}
		t.entities, t.copied[e.Rank] = append(t.entities, savedEntity{e.ID, plan.Copy(e.Value), t.settingsOf(e)}), true
	}
}

// settingsOf takes any zones to differ, since reading them would miss the cache.
func (t *savedTable) settingsOf(e *world.Entity) *settings {
	a := &e.Access
	plain := plainSettings{e.Extent, e.Priority, e.Interval, e.Sibling(), a.Owner != 0, a.Private, e.Global(), e.Asleep}
	if n := len(t.settings); n > 0 {
		if last := &t.settings[n-1]; len(last.zones)+len(a.Zones) == 0 && last.team == a.Team && last.plainSettings == plain {
			return last
		}
	}
	if len(t.settings) == cap(t.settings) {
		t.settings = make([]settings, 0, min(1+t.settingsCount, 512))
	}
	t.settings, t.settingsCount = append(t.settings, settings{a.Zones, a.Team, plain}), t.settingsCount+1
	return &t.settings[len(t.settings)-1]
}
