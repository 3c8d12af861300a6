package world

import (
	"math"
	"unsafe"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/history"
)

// Everywhere is a reach without limit whose square still fits a float32.
const Everywhere = 1e18

// An Entity is the server's record of one of the game's values. Its fields are grouped by reader, so that each
// needs few cache lines.
type Entity struct {
	Public AudienceState // what a stranger receives

	Index     int32 // reused after the entity has gone
	Interval  int32 // least frames between updates; see SetPacing
	ID        uint64
	Kind      *Kind
	Value     unsafe.Pointer
	node      *node // nil until it has had a parent or a child
	Priority  float32
	teleports uint32
	Extent    float32
	Dead      bool
	// Asleep hides the entity from the game's loops. It is captured until its rest is on record, and then is Dormant.
	Asleep, Dormant bool
	// Indexed says that the spatial index holds the entity in its grids of dormant ones.
	Indexed bool
	// Mirrored marks a copy of an entity that another region keeps, and Elsewhere a Dead one that lives on in another.
	Mirrored, Elsewhere bool
	// KeeperAsleep is Asleep of a mirror's original.
	KeeperAsleep bool
	Rank         int32 // its place in Kind.All

	Access      Access
	globalIndex int32  // its place in World.Globals, plus one
	touchedIn   uint32 // the low half of a tick
	Origin      Origin
	// audiences are for the viewers in audienceViewers, if they receive something else.
	audiences [len(audienceViewers)]*AudienceState
	withheld  *history.Track // see withheld.go
}

var (
	audienceViewers = [...]schema.Viewer{schema.Owner, schema.Teammate, schema.PredictingStranger, schema.PredictingTeammate}
	audienceIndex   = [schema.Viewers]int{schema.Teammate: 1, schema.PredictingStranger: 2, schema.PredictingTeammate: 3}
)

// Hot returns the part of an entity that capturing it reads.
func (e *Entity) Hot() prefetch.Span { return prefetch.Start(e, unsafe.Offsetof(e.Access)) }

// Head returns the part of an entity that says who may see it.
func (e *Entity) Head() prefetch.Span {
	return prefetch.Start(&e.Index, unsafe.Offsetof(e.Origin)-unsafe.Offsetof(e.Index))
}

// Access is who may see an entity.
type Access struct {
	Owner uint64 // an observer's ID, or 0
	// Authority is the ID of the observer whose version of the entity counts, or 0.
	Authority uint64
	Zones     []string
	Team      string
	Private   bool
}

// ChangeAccess edits who may see the entity.
func (e *Entity) ChangeAccess(change func(*Access)) {
	was := e.Access
	change(&e.Access)
	for i, changed := range [...]bool{schema.Owner - 1: e.Access.Owner != was.Owner, schema.Teammate - 1: e.Access.Team != was.Team} {
		if changed && e.audiences[i] != nil {
			e.audiences[i].newViewers = true
		}
	}
}

// Origin says whose predicted step spawned an entity, so that the client can match it with its own.
type Origin struct {
	By  uint64
	Key int64
}

// An AudienceState is an entity as one kind of viewer receives it. Each has a history of its own, so that not even
// the age of a usable baseline depends on hidden fields.
type AudienceState struct {
	Steady   SteadyAges
	stillFor int8 // frames
	movedFar bool // its last move was more than rounding
	// newViewers is set from a change of owner or team to the next capture.
	newViewers bool
	// lease is for how many more captures a state for predicting viewers is kept.
	lease    uint8
	Audience *AudienceLayout
	history.Track
	statusSince int64 // frame
	Refs        []uint64
	reliable    *[]int32 // lanes, as of the last FieldChange
}

// SteadyAges say for how long a moving entity has been as it is now, in frames up to 255. All are 0 for one at rest.
type SteadyAges struct {
	// Up to Moving it has not rested or teleported, and from there up to OtherStatus it had a different status.
	Moving, OtherStatus uint8
	// Up to Contiguous the history has a version for each frame, with rotations folded the same way.
	Contiguous uint8
	// Up to OnlyMotion nothing has changed but its motions.
	OnlyMotion uint8
}

// Changes is what a frame has brought for one entity. Bit v is set if the state for the audience v has changed.
type Changes uint8

const (
	// Resting is shifted by v in the same way, for a state that is at rest.
	Resting Changes = 1 << (schema.Teammate + 1)
	// NewRefs says that a reference in any state has changed, which a client may be unable to see.
	NewRefs = Resting << (schema.Teammate + 1)
	// Slowed says that the entity has an Interval.
	Slowed = NewRefs << 1

	everyViewer = Resting - 1
)

// For returns the state that a viewer receives.
func (e *Entity) For(v schema.Viewer) *AudienceState {
	switch {
	case v == schema.Stranger:
	case e.audiences[audienceIndex[v]] != nil:
		return e.audiences[audienceIndex[v]]
	case v == schema.PredictingTeammate && e.audiences[audienceIndex[schema.Teammate]] != nil:
		return e.audiences[audienceIndex[schema.Teammate]]
	}
	return &e.Public
}

// ChangesFor returns bit 0 and the Resting bit of what a frame has brought for a viewer of the entity with an Index.
func (w *World) ChangesFor(index int32, v schema.Viewer, frame int64) Changes {
	if v < schema.PredictingStranger {
		return w.Changes[index] >> v.Audience()
	}
	state := w.At(index).For(v)
	return state.changes(frame, state.Audience.Status(state.Row(state.Newest())).Resting())
}

// Predict has the next capture include the state for a viewer that predicts. Call it before every frame.
func (w *World) Predict(e *Entity, v schema.Viewer) {
	if e.Kind.layouts[v] == e.Kind.layouts[v.Audience()] {
		return
	}
	state := &e.audiences[audienceIndex[v]]
	if *state == nil {
		*state = new(AudienceState)
		w.Touch(e)
	}
	(*state).lease = 3 // a Sender still reads it in the frame after its last
}

// StepsSkip reports whether the entity is asleep on the server that keeps it.
func (e *Entity) StepsSkip() bool { return e.Asleep && (!e.Mirrored || e.KeeperAsleep) }

// Captured reports whether the entity is alive and has been in a frame.
func (e *Entity) Captured() bool { return !e.Dead && e.Public.IsOpen() }

// Global reports whether the entity is seen from anywhere.
func (e *Entity) Global() bool { return e.globalIndex != 0 }

// Teleport marks the entity's next position as a jump.
func (e *Entity) Teleport() { e.teleports++ }

// NoteTouch says that the game has spawned, fetched or changed the entity, and reports whether that is new in a tick.
func (e *Entity) NoteTouch(tick int64) (first bool) {
	first, e.touchedIn = e.touchedIn != uint32(tick), uint32(tick)
	return first
}

// Teleports counts the jumps so far.
func (e *Entity) Teleports() uint32 { return e.teleports }

// A CullInfo is what every observer reads of an entity in every frame, packed apart so that it stays in the cache.
// Assembly reads Pos as its first bytes.
type CullInfo struct {
	Pos geom.Vec3
	// The entity is in range within Reach, plus the observer's own radius times ObserverShare.
	Reach, ObserverShare float32
	// Invalidated is 1 if something has changed that decides who may see the entity, or as which Viewer. It is a number
	// so that loops can use it without branching.
	Invalidated uint8
	// These are copied from the Kind and the Entity.
	Placed    bool
	lastMove2 uint16 // the top half of a float32; it is not copied, but fills a gap
	Interval  int32
	Priority  float32
}

// LastMove returns roughly how far the entity went in the last frame in which it moved.
func (c *CullInfo) LastMove() float32 {
	return float32(math.Sqrt(float64(math.Float32frombits(uint32(c.lastMove2) << 16))))
}

// NoEntity is an Index that no entity has. Its CullInfo is always in range, and never changed.
const NoEntity = 0
