// Package world is the server's store of entities. Once a frame it quantizes the game's structs into the history
// that all clients' packets are built from.
package world

import (
	"unsafe"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/history"
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/schema"
)

// Everywhere is a reach without limit whose square still fits a float32.
const Everywhere = 1e18

// An Entity is the server's record of one of the game's values. What every frame reads comes first.
type Entity struct {
	Index     int32 // reused after the entity has gone
	Interval  int32 // least frames between updates
	ID        uint64
	Kind      *Kind
	Value     unsafe.Pointer
	family    *family // nil until it has had a parent or a child
	teleports uint32
	Extent    float32
	Dead      bool
	// Asleep hides the entity from the game's loops. It is captured until its rest is on record, and then is Dormant.
	Asleep, Dormant bool
	// Filed is the spatial index's note that it holds the entity among those that never move.
	Filed bool
	// Mirrored marks a copy of an entity that another region keeps, and Elsewhere a Dead one that lives on in another.
	Mirrored, Elsewhere bool
	Rank                int32 // its place in Kind.All
	globalIndex         int32 // plus one

	Access Access
	Public Copy // what a stranger receives

	Priority float32
	Origin   Origin
	special  [schema.Teammate]*Copy // for the other viewers, if they receive something else
}

// Hot returns the part of an entity that every frame reads.
func (e *Entity) Hot() prefetch.Span { return prefetch.Start(e, unsafe.Offsetof(e.Public)+hotBytes) }

// Head returns the part of an entity that says who may see it.
func (e *Entity) Head() prefetch.Span { return prefetch.Start(e, unsafe.Offsetof(e.Public)) }

// HotPublic is Public.Hot, without the load that would check e for nil.
func (e *Entity) HotPublic() prefetch.Span { return e.Hot().From(unsafe.Offsetof(e.Public)) }

// Access is who may see an entity.
type Access struct {
	Owner uint64 // an observer's ID, or 0
	// Authority is the ID of the observer whose version of the entity counts, or 0.
	Authority uint64
	Zones     []string
	Team      string
	Private   bool
}

// Origin says whose predicted step spawned an entity, so that the client can match it with its own.
type Origin struct {
	By  uint64
	Key int64
}

// A Copy is an entity as one kind of viewer receives it. Each has a history of its own, so that not even the age of
// a usable baseline depends on hidden fields.
type Copy struct {
	Changed int64 // the last frame that had news
	Form    *Form
	// underWay counts the newest versions that came on consecutive frames, with no rest or teleport among them.
	underWay int16
	stillFor int8 // frames
	brisk    bool // its last move was more than rounding
	history.Track
	Refs []uint64

	reliable []int32 // as last noted
}

const hotBytes = 88 // up to the blobs

// Hot returns the part of a Copy that coding a record reads.
func (c *Copy) Hot() prefetch.Span { return prefetch.Start(c, hotBytes) }

// UnderWay returns how many of the newest versions came on consecutive frames, with no rest or teleport among them.
func (c *Copy) UnderWay() int { return min(int(c.underWay), c.Len()) }

// For returns the Copy that a viewer receives.
func (e *Entity) For(v schema.Viewer) *Copy {
	if v == 0 || e.special[v-1] == nil {
		return &e.Public
	}
	return e.special[v-1]
}

// Captured reports whether the entity is alive and has been in a frame.
func (e *Entity) Captured() bool { return !e.Dead && e.Public.IsOpen() }

// Global reports whether the entity is seen from anywhere.
func (e *Entity) Global() bool { return e.globalIndex != 0 }

// Teleport marks the entity's next position as a jump.
func (e *Entity) Teleport() { e.teleports++ }

// Teleports counts the jumps so far.
func (e *Entity) Teleports() uint32 { return e.teleports }

// A Marker is what every observer reads of an entity in every frame, packed apart so that it stays in the cache.
// Assembly reads Pos as its first bytes.
type Marker struct {
	Pos geom.Vec3
	// The entity is in range within Reach, plus the observer's own radius times ObserverShare.
	Reach, ObserverShare float32
	// Reviewed is 1 if something has changed that decides who may see the entity, or as which Viewer. It is a number
	// so that loops can use it without branching.
	Reviewed uint8
}

// NoEntity is an Index that no entity has. Its Marker is always in range, and never changed.
const NoEntity = 0
