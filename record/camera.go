package record

import (
	"fmt"
	"maps"
	"strconv"
	"sync"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/registry"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/server/world"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// A shot is one frame as it leaves the tick: copied out, but not yet compared, converted or compressed.
type shot struct {
	tick int64
	// afterGap shots hold every entity, and list none as gone.
	afterGap bool
	gone     []uint64
	items    []item
	packed   []byte
	refs     []uint64
}

// An item is an entity or, with no ID, a message. Its bytes and references follow those of the one before.
type item struct {
	id           uint64
	kind         int
	player, team string
	bytes, refs  int
	jumped       bool
}

var shots = sync.Pool{New: func() any { return new(shot) }}

func (s *shot) size() int {
	return int(unsafe.Sizeof(*s)) + len(s.items)*int(unsafe.Sizeof(item{})) + len(s.packed) + 8*(len(s.refs)+len(s.gone))
}

func (s *shot) release() {
	*s = shot{gone: s.gone[:0], items: s.items[:0], packed: s.packed[:0], refs: s.refs[:0]}
	shots.Put(s)
}

func (s *shot) add(it item, of *bind.Binding, value unsafe.Pointer) {
	bytes, refs := len(s.packed), len(s.refs)
	s.packed, s.refs = of.Marshal(s.packed, s.refs, value, nil)
	it.bytes, it.refs = len(s.packed)-bytes, len(s.refs)-refs
	s.items = append(s.items, it)
}

// A camera is the part of a Recorder that runs on the tick's goroutine.
type camera struct {
	recorder *Recorder
	server   *afterimage.Server
	source   *snapshot.Source
	types    *registry.Types
	name     func(*afterimage.Peer) string

	next *shot
	// current says that the last frame was taken, so that dormant entities can be passed over.
	current   bool
	names     map[uint64]string // of owners, by peer
	teleports []uint32          // by entity index
}

func newCamera(r *Recorder, server *afterimage.Server, name func(*afterimage.Peer) string) *camera {
	return &camera{
		recorder: r, server: server, source: unwrap.Server(server).Source(), types: unwrap.Server(server).Types(), name: name,
		next: new(shot), names: map[uint64]string{},
	}
}

func (c *camera) at(moment server.Moment) {
	switch moment {
	case server.Stepped:
		for p := range c.server.Left() {
			delete(c.names, numberOf(p))
		}
		if c.source.World.IsRegion() && c.source.Frame%int64(c.source.Cadence.SendRate) == 0 {
			c.forgetDeparted()
		}
	case server.Captured:
		tick := c.source.Cadence.Tick(c.source.Frame)
		admitted := c.recorder.admits(tick)
		if admitted {
			c.take(tick)
			c.recorder.push(c.next)
		} else {
			c.next.release()
		}
		c.next, c.current = shots.Get().(*shot), admitted
	}
}

func (c *camera) sent(message int, value unsafe.Pointer, only *server.Peer) {
	c.next.add(item{kind: message, player: c.nameOf((*afterimage.Peer)(only))}, c.types.Messages[message].Binding, value)
}

func (c *camera) take(tick int64) {
	w := c.source.World
	c.next.tick = tick
	c.teleports = append(c.teleports, make([]uint32, w.Capacity()-len(c.teleports))...)
	for _, index := range w.Invalidated {
		if e := w.At(index); e.Dead {
			c.next.gone = append(c.next.gone, e.ID)
		}
	}
	for _, kind := range w.Kinds {
		entities := kind.Awake
		if !c.current {
			entities = kind.All
		}
		for _, e := range entities {
			if !e.Dead {
				c.copy(e)
			}
		}
	}
}

func (c *camera) copy(e *world.Entity) {
	it := item{id: e.ID, kind: e.Kind.Index, team: e.Access.Team}
	it.jumped = (e.Teleports()-c.teleports[e.Index])%schema.Reattachment != 0
	c.teleports[e.Index] = e.Teleports()
	if owner := e.Access.Owner; owner != 0 {
		if it.player = c.names[owner]; it.player == "" {
			it.player = c.nameOf(c.server.Owner(afterimage.Entity(e.ID)))
			c.names[owner] = it.player
		}
	}
	c.next.add(it, c.types.Entities[it.kind].Binding, e.Value)
}

// forgetDeparted drops the names of the players that are in other regions.
func (c *camera) forgetDeparted() {
	present := map[uint64]bool{}
	for p := range c.server.Peers() {
		present[numberOf(p)] = true
	}
	maps.DeleteFunc(c.names, func(owner uint64, _ string) bool { return !present[owner] })
}

func (c *camera) nameOf(p *afterimage.Peer) string {
	if p == nil {
		return ""
	}
	if c.name != nil {
		if name := c.name(p); name != "" {
			return fmt.Sprintf("%.255s", name)
		}
	}
	return strconv.FormatUint(numberOf(p), 10)
}

func numberOf(p *afterimage.Peer) uint64 {
	f := unwrap.Peer(p).Sender()
	return f.ID
}
