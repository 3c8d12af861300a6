package interpolate

import (
	"math"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

// A RenderedEntity is an entity being drawn. It is small, as a game reads thousands of them in a frame.
type RenderedEntity struct {
	*replica.Entity
	// ID is this client's own number for it, and 0 until it is on screen.
	ID    uint64
	Value unsafe.Pointer
	*renderState
}

// A renderState is the rest of a RenderedEntity.
type renderState struct {
	// Shown is the sample that the fields which do not blend come from. Its row is not valid.
	Shown replica.Sample
	// Confirmed is the last frame that a controlled entity was checked against.
	Confirmed int64
	// Mark is for prediction to use.
	Mark int

	view       *TypeView
	projection *bind.Projection
	awake      bool
	batched    bool
	gone       bool
	hidden     bool // see override.go
	leaving    bool // in its view's departures
	referring  bool
	discrete   []int32 // the lanes of Shown that do not blend
	teleports  uint32
	refs       []uint64

	controlled bool
	// rewritten says that the value may differ from Shown anywhere. released holds from the end of
	// control until the next sample is shown.
	rewritten, released bool
	movedIn             int64 // the last update in which it joined Moved
	// reliable overrides the reliable lanes, and takes the messages after the frame reliableSince.
	reliable      []int32
	reliableSince int64
	fieldsFrame   int64 // of the last field message
	fieldsClosed  bool

	// The trajectory holds until a time, unless a sample between beforeFrame and nextFrame makes it stale.
	trajectory             pose.Trajectory
	until                  float64
	beforeFrame, nextFrame int64
	stale                  bool
	// A correction is hidden by an offset that shrinks to nothing over a time.
	offset             []float64
	fadeStart, fadeEnd float64
	drawn              []float64 // without a handover's offset
	handover           *handover
	memory             []float64 // of all the poses above

	attachment
}

func newRenderedEntity(src *replica.Entity, view *TypeView) *RenderedEntity {
	n := poseLen(src.Type)
	memory := make([]float64, 4*n)
	e := &RenderedEntity{Entity: src, renderState: &renderState{view: view, until: math.Inf(-1)}}
	e.memory, e.drawn, e.offset = memory, memory[:n:n], memory[n:2*n:2*n]
	e.trajectory.Use(memory[2*n:])
	return e
}

// Gone reports whether the entity has left the screen for good.
func (e *RenderedEntity) Gone() bool { return e.gone }

// Projection returns how the entity's value is bound.
func (e *RenderedEntity) Projection() *bind.Projection { return e.projection }

// Drawn returns the pose on screen, but for the offset of a handover.
func (e *RenderedEntity) Drawn() []float64 { return e.drawn[:e.projection.Layout.PoseLen] }

// Refs returns the IDs that the value's references hold.
func (e *RenderedEntity) Refs() []uint64 { return e.refs }

// show steps the fields that do not blend through every sample up to the i-th. It reports whether the entity has
// jumped, so that what was drawn before no longer counts.
func (ip *Interpolator) show(e *RenderedEntity, i int) (jumped bool, err error) {
	first := i
	for e.projection != nil && !e.rewritten && first > 0 && e.Samples[first-1].Frame > e.Shown.Frame {
		first--
	}
	for ; first <= i && err == nil; first++ {
		if s := &e.Samples[first]; s.Frame > e.Shown.Frame {
			var jump bool
			jump, err = ip.showSample(e, s)
			jumped = jumped || jump
		}
	}
	return jumped, err
}

func (ip *Interpolator) showSample(e *RenderedEntity, s *replica.Sample) (jumped bool, err error) {
	l, row, was := e.Layout(s), e.Row(s), e.Shown
	first, teleports := e.projection == nil, e.Teleports(s)
	newLayout := first || s.Viewer != was.Viewer && e.view.Binding.For(s.Viewer) != e.projection
	if first || ip.recorded || len(e.reliable) != len(l.Reliable) || newLayout && !e.sameAudience(s.Viewer) {
		e.reliable, e.reliableSince = l.ReliableLanes(e.reliable[:0], row), s.Frame
	}
	row = ip.withReliable(e, l, row)
	lanes := row[l.MotionLanes:len(l.Lanes)]
	jumped = newLayout || teleports != e.teleports
	setAll := newLayout || e.rewritten
	e.Shown, e.teleports, e.rewritten, e.released = *s, teleports, false, false

	sameExtras := s.Extras == was.Extras
	if !setAll && !sameExtras {
		sameExtras = slices.EqualFunc(s.Extras.Blobs, was.Extras.Blobs, (*replica.Blob).Equal) &&
			slices.Equal(ip.RefsOf(&e.Shown), e.refs)
	}
	if !setAll && sameExtras && s.Viewer == was.Viewer && slices.Equal(lanes, e.discrete) {
		return jumped, nil
	}

	if !first {
		e.view.beginChange(e)
		defer e.view.endChange(e)
	}
	if setAll {
		if !first {
			e.view.Binding.ZeroDescribed(e.Value) // of what it no longer receives
		}
		e.projection, was.Extras = e.view.Binding.For(s.Viewer), nil
		e.projection.SetRow(e.Value, row)
	}
	e.discrete = append(e.discrete[:0], lanes...)
	e.projection.SetDiscrete(e.Value, row)
	if s.Extras != nil && (setAll || !sameExtras) {
		err = ip.showExtras(e, was.Extras)
	}
	return jumped, err
}

// sameAudience reports whether a viewer receives the same reliable lanes as that of the sample shown.
func (e *RenderedEntity) sameAudience(v schema.Viewer) bool {
	return e.view.Binding.For(v.Audience()) == e.view.Binding.For(e.Shown.Viewer.Audience())
}

func (ip *Interpolator) showExtras(e *RenderedEntity, was *replica.Extras) error {
	p, extras := e.projection, e.Shown.Extras
	if was == nil && p.Layout.MaxInitialBytes > 0 {
		if err := p.SetInitial(e.Value, extras.Initial); err != nil {
			return err
		}
	}
	for i, blob := range extras.Blobs {
		if was == nil || !blob.Equal(was.Blobs[i]) {
			if err := p.SetBlob(e.Value, i, blob.Bytes()); err != nil {
				return err
			}
		}
	}
	e.refs = append(e.refs[:0], ip.RefsOf(&e.Shown)...)
	if p.Layout.MaxRefs > 0 {
		p.SetRefs(e.Value, e.refs)
		if !e.referring {
			e.referring, ip.referring = true, append(ip.referring, e)
		}
	}
	return nil
}

// RefsOf returns the IDs that a sample's references stand for now, in scratch space.
func (ip *Interpolator) RefsOf(s *replica.Sample) []uint64 {
	ip.ids = ip.ids[:0]
	if extras := s.Extras; extras != nil {
		for _, ref := range extras.Refs {
			ip.ids = append(ip.ids, ip.resolve(ref, extras.RefsFrame))
		}
	}
	return ip.ids
}

// onScreen returns a copy of refs, in scratch space, with 0 for each target that has gone.
func (ip *Interpolator) onScreen(refs []uint64) []uint64 {
	ip.ids = append(ip.ids[:0], refs...)
	for i, id := range ip.ids {
		if ip.byID[id] == nil {
			ip.ids[i] = 0
		}
	}
	return ip.ids
}

// updateRefs resolves an entity's references again, since their targets may have entered or left the screen.
func (ip *Interpolator) updateRefs(e *RenderedEntity) {
	ids := ip.RefsOf(&e.Shown)
	if e.controlled && !e.Shown.Delegated {
		ids = ip.onScreen(e.refs) // prediction chooses its targets
	}
	if !slices.Equal(ids, e.refs) {
		e.refs = append(e.refs[:0], ids...)
		e.view.beginChange(e)
		e.projection.SetRefs(e.Value, e.refs)
		e.view.endChange(e)
	}
}

// Newest writes the latest sample that has arrived into a zero value, with no smoothing, and returns its tick.
func (ip *Interpolator) Newest(e *RenderedEntity, value unsafe.Pointer) (tick int64, err error) {
	s := &e.Samples[len(e.Samples)-1]
	return ip.cadence.Tick(s.Frame), ip.WriteSample(e, s, value)
}

// WriteSample sets the replicated fields of a value to one of an entity's samples.
func (ip *Interpolator) WriteSample(e *RenderedEntity, s *replica.Sample, value unsafe.Pointer) error {
	raw := RenderedEntity{Value: value, renderState: &renderState{Shown: *s, referring: true}} // so that it joins no list
	raw.projection = e.view.Binding.For(s.Viewer)
	raw.projection.SetRow(value, e.Row(s))
	if s.Extras == nil {
		return nil
	}
	return ip.showExtras(&raw, nil)
}
