package record

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/files/recording"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/untyped"
	"github.com/afterimage/afterimage/internal/server/world"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// A cast keeps an entity in the theatre for each one in the recording.
type cast struct {
	matching
	theatre *theatre
	world   *world.World
	tables  []schema.Table
	player  string
	actors  map[uint64]*world.Entity // by recorded ID
}

func newCast(header *recording.Header, t *theatre, player string) *cast {
	types := unwrap.Server(t.server).Types()
	c := &cast{
		matching: match(header, types), theatre: t, world: t.source.World, tables: types.Described.Tables, player: player,
		actors: map[uint64]*world.Entity{},
	}
	// Everything is shown, and at once, whatever the game asks for on a real network.
	for _, kind := range c.world.Kinds {
		kind.Settings = world.Settings{Priority: 1, Interval: 1, AlwaysVisible: true}
		kind.Release = func(*world.Entity) {} // the values are not from a Table's pool
	}
	return c
}

// replace makes the world these entities alone, with no blending from where they were.
func (c *cast) replace(all []*recording.Entity) error {
	gone := maps.Clone(c.actors)
	for _, e := range all {
		delete(gone, e.ID)
	}
	return c.apply(&recording.Frame{Gone: slices.Sorted(maps.Keys(gone)), Changed: all}, true)
}

func (c *cast) apply(frame *recording.Frame, jump bool) error {
	for _, id := range frame.Gone {
		c.destroy(id)
	}
	// Spawns come first, so that references find them.
	for _, e := range frame.Changed {
		c.spawn(e)
	}
	for _, e := range frame.Changed {
		if err := c.set(e, jump || e.Jumped); err != nil {
			return err
		}
	}
	return nil
}

func (c *cast) destroy(id uint64) {
	if actor := c.actors[id]; actor != nil {
		c.world.Destroy(actor)
		delete(c.actors, id)
	}
}

func (c *cast) spawn(e *recording.Entity) {
	p := c.entities[e.Type]
	if actor := c.actors[e.ID]; actor != nil && (p == nil || actor.Kind.Index != p.index) {
		c.destroy(e.ID) // only a forged file gives one ID two types
	}
	if p != nil && c.actors[e.ID] == nil {
		c.actors[e.ID] = c.world.Spawn(c.world.Kinds[p.index], reflect.New(p.Go).UnsafePointer())
	}
}

func (c *cast) set(e *recording.Entity, jumped bool) error {
	actor, server := c.actors[e.ID], c.theatre.server
	if actor == nil {
		return nil
	}
	id := afterimage.Entity(actor.ID)
	if owned := e.Owner != "" && e.Owner == c.player; owned {
		server.SetOwner(id, c.theatre.peer)
	} else if actor.Access.Owner != 0 {
		server.SetOwner(id, nil)
	}
	if actor.Access.Team != e.Team {
		server.SetTeam(id, e.Team)
	}
	if jumped {
		server.Teleport(id)
	}
	return c.fill(actor.Value, c.entities[e.Type], e.Integers)
}

func (c *cast) fill(value unsafe.Pointer, p *pair, integers []int64) error {
	recorded, err := p.recorded.Decode(integers, c.rename)
	if err != nil {
		return err
	}
	packed, refs := untyped.Pack(p.described, c.tables, recorded)
	return p.Unmarshal(value, packed, refs)
}

func (c *cast) rename(recorded uint64) uint64 {
	if actor := c.actors[recorded]; actor != nil {
		return actor.ID
	}
	return 0
}

func (c *cast) send(messages []recording.Message) error {
	for _, m := range messages {
		p := c.messages[m.Type]
		if p == nil || m.To != "" && m.To != c.player {
			continue
		}
		value := reflect.New(p.Go).UnsafePointer()
		if err := c.fill(value, p, m.Integers); err != nil {
			return err
		}
		// The game may have lowered the limit since.
		core := unwrap.Server(c.theatre.server)
		if err := core.Everyone().Send(core.Types().Messages[p.index], value); errors.Is(err, afterimage.ErrTooLarge) {
			c.miss(p.recorded.Name)
		} else if err != nil {
			return err
		}
	}
	return nil
}
