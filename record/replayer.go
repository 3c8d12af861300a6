package record

import (
	"errors"
	"maps"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/files/recording"
	"github.com/afterimage/afterimage/internal/schema/registry"
	"github.com/afterimage/afterimage/internal/server/world"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// maxUnmatched bounds the list of what is unmatched, and maxGoneValues the part of it that is values of enums and tables.
const maxUnmatched, maxGoneValues = 1000, 500

// moreUnmatched stands in that list for what it has no room for.
const moreUnmatched = "..."

// A replayer applies recorded frames to the loopback's server, which has an entity for each one in the recording.
type replayer struct {
	*loopback
	header *recording.Header
	player string
	// These have today's type of the same name, or nil, for each recorded type.
	entityTypes, messageTypes []*registry.Declared
	unmatched                 []string
	entities                  map[uint64]*world.Entity // by recorded ID
}

func newReplayer(header *recording.Header, l *loopback, player string) *replayer {
	r := &replayer{loopback: l, header: header, player: player, entities: map[uint64]*world.Entity{}}
	entities, messages := map[string]*registry.Declared{}, map[string]*registry.Declared{}
	for _, t := range unwrap.Server(l.server).Types().Entities {
		entities[t.Type.Name] = &t.Declared
	}
	for _, t := range unwrap.Server(l.server).Types().Messages {
		messages[t.Type.Name] = &t.Declared
		if t.Reply != nil {
			messages[t.Type.Name] = nil // a request is neither played nor listed as unmatched
		}
	}
	r.entityTypes, r.messageTypes = r.match(header.Entities, entities), r.match(header.Messages, messages)
	// Everything is shown, and at once, whatever the game asks for on a real network.
	for _, kind := range r.source.World.Kinds {
		kind.Settings = world.Settings{Priority: 1, Interval: 1, AlwaysVisible: true}
		kind.Release = func(*world.Entity) {} // the values are not from a Table's pool
	}
	return r
}

// match pairs types by name, each at most once.
func (r *replayer) match(recorded []recording.Field, today map[string]*registry.Declared) (types []*registry.Declared) {
	for _, f := range recorded {
		t, found := today[f.Name]
		delete(today, f.Name)
		if !found {
			r.addUnmatched(f.Name)
		} else if t != nil {
			f.Compare(f.Name, t.Type.Struct(), r.addUnmatched)
		}
		types = append(types, t)
	}
	return types
}

func (r *replayer) addUnmatched(path string) {
	if len(r.unmatched) >= maxUnmatched {
		path = moreUnmatched
	}
	if !slices.Contains(r.unmatched, path) {
		r.unmatched = append(r.unmatched, path)
	}
}

// replace makes the world these entities alone, with no blending from where they were.
func (r *replayer) replace(all []*recording.Entity) {
	gone := maps.Clone(r.entities)
	for _, e := range all {
		delete(gone, e.ID)
	}
	r.apply(&recording.Frame{Gone: slices.Sorted(maps.Keys(gone)), Changed: all}, true)
}

func (r *replayer) apply(frame *recording.Frame, jump bool) {
	for _, id := range frame.Gone {
		r.destroy(id)
	}
	// Spawns come first, so that references find them.
	for _, e := range frame.Changed {
		r.spawn(e)
	}
	for _, e := range frame.Changed {
		r.set(e, jump || e.Jumped)
	}
}

func (r *replayer) destroy(id uint64) {
	if live := r.entities[id]; live != nil {
		r.source.World.Destroy(live)
		delete(r.entities, id)
	}
}

func (r *replayer) spawn(e *recording.Entity) {
	t := r.entityTypes[e.Type]
	if live := r.entities[e.ID]; live != nil && (t == nil || live.Kind.Index != t.Index) {
		r.destroy(e.ID) // only a forged file gives one ID two types
	}
	if t != nil && r.entities[e.ID] == nil {
		r.entities[e.ID] = r.source.World.Spawn(r.source.World.Kinds[t.Index], t.New(1))
	}
}

func (r *replayer) set(e *recording.Entity, jumped bool) {
	live := r.entities[e.ID]
	if live == nil {
		return
	}
	id := afterimage.Entity(live.ID)
	if e.Owner != "" && e.Owner == r.player {
		r.server.SetOwner(id, r.peer)
	} else if live.Access.Owner != 0 {
		r.server.SetOwner(id, nil)
	}
	if live.Access.Team != e.Team {
		r.server.SetTeam(id, e.Team)
	}
	if jumped {
		r.server.Teleport(id)
	}
	r.assign(live.Value, r.entityTypes[e.Type], &r.header.Entities[e.Type], e.Integers)
}

func (r *replayer) assign(value unsafe.Pointer, t *registry.Declared, recorded *recording.Field, integers []int64) {
	decoded, err := recorded.Decode(integers, receiver{r, t})
	if err == nil {
		t.Assign(value, decoded)
	}
	r.fail(err)
}

// A receiver takes the recorded values of one type.
type receiver struct {
	*replayer
	of *registry.Declared
}

func (r receiver) Altered(field string) { r.addUnmatched(r.of.Name() + "." + field) }

func (r receiver) LiveID(recorded uint64) uint64 {
	if live := r.entities[recorded]; live != nil {
		return live.ID
	}
	return 0
}

func (r *replayer) sendMessages(messages []recording.Message) {
	for _, m := range messages {
		t := r.messageTypes[m.Type]
		if t == nil || m.To != "" && m.To != r.player {
			continue
		}
		value := t.New(1)
		r.assign(value, t, &r.header.Messages[m.Type], m.Integers)
		err := unwrap.Server(r.server).Everyone().Send(t.Of.Messages[t.Index], value)
		if errors.Is(err, afterimage.ErrTooLarge) {
			r.addUnmatched(t.Type.Name) // the game has lowered the limit since
		} else {
			r.fail(err)
		}
	}
}
