// Package playback draws a replica at one render time into the game's own structs.
package playback

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/bind"
	"github.com/afterimage/afterimage/internal/clock"
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/replica"
)

// Values is the typed side of a Cast.
type Values interface {
	// New returns a zero value, and Zero makes one zero again.
	New() unsafe.Pointer
	Zero(a *Actor)
	Copy(to, from unsafe.Pointer)
	// Changing and Changed bracket a change to fields that do not blend.
	Changing(a *Actor)
	Changed(a *Actor)
	// Forget drops the changes noted so far.
	Forget()
}

// A Cast is the entities of one type that are on screen, and what the last Draw did to them.
type Cast struct {
	Binding *bind.Binding
	Values  Values

	// All is in order of appearance.
	All                       []*Actor
	Spawned, Moved, Despawned []*Actor

	departures
}

// A Stage draws entities. Only those with something to do cost anything in a Draw.
type Stage struct {
	Casts []*Cast
	// Time is that of the last Draw, in ticks.
	Time float64

	replica  *replica.Replica
	cadence  clock.Cadence
	byID     map[uint64]*Actor
	lastID   uint64
	awake    []*Actor
	entering []*Actor // in this Draw
	// referring are the actors that hold references, which can change when any other comes or goes.
	referring   []*Actor
	castChanged bool
	families
	flight
	updates int64

	scratch []float64
	ids     []uint64
	row     []int32
}

// NewStage returns a Stage that listens to a replica. The casts go by the replica's types.
func NewStage(r *replica.Replica, cadence clock.Cadence, casts []*Cast) *Stage {
	st := &Stage{Casts: casts, replica: r, cadence: cadence, byID: map[uint64]*Actor{}}
	for _, t := range r.Types {
		st.scratch = make([]float64, max(len(st.scratch), 2*poseLen(t)))
		if n := poseLen(t); n <= maxGlidingPose {
			st.courseLen = max(st.courseLen, 2*n)
		}
	}
	r.Listener = st
	return st
}

func poseLen(t *replica.Type) (longest int) {
	for _, l := range t.Layouts {
		longest = max(longest, l.PoseLen)
	}
	return longest
}

// Find returns the actor on screen with an ID, or nil.
func (st *Stage) Find(id uint64) *Actor { return st.byID[id] }

// Resolve returns the ID of the actor on screen that had a slot in a frame, or 0. name is the slot plus one.
func (st *Stage) Resolve(name uint32, frame int64) uint64 {
	if name == 0 {
		return 0
	}
	if e := st.replica.Find(int(name-1), frame); e != nil && e.User != nil && (e.Left == 0 || e.Left > frame) {
		return e.User.(*Actor).ID
	}
	return 0
}

// Idle reports whether drawing later would change nothing.
func (st *Stage) Idle() bool { return len(st.awake) == 0 && st.gliding == 0 }

// Sampled implements replica.Listener.
func (st *Stage) Sampled(e *replica.Entity, frame int64) {
	a, _ := e.User.(*Actor)
	if a == nil {
		if e.Retired || e.Left != 0 && float64(st.cadence.Tick(e.Left)) <= st.Time {
			return
		}
		a = newActor(e, st.Casts[e.Type.Index])
		e.User = a
		a.cast.note(a)
	} else if st.extend(a, e, frame) {
		return
	}
	st.wake(a)
	// A sample beyond the one that the actor is heading for changes nothing yet.
	a.stale = a.stale || frame < a.nextFrame && frame >= a.beforeFrame
}

// Departed implements replica.Listener.
func (st *Stage) Departed(e *replica.Entity) {
	if a, _ := e.User.(*Actor); a != nil {
		a.cast.note(a)
		st.wake(a)
	}
}

func (st *Stage) wakeIfGliding(a *Actor) {
	if a.gliding {
		st.wake(a)
	}
}

func (st *Stage) wake(a *Actor) {
	if a.gliding {
		st.land(a)
	}
	if !a.awake {
		a.awake, st.awake = true, append(st.awake, a)
	}
}

// Rest clears what the last Draw did, for a frame in which there is nothing to draw.
func (st *Stage) Rest() {
	st.updates++
	st.castChanged = false
	for _, c := range st.Casts {
		clear(c.Despawned)
		c.Spawned, c.Moved, c.Despawned = c.Spawned[:0], c.Moved[:0], c.Despawned[:0]
		c.Values.Forget()
	}
}

// Draw brings every value to a time, which must not be earlier than the last.
func (st *Stage) Draw(t float64) error {
	frame := st.cadence.Frame(int64(math.Floor(t)))
	st.glide(t, frame)
	// Comings and goings are next, so that references resolve within one Draw.
	for _, a := range st.awake {
		st.enterOrExit(a, frame)
	}
	st.admit()
	st.enterChildren(frame)
	if st.castChanged {
		st.tidy()
	}
	stillAwake := st.awake[:0]
	for i, a := range st.awake {
		if st.prefetchAfter(i, t); a.driven {
			a.awake = false
		} else if a.ID != 0 && !a.gone {
			if err := st.draw(a, t, frame); err != nil {
				return fmt.Errorf("the server sent a %s that cannot be decoded: %w", a.Type.Name, err)
			}
		}
		if a.awake {
			stillAwake = append(stillAwake, a)
		}
	}
	clear(st.awake[len(stillAwake):])
	st.awake, st.Time, st.replica.DrawnFrame = stillAwake, t, frame
	st.lastDraw = st.updates
	st.bridge(t)
	st.carry()
	if st.castChanged {
		for _, a := range st.referring {
			st.relink(a)
		}
	}
	return nil
}

// prefetchAfter has the next few awake actors each fetch one pointer further.
func (st *Stage) prefetchAfter(i int, t float64) {
	const lookAhead = 4
	if i+3*lookAhead >= len(st.awake) {
		return
	}
	a := st.awake[i+2*lookAhead]
	prefetch.Value(st.awake[i+3*lookAhead].role)
	prefetch.Slice(a.memory)
	prefetch.Value((*byte)(a.Value))
	prefetch.Value(a.Entity)
	if a = st.awake[i+lookAhead]; t >= a.until {
		const undrawn = 4
		a.Prefetch(undrawn, undrawn)
	}
}

func (st *Stage) enterOrExit(a *Actor, frame int64) {
	switch {
	case a.gone:
		a.awake = false
	case a.Left != 0 && (a.Left <= frame || a.driven) && !a.awaitsFields():
		// One that came and went between two draws is never shown.
		a.gone, a.awake, a.User, a.Retired = true, false, nil, true
		if a.ID != 0 {
			delete(st.byID, a.ID)
			a.cast.Despawned, st.castChanged = append(a.cast.Despawned, a), true
		}
	case a.ID == 0 && a.Samples[0].Frame <= frame:
		st.entering = append(st.entering, a)
	}
}

// admit follows the exits of a Draw.
func (st *Stage) admit() {
	for _, c := range st.Casts {
		c.dropGone()
	}
	for _, a := range st.entering {
		switch {
		case a.MustWait():
		case a.attachable():
			st.waiting = append(st.waiting, a)
		default:
			st.enter(a)
		}
	}
	clear(st.entering)
	st.entering = st.entering[:0]
}

func (st *Stage) enter(a *Actor) {
	st.lastID++
	a.ID, a.Value = st.lastID, a.cast.Values.New()
	st.byID[a.ID] = a
	a.cast.All, a.cast.Spawned, st.castChanged = append(a.cast.All, a), append(a.cast.Spawned, a), true
}

func (st *Stage) tidy() {
	isGone := func(a *Actor) bool { return a.gone }
	for _, c := range st.Casts {
		if len(c.Despawned) > 0 {
			c.All = slices.DeleteFunc(c.All, isGone)
		}
	}
	st.referring = slices.DeleteFunc(st.referring, isGone)
}
