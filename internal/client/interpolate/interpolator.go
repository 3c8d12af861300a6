// Package interpolate draws a replica at one render time into the game's own structs. It blends between the samples
// that have arrived, extrapolates beyond them, and fades out the difference when late ones come.
//
// The render time never goes back, and an entity costs nothing in a frame unless it moves or has new samples. Start
// reading at Interpolator.Draw; motion.go has the path of one entity.
package interpolate

import (
	"fmt"
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// An Interpolator draws entities. A Draw visits only those that are awake or batched.
type Interpolator struct {
	Views []*TypeView
	// Time is that of the last Draw, in ticks.
	Time float64
	// Lead is how many ticks ahead of that the controlled entities are.
	Lead float64

	replica  *replica.Replica
	cadence  clock.Cadence
	byID     map[uint64]*RenderedEntity
	lastID   uint64
	awake    []*RenderedEntity
	entering []*RenderedEntity // in this Draw
	// referring are the entities that hold references, which can change when any other comes or goes.
	referring         []*RenderedEntity
	membershipChanged bool
	handovers         []*handover
	// recorded is set for a playback, which has all its samples and no messages.
	recorded bool
	// former has the NetIDs of the last Interpolator's entities, which an input or a message may still name.
	former map[uint64]wire.NetID
	screen *Screen // of the last Interpolator, until the first Draw
	hierarchy
	batch
	updates int64 // counts the calls of ClearEvents

	scratch []float64
	ids     []uint64
	row     []int32
	saved   bind.Values
}

// New returns an Interpolator that listens to a replica. views has one for each of the replica's types.
func New(r *replica.Replica, cadence clock.Cadence, views []*TypeView) *Interpolator {
	ip := &Interpolator{Views: views, replica: r, cadence: cadence, byID: map[uint64]*RenderedEntity{}}
	for _, t := range r.Types {
		ip.scratch = make([]float64, max(len(ip.scratch), 2*poseLen(t)))
		if n := poseLen(t); n <= maxBatchedPose {
			ip.trajectoryLen = max(ip.trajectoryLen, 2*n)
		}
	}
	r.Listener = ip
	return ip
}

// PlayRecorded draws a replica that will receive no more. Its entities have the IDs that they had on another screen.
func (ip *Interpolator) PlayRecorded(r *replica.Replica) {
	const unusedIDs = 1 << 62
	ip.recorded, ip.lastID = true, unusedIDs
	ip.SwitchReplica(r, false)
}

func poseLen(t *replica.Type) (longest int) {
	for _, l := range t.Layouts {
		longest = max(longest, l.PoseLen)
	}
	return longest
}

// Find returns the entity on screen with an ID, or nil.
func (ip *Interpolator) Find(id uint64) *RenderedEntity { return ip.byID[id] }

// resolve returns the ID of the entity on screen that had a slot in a frame, or 0. ref is the slot plus one.
func (ip *Interpolator) resolve(ref uint32, frame int64) uint64 {
	if ref == 0 {
		return 0
	}
	if src := ip.replica.Find(int(ref-1), frame); src != nil && src.User != nil && (src.Left == 0 || src.Left > frame) {
		return src.User.(*RenderedEntity).ID
	}
	return 0
}

// Awake returns the entities, on screen or not, that have new samples or are moving, apart from the batched.
func (ip *Interpolator) Awake() []*RenderedEntity { return ip.awake }

// Referring returns the entities on screen whose samples hold references.
func (ip *Interpolator) Referring() []*RenderedEntity { return ip.referring }

// Active counts the entities that the next Draw will visit.
func (ip *Interpolator) Active() int { return len(ip.awake) + ip.batchSize }

// Idle reports whether drawing later would change nothing.
func (ip *Interpolator) Idle() bool { return ip.Active() == 0 }

// Sampled implements replica.Listener.
func (ip *Interpolator) Sampled(src *replica.Entity, frame int64) {
	e, _ := src.User.(*RenderedEntity)
	if e == nil {
		if src.Retired || src.Left != 0 && float64(ip.cadence.Tick(src.Left)) <= ip.Time {
			return
		}
		e = newRenderedEntity(src, ip.Views[src.Type.Index])
		src.User = e
		e.view.noteDeparture(e)
	} else if ip.extendRun(e, src, frame) {
		return
	}
	ip.wake(e)
	// A sample beyond the one that the entity is heading for changes nothing yet.
	e.stale = e.stale || frame < e.nextFrame && frame >= e.beforeFrame
}

// Departed implements replica.Listener.
func (ip *Interpolator) Departed(src *replica.Entity) {
	if e, _ := src.User.(*RenderedEntity); e != nil {
		e.view.noteDeparture(e)
		ip.wake(e)
	}
}

func (ip *Interpolator) wake(e *RenderedEntity) {
	if e.batched {
		ip.unbatch(e)
	}
	if !e.awake {
		e.awake, ip.awake = true, append(ip.awake, e)
	}
}

// ClearEvents starts a frame, whether or not it will have a Draw: it clears what the last one did.
func (ip *Interpolator) ClearEvents() {
	ip.updates++
	ip.membershipChanged = false
	for _, v := range ip.Views {
		v.clearEvents()
	}
}

// Draw brings every value to a time, which must not be earlier than the last.
func (ip *Interpolator) Draw(t float64) error {
	frame := ip.cadence.Frame(int64(math.Floor(t)))
	ip.drawBatch(t, frame)
	// Entries and exits come before any value is drawn, so that references resolve within one Draw.
	for _, e := range ip.awake {
		ip.enterOrExit(e, frame)
	}
	ip.enterAll()
	ip.enterChildren(frame)
	if ip.membershipChanged {
		ip.removeGone()
	}
	stillAwake := ip.awake[:0]
	for i, e := range ip.awake {
		ip.prefetchAfter(i, t)
		if e.controlled {
			e.awake = false
		} else if e.ID != 0 && !e.gone {
			if err := ip.draw(e, t, frame); err != nil {
				return fmt.Errorf("the server sent a %s that cannot be decoded: %w", e.Type.Name, err)
			}
		}
		if e.awake {
			stillAwake = append(stillAwake, e)
		}
	}
	clear(ip.awake[len(stillAwake):])
	ip.drawHandovers(t - ip.Time)
	ip.awake, ip.Time, ip.replica.DrawnFrame = stillAwake, t, frame
	ip.lastDraw = ip.updates
	ip.markMovedChildren()
	if ip.membershipChanged {
		for _, e := range ip.referring {
			ip.updateRefs(e)
		}
	}
	if ip.screen != nil {
		ip.screen.end()
		ip.screen = nil
	}
	return nil
}

// prefetchAfter loads the coming entities into the cache in stages, each a pointer deeper than the last.
func (ip *Interpolator) prefetchAfter(i int, t float64) {
	const lookAhead, undrawn = 4, 4
	if i+3*lookAhead >= len(ip.awake) {
		return
	}
	e := ip.awake[i+2*lookAhead]
	prefetch.Value(ip.awake[i+3*lookAhead].renderState)
	prefetch.Slice(e.memory)
	prefetch.Value((*byte)(e.Value))
	prefetch.Value(e.Entity)
	if next := ip.awake[i+lookAhead]; t >= next.until {
		next.Prefetch(undrawn)
	}
}

func (ip *Interpolator) enterOrExit(e *RenderedEntity, frame int64) {
	switch {
	case e.gone:
		e.awake = false
	case e.Left != 0 && (e.Left <= frame || e.controlled) && (ip.recorded || !e.awaitsFields()):
		// One that came and went between two draws is never shown.
		e.gone, e.awake, e.User, e.Retired = true, false, nil, true
		if e.ID != 0 {
			delete(ip.byID, e.ID)
			e.view.Version++
			e.view.Despawned, ip.membershipChanged = append(e.view.Despawned, e), true
		}
	case e.ID == 0 && e.Samples[0].Frame <= frame:
		ip.entering = append(ip.entering, e)
	}
}

// enterAll brings the entering on screen. It runs after the exits, for which a returning entity must wait.
func (ip *Interpolator) enterAll() {
	for _, v := range ip.Views {
		v.dropGone()
	}
	for _, e := range ip.entering {
		switch {
		case e.mustWait():
		case e.attachable():
			ip.waiting = append(ip.waiting, e)
		default:
			ip.enter(e)
		}
	}
	clear(ip.entering)
	ip.entering = ip.entering[:0]
}

func (ip *Interpolator) enter(e *RenderedEntity) {
	if ip.screen == nil || !ip.screen.reuse(e) {
		if !ip.recorded || e.ShownAs == 0 || ip.byID[e.ShownAs] != nil {
			ip.lastID++
			e.ShownAs = ip.lastID
		}
		e.ID, e.Value, e.view.Spawned = e.ShownAs, e.view.Binding.New(1), append(e.view.Spawned, e)
	}
	e.view.Version++
	ip.byID[e.ID], e.view.All, ip.membershipChanged = e, append(e.view.All, e), true
}

func (ip *Interpolator) removeGone() {
	isGone := func(e *RenderedEntity) bool { return e.gone }
	for _, v := range ip.Views {
		if len(v.Despawned) > 0 {
			v.All = slices.DeleteFunc(v.All, isGone)
		}
	}
	ip.referring = slices.DeleteFunc(ip.referring, isGone)
}

// hasMoved reports whether an entity is in Moved. A batched one is asked about only in a Draw.
func (ip *Interpolator) hasMoved(e *RenderedEntity) bool { return e.batched || e.movedIn == ip.updates }

func (ip *Interpolator) noteMoved(e *RenderedEntity) {
	if !ip.hasMoved(e) {
		e.movedIn, e.view.Moved = ip.updates, append(e.view.Moved, e)
	}
}
