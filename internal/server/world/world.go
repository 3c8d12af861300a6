// Package world is the server's store of entities. The game changes its structs freely, so once a frame they are
// quantized into a history, from which all clients' packets are built.
//
// An ID is never reused, and an Index only once no observer or rewind can need its entity. A frame is
// UpdateHierarchy, a Capture of each awake entity, Sweep, and after the packets EndFrame. Start reading at Capturer.
package world

import (
	"log/slog"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/protocol/clock"
)

// An ID is a serial number above the entity's Index, so IDs are never reused, sort by age, and need no map.
const (
	// IndexBits is the room for an Index.
	IndexBits = 24
	// MaxEntities is how many entities can exist at once.
	MaxEntities = 1 << IndexBits
	chunkSize   = 256
)

// Config is fixed for a World's life.
type Config struct {
	Cadence       clock.Cadence
	HistoryFrames int
	RewindFrames  int
	IgnoreHeight  bool // leave height out of distances
	Log           *slog.Logger
}

// A World holds entities. The game changes it between frames; during one, any number of goroutines may read it.
type World struct {
	Kinds []*Kind
	// CullInfo and Changes go by entity Index.
	CullInfo []CullInfo
	Changes  []Changes
	// Invalidated lists the Index of each entity whose CullInfo says so.
	Invalidated []int32
	// Epoch counts frames, and may wrap.
	Epoch uint32
	// Globals are seen from anywhere. InvalidatedGlobals are those of them invalidated in this Epoch.
	Globals, InvalidatedGlobals []*Entity
	// NewlyDormant became dormant in this Epoch. Unindexed counts the Indexed entities that have since woken or gone.
	NewlyDormant []*Entity
	Unindexed    int
	// FieldChanges are those since the last frame, in order.
	FieldChanges []FieldChange
	// ChangedRoots are the roots of the trees in which any entity was invalidated in this Epoch, and those just detached.
	ChangedRoots []*Entity

	attachable  []*Kind
	uncompacted []*node
	exposures   exposures

	config Config
	chunks []*[chunkSize]Entity
	used   int32
	free   []int32
	dead   []*Entity
	serial uint64
	// These two are only in a region.
	byID, remainsByID map[uint64]*Entity
	endedIn           []int64 // by Index, for remains
	count             int
	faults            atomic.Int64
	anyDormant        atomic.Bool // in this frame
	row, lanes        []int32
}

// New returns an empty World.
func New(config Config) *World {
	return &World{
		config: config, Epoch: 1, used: NoEntity + 1,
		CullInfo: []CullInfo{NoEntity: {Reach: Everywhere}}, Changes: []Changes{NoEntity: 0}, endedIn: []int64{NoEntity: 0},
	}
}

// Config returns what the World was made with.
func (w *World) Config() *Config { return &w.config }

// Len returns the number of live entities.
func (w *World) Len() int { return w.count }

// Capacity is more than any entity's Index.
func (w *World) Capacity() int { return max(len(w.chunks), 1) * chunkSize }

// Faults counts the values that were clamped, cut or held back.
func (w *World) Faults() int64 { return w.faults.Load() }

// At returns the entity with an Index.
func (w *World) At(index int32) *Entity {
	// Indexing the chunk would read its first byte, to check it for nil, and so cost a cache miss.
	chunk := unsafe.Pointer(w.chunks[uint32(index)/chunkSize])
	return (*Entity)(unsafe.Add(chunk, uintptr(uint32(index)%chunkSize)*unsafe.Sizeof(Entity{})))
}

// Find returns the live entity with an ID, or nil.
func (w *World) Find(id uint64) *Entity {
	if w.IsRegion() {
		return w.byID[id]
	}
	if index := int32(id % MaxEntities); index != NoEntity && index < w.used {
		if e := w.At(index); e.ID == id && !e.Dead {
			return e
		}
	}
	return nil
}

// Prefetch asks for the record that Find will read.
func (w *World) Prefetch(l *prefetch.List, id uint64) {
	if index := int32(id % MaxEntities); index < w.used && len(w.chunks) > 0 {
		l.Add(w.At(index).Head())
	}
}

// Spawn adds an entity whose value must stay where it is until the Kind's Release.
func (w *World) Spawn(k *Kind, value unsafe.Pointer) *Entity { return w.Admit(k, value, 0) }

// Admit is Spawn for an entity that has an ID from another region, or 0 to get a new one.
func (w *World) Admit(k *Kind, value unsafe.Pointer, id uint64) *Entity {
	index := w.takeIndex()
	if !w.IsRegion() {
		id = w.NewID()<<IndexBits | uint64(index)
	} else if id == 0 {
		id = w.NewID()
	}
	e := w.add(k, value, id, index)
	if k.Public().Attachable {
		w.syncParent(e)
	}
	return e
}

func (w *World) add(k *Kind, value unsafe.Pointer, id uint64, index int32) *Entity {
	w.count++
	e := w.At(index)
	*e = Entity{
		Index: index, ID: id, Kind: k, Value: value,
		Access: Access{Private: k.Private}, Rank: int32(len(k.All)),
	}
	w.CullInfo[index], w.Changes[index] = CullInfo{Placed: k.Placed}, 0
	if w.IsRegion() {
		w.byID[id] = e
	}
	k.All, k.Awake = append(k.All, e), append(k.Awake, e)
	k.addToOrder(e)
	w.SetGlobal(e, k.AlwaysVisible)
	w.SetPacing(e, k.Interval, k.Priority)
	return e
}

func (w *World) takeIndex() int32 {
	if last := len(w.free) - 1; last >= 0 {
		index := w.free[last]
		w.free = w.free[:last]
		return index
	}
	return w.newIndex()
}

func (w *World) newIndex() int32 {
	if w.used == MaxEntities {
		panic("afterimage: a world holds at most 16,777,215 entities")
	}
	if int(w.used) >= len(w.chunks)*chunkSize {
		w.chunks = append(w.chunks, new([chunkSize]Entity))
	}
	w.used, w.CullInfo, w.Changes = w.used+1, append(w.CullInfo, CullInfo{}), append(w.Changes, 0)
	w.endedIn = append(w.endedIn, 0)
	return w.used - 1
}

// Discard ends an entity, with no remains. Its record lasts until the end of the next frame, so that every observer notices.
func (w *World) Discard(e *Entity) {
	w.unlink(e)
	w.unindex(e)
	w.dropGlobal(e)
	last := e.Kind.All[len(e.Kind.All)-1]
	e.Kind.All[e.Rank], last.Rank = last, e.Rank
	e.Kind.All = e.Kind.All[:len(e.Kind.All)-1]
	e.Dead = true
	if e.Mirrored {
		e.Kind.Mirrored--
	}
	delete(w.byID, e.ID)
	w.Invalidate(e)
	w.dead = append(w.dead, e)
	w.count--
}

// Wake has an entity captured again.
func (w *World) Wake(e *Entity) {
	e.Asleep = false
	if e.Dormant {
		w.unindex(e)
		e.Dormant = false
		e.Kind.Awake = append(e.Kind.Awake, e)
	}
}

// Touch has a sleeping entity captured and indexed once more, and leaves it asleep.
func (w *World) Touch(e *Entity) {
	asleep := e.Asleep
	w.Wake(e)
	e.Asleep = asleep
}

func (w *World) unindex(e *Entity) {
	if e.Indexed {
		e.Indexed = false
		w.Unindexed++
	}
}

// Invalidate makes observers check again whether they may see an entity.
func (w *World) Invalidate(e *Entity) {
	if info := &w.CullInfo[e.Index]; info.Invalidated == 0 {
		info.Invalidated, w.Invalidated = 1, append(w.Invalidated, e.Index)
	}
}

// SetGlobal says whether an entity is seen from anywhere. One without a position always is.
func (w *World) SetGlobal(e *Entity, global bool) {
	w.Touch(e)
	if !global && e.Kind.Placed {
		w.dropGlobal(e)
	} else if !e.Global() {
		w.Globals = append(w.Globals, e)
		e.globalIndex = int32(len(w.Globals))
	}
	w.SetExtent(e, e.Extent)
	w.Invalidate(e)
}

func (w *World) dropGlobal(e *Entity) {
	if e.Global() {
		last := w.Globals[len(w.Globals)-1]
		w.Globals[e.globalIndex-1], last.globalIndex = last, e.globalIndex
		w.Globals, e.globalIndex = w.Globals[:len(w.Globals)-1], 0
	}
}

// SetExtent sets the radius of the entity itself, which adds to the distance from which it is seen.
func (w *World) SetExtent(e *Entity, extent float32) {
	w.Touch(e)
	info := &w.CullInfo[e.Index]
	e.Extent, info.Reach, info.ObserverShare = extent, extent+e.Kind.Radius, 0
	if e.Global() {
		info.Reach = Everywhere
	} else if e.Kind.Radius == 0 {
		info.ObserverShare = 1
	}
}

// SetPacing sets the least frames between an entity's updates, and its priority.
func (w *World) SetPacing(e *Entity, interval int32, priority float32) {
	info := &w.CullInfo[e.Index]
	e.Interval, e.Priority, info.Interval, info.Priority = interval, priority, interval, priority
}

// Sweep follows the capture. It drops the dead and the dormant from each Kind's Awake.
func (w *World) Sweep() {
	if w.HasHierarchy() {
		w.placeChildren()
	}
	for _, index := range w.Invalidated {
		if e := w.At(index); e.Global() {
			w.InvalidatedGlobals = append(w.InvalidatedGlobals, e)
		}
	}
	if !w.anyDormant.Swap(false) && len(w.dead) == 0 {
		return
	}
	for _, k := range w.Kinds {
		k.Awake = slices.DeleteFunc(k.Awake, func(e *Entity) bool {
			if e.Dormant && !e.Dead {
				w.NewlyDormant = append(w.NewlyDormant, e)
				w.noteDormant(e)
			}
			return e.Dormant || e.Dead
		})
		if len(w.dead) > 0 {
			k.ordered = slices.DeleteFunc(k.ordered, func(e *Entity) bool { return e.Dead })
		}
	}
}

// EndFrame frees the dead, whom every observer has now dropped.
func (w *World) EndFrame(frame int64) {
	w.freeDead(frame)
	for _, index := range w.Invalidated {
		w.CullInfo[index].Invalidated = 0
	}
	for _, e := range w.NewlyDormant {
		w.Changes[e.Index] = Resting * everyViewer
	}
	clear(w.FieldChanges)
	w.Invalidated, w.FieldChanges = w.Invalidated[:0], w.FieldChanges[:0]
	w.dead, w.InvalidatedGlobals, w.NewlyDormant = w.dead[:0], w.InvalidatedGlobals[:0], w.NewlyDormant[:0]
	w.Epoch++
}
