package record

import (
	"fmt"
	"maps"
	"strconv"
	"sync"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/registry"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/server/world"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// A capture is one frame as it leaves the tick: copied out, but not yet compared, converted or compressed.
type capture struct {
	tick int64
	// A capture after a gap holds every entity, and lists none as gone.
	afterGap bool
	gone     []uint64
	items    []item
	packed   []byte
	refs     []uint64
}

// An item is an entity or, with no ID, a message. Its bytes and references follow those of the one before.
type item struct {
	id           uint64
	typeIndex    int
	player, team string
	bytes, refs  int
	jumped       bool
}

var captures = sync.Pool{New: func() any { return new(capture) }}

func (c *capture) size() int {
	return int(unsafe.Sizeof(*c)) + len(c.items)*int(unsafe.Sizeof(item{})) + len(c.packed) + 8*(len(c.refs)+len(c.gone))
}

func (c *capture) release() {
	*c = capture{gone: c.gone[:0], items: c.items[:0], packed: c.packed[:0], refs: c.refs[:0]}
	captures.Put(c)
}

// add takes the capture's bytes and references, with the item's appended.
func (c *capture) add(it item, packed []byte, refs []uint64) {
	it.bytes, it.refs = len(packed)-len(c.packed), len(refs)-len(c.refs)
	c.items, c.packed, c.refs = append(c.items, it), packed, refs
}

// A capturer is the part of a Recorder that runs on the tick's goroutine.
type capturer struct {
	recorder *Recorder
	server   *afterimage.Server
	source   *snapshot.Source
	types    *registry.Types
	name     func(*afterimage.Peer) string

	next *capture
	// tookLast says that the last frame was taken, so that dormant entities can be passed over.
	tookLast  bool
	names     map[uint64]string // of owners, by peer
	teleports []uint32          // by entity index
}

func newCapturer(r *Recorder, s *afterimage.Server, name func(*afterimage.Peer) string) *capturer {
	return &capturer{
		recorder: r, server: s, source: unwrap.Server(s).Source(), types: unwrap.Server(s).Types(), name: name,
		next: new(capture), names: map[uint64]string{},
	}
}

func (c *capturer) at(moment server.Moment) {
	switch moment {
	case server.Stepped:
		for p := range c.server.Left() {
			delete(c.names, peerID(p))
		}
		if c.source.World.IsRegion() && c.source.Frame%int64(c.source.Cadence.SendRate) == 0 {
			c.forgetDeparted()
		}
	case server.Captured:
		tick := c.source.Cadence.Tick(c.source.Frame)
		hasRoom := c.recorder.hasRoom(tick)
		if hasRoom {
			c.take(tick)
			c.recorder.push(c.next)
		} else {
			c.next.release()
		}
		c.next, c.tookLast = captures.Get().(*capture), hasRoom
	}
}

func (c *capturer) sent(message int, value unsafe.Pointer, only *server.Peer) {
	it := item{typeIndex: message, player: c.nameOf((*afterimage.Peer)(only))}
	packed, refs := c.types.Messages[message].Marshal(c.next.packed, c.next.refs, value, nil)
	c.next.add(it, packed, refs)
}

func (c *capturer) take(tick int64) {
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
		if !c.tookLast {
			entities = kind.All
		}
		for _, e := range entities {
			if !e.Dead {
				c.copy(e)
			}
		}
	}
}

func (c *capturer) copy(e *world.Entity) {
	it := item{id: e.ID, typeIndex: e.Kind.Index, team: e.Access.Team}
	it.jumped = (e.Teleports()-c.teleports[e.Index])%schema.Reattachment != 0
	c.teleports[e.Index] = e.Teleports()
	if owner := e.Access.Owner; owner != 0 {
		it.player = c.names[owner]
		if it.player == "" {
			it.player = c.nameOf(c.server.Owner(afterimage.Entity(e.ID)))
			c.names[owner] = it.player
		}
	}
	packed, refs := e.Kind.Binding.MarshalOr(c.next.packed, c.next.refs, e.Value, e.LastCaptured)
	c.next.add(it, packed, refs)
}

// forgetDeparted drops the names of the players that are in other regions.
func (c *capturer) forgetDeparted() {
	present := map[uint64]bool{}
	for p := range c.server.Peers() {
		present[peerID(p)] = true
	}
	maps.DeleteFunc(c.names, func(owner uint64, _ string) bool { return !present[owner] })
}

func (c *capturer) nameOf(p *afterimage.Peer) string {
	if p == nil {
		return ""
	}
	if c.name != nil {
		if name := c.name(p); name != "" {
			return fmt.Sprintf("%.255s", name)
		}
	}
	return strconv.FormatUint(peerID(p), 10)
}

func peerID(p *afterimage.Peer) uint64 { return unwrap.Peer(p).Sender().ID }
