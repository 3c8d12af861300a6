// Package interpolate draws a replica at one render time into the game's own structs.
package interpolate

import (
	"fmt"
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/protocol/clock"
)

// A Interpolator draws entities. Only those with something to do cost anything in a Draw.
type Interpolator struct {
	Views []*TypeView
	// Time is that of the last Draw, in ticks.
	Time float64

	replica  *replica.Replica
	cadence  clock.Cadence
	byID     map[uint64]*RenderedEntity
	lastID   uint64
	awake    []*RenderedEntity
	entering []*RenderedEntity // in this Draw
	// referring are the actors that hold references, which can change when any other comes or goes.
	referring         []*RenderedEntity
	membershipChanged bool
	families
	flight
	updates int64

	scratch []float64
	ids     []uint64
	row     []int32
}

// New returns a Stage that listens to a replica. The casts go by the replica's types.
func New(r *replica.Replica, cadence clock.Cadence, views []*TypeView) *Interpolator {
	ip := &Interpolator{Views: views, replica: r, cadence: cadence, byID: map[uint64]*RenderedEntity{}}
	for _, t := range r.Types {
		ip.scratch = make([]float64, max(len(ip.scratch), 2*poseLen(t)))
		if n := poseLen(t); n <= maxGlidingPose {
			ip.courseLen = max(ip.courseLen, 2*n)
		}
	}
	r.Listener = ip
	return ip
}

func poseLen(t *replica.Type) (longest int) {
	for _, l := range t.Layouts {
		longest = max(longest, l.PoseLen)
	}
	return longest
}

// Find returns the actor on screen with an ID, or nil.
func (ip *Interpolator) Find(id uint64) *RenderedEntity { return ip.byID[id] }

// Resolve returns the ID of the actor on screen that had a slot in a frame, or 0. name is the slot plus one.
func (ip *Interpolator) Resolve(name uint32, frame int64) uint64 {
	if name == 0 {
		return 0
	}
	if e := ip.replica.Find(int(name-1), frame); e != nil && e.User != nil && (e.Left == 0 || e.Left > frame) {
		return e.User.(*RenderedEntity).ID
	}
	return 0
}

// Idle reports whether drawing later would change nothing.
func (ip *Interpolator) Idle() bool { return len(ip.awake) == 0 && ip.gliding == 0 }

// Sampled implements replica.Listener.
func (ip *Interpolator) Sampled(e *replica.Entity, frame int64) {
	a, _ := e.User.(*RenderedEntity)
	if a == nil {
		if e.Retired || e.Left != 0 && float64(ip.cadence.Tick(e.Left)) <= ip.Time {
			return
		}
		a = newRenderedEntity(e, ip.Views[e.Type.Index])
		e.User = a
		a.view.note(a)
	} else if ip.extend(a, e, frame) {
		return
	}
	ip.wake(a)
	// A sample beyond the one that the actor is heading for changes nothing yet.
	a.stale = a.stale || frame < a.nextFrame && frame >= a.beforeFrame
}

// Departed implements replica.Listener.
func (ip *Interpolator) Departed(e *replica.Entity) {
	if a, _ := e.User.(*RenderedEntity); a != nil {
		a.view.note(a)
		ip.wake(a)
	}
}

func (ip *Interpolator) wakeIfGliding(a *RenderedEntity) {
	if a.gliding {
		ip.wake(a)
	}
}

func (ip *Interpolator) wake(a *RenderedEntity) {
	if a.gliding {
		ip.land(a)
	}
	if !a.awake {
		a.awake, ip.awake = true, append(ip.awake, a)
	}
}

// ClearEvents clears what the last Draw did, for a frame in which there is nothing to draw.
func (ip *Interpolator) ClearEvents() {
	ip.updates++
	ip.membershipChanged = false
	for _, c := range ip.Views {
		c.clearEvents()
	}
}

// Draw brings every value to a time, which must not be earlier than the last.
func (ip *Interpolator) Draw(t float64) error {
	frame := ip.cadence.Frame(int64(math.Floor(t)))
	ip.glide(t, frame)
	// Comings and goings are next, so that references resolve within one Draw.
	for _, a := range ip.awake {
		ip.enterOrExit(a, frame)
	}
	ip.admit()
	ip.enterChildren(frame)
	if ip.membershipChanged {
		ip.tidy()
	}
	stillAwake := ip.awake[:0]
	for i, a := range ip.awake {
		if ip.prefetchAfter(i, t); a.driven {
			a.awake = false
		} else if a.ID != 0 && !a.gone {
			if err := ip.draw(a, t, frame); err != nil {
				return fmt.Errorf("the server sent a %s that cannot be decoded: %w", a.Type.Name, err)
			}
		}
		if a.awake {
			stillAwake = append(stillAwake, a)
		}
	}
	clear(ip.awake[len(stillAwake):])
	ip.awake, ip.Time, ip.replica.DrawnFrame = stillAwake, t, frame
	ip.lastDraw = ip.updates
	ip.bridge(t)
	ip.carry()
	if ip.membershipChanged {
		for _, a := range ip.referring {
			ip.relink(a)
		}
	}
	return nil
}

// prefetchAfter has the next few awake actors each fetch one pointer further.
func (ip *Interpolator) prefetchAfter(i int, t float64) {
	const lookAhead = 4
	if i+3*lookAhead >= len(ip.awake) {
		return
	}
	a := ip.awake[i+2*lookAhead]
	prefetch.Value(ip.awake[i+3*lookAhead].renderState)
	prefetch.Slice(a.memory)
	prefetch.Value((*byte)(a.Value))
	prefetch.Value(a.Entity)
	if a = ip.awake[i+lookAhead]; t >= a.until {
		const undrawn = 4
		a.Prefetch(undrawn, undrawn)
	}
}

func (ip *Interpolator) enterOrExit(a *RenderedEntity, frame int64) {
	switch {
	case a.gone:
		a.awake = false
	case a.Left != 0 && (a.Left <= frame || a.driven) && !a.awaitsFields():
		// One that came and went between two draws is never shown.
		a.gone, a.awake, a.User, a.Retired = true, false, nil, true
		if a.ID != 0 {
			delete(ip.byID, a.ID)
			a.view.Despawned, ip.membershipChanged = append(a.view.Despawned, a), true
		}
	case a.ID == 0 && a.Samples[0].Frame <= frame:
		ip.entering = append(ip.entering, a)
	}
}

// admit follows the exits of a Draw.
func (ip *Interpolator) admit() {
	for _, c := range ip.Views {
		c.dropGone()
	}
	for _, a := range ip.entering {
		switch {
		case a.MustWait():
		case a.attachable():
			ip.waiting = append(ip.waiting, a)
		default:
			ip.enter(a)
		}
	}
	clear(ip.entering)
	ip.entering = ip.entering[:0]
}

func (ip *Interpolator) enter(a *RenderedEntity) {
	ip.lastID++
	a.ID, a.Value = ip.lastID, a.view.Binding.New(1)
	ip.byID[a.ID] = a
	a.view.All, a.view.Spawned, ip.membershipChanged = append(a.view.All, a), append(a.view.Spawned, a), true
}

func (ip *Interpolator) tidy() {
	isGone := func(a *RenderedEntity) bool { return a.gone }
	for _, c := range ip.Views {
		if len(c.Despawned) > 0 {
			c.All = slices.DeleteFunc(c.All, isGone)
		}
	}
	ip.referring = slices.DeleteFunc(ip.referring, isGone)
}
