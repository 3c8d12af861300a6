package world

import (
	"cmp"
	"math"
	"slices"
)

// A player may still have on screen what has been destroyed, so its record and its history stay for Config.RewindFrames.

// untilNextFrame is when an entity ends that has been destroyed since the last.
const untilNextFrame = math.MaxInt64

// Destroy ends an entity, and keeps its remains.
func (w *World) Destroy(e *Entity) {
	keep := w.config.RewindFrames > 0 && e.Captured()
	w.Discard(e)
	if !keep {
		return
	}
	w.endedIn[e.Index], e.Kind.Remains = untilNextFrame, append(e.Kind.Remains, e)
	if w.IsRegion() {
		w.remainsByID[e.ID] = e
	}
}

// DropRemains forgets all that has been destroyed.
func (w *World) DropRemains() {
	for _, k := range w.Kinds {
		for _, e := range k.Remains {
			if w.endedIn[e.Index] == untilNextFrame {
				w.endedIn[e.Index] = 0 // so that freeDead releases it
			} else {
				w.release(e)
			}
		}
		k.Remains = nil
	}
	clear(w.remainsByID)
}

// FindPast is Find, or else returns the remains with an ID.
func (w *World) FindPast(id uint64) *Entity {
	if e := w.Find(id); e != nil || w.IsRegion() {
		return cmp.Or(e, w.remainsByID[id])
	}
	if index := int32(id % MaxEntities); index < w.used && w.endedIn[index] != 0 && w.At(index).ID == id {
		return w.At(index)
	}
	return nil
}

// EndedIn returns the first frame without an entity that FindPast gives.
func (w *World) EndedIn(e *Entity) int64 { return cmp.Or(w.endedIn[e.Index], untilNextFrame) }

func (w *World) freeDead(frame int64) {
	for _, e := range w.dead {
		if w.endedIn[e.Index] == 0 {
			w.release(e)
		} else {
			w.endedIn[e.Index] = frame
		}
	}
	for _, k := range w.Kinds {
		expired := 0
		for ; expired < len(k.Remains) && w.endedIn[k.Remains[expired].Index] < frame-int64(w.config.RewindFrames); expired++ {
			if e := k.Remains[expired]; w.remainsByID[e.ID] == e {
				delete(w.remainsByID, e.ID)
			}
			w.release(k.Remains[expired])
		}
		k.Remains = slices.Delete(k.Remains, 0, expired)
	}
}

func (w *World) release(e *Entity) {
	e.Kind.Release(e)
	e.Public.Close()
	for _, state := range e.audiences {
		if state != nil {
			state.Close()
		}
	}
	if e.withheld != nil {
		e.withheld.Close()
	}
	w.endedIn[e.Index], w.free = 0, append(w.free, e.Index)
}
