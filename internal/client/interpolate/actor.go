package interpolate

import (
	"math"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

// An RenderedEntity is an entity being drawn. It is small, as a game reads thousands of them in a frame.
type RenderedEntity struct {
	*replica.Entity
	// ID is this client's own name for it, and 0 until it is on screen.
	ID    uint64
	Value unsafe.Pointer
	*renderState
}

// A renderState is the rest of an Actor.
type renderState struct {
	// Shown is the sample that the fields which do not blend come from. Its row is not valid.
	Shown replica.Sample
	// Confirmed is the last frame that a driven actor was checked against.
	Confirmed int64

	view       *TypeView
	projection *bind.Projection
	awake      bool
	gliding    bool
	gone       bool
	leaving    bool // in its cast's departures
	referring  bool
	discrete   []int32 // the lanes of Shown that do not blend
	teleports  uint32
	refs       []uint64

	driven bool
	// rewritten says that the value may differ from Shown anywhere. released keeps a fade across the next sample.
	rewritten, released bool
	movedIn             int64 // the last update in which it joined Moved
	// reliable overrides its lanes, for the letters after the frame reliableSince.
	reliable      []int32
	reliableSince int64
	fieldsFrame   int64 // of the last letter
	fieldsClosed  bool

	// The course holds until a time, unless a sample between beforeFrame and nextFrame makes it stale.
	course                 pose.Trajectory
	until                  float64
	beforeFrame, nextFrame int64
	stale                  bool
	// A correction is hidden by an offset that shrinks to nothing over a time.
	offset             []float64
	fadeStart, fadeEnd float64
	drawn              []float64
	memory             []float64 // of all the poses above

	tie
}

func newRenderedEntity(e *replica.Entity, view *TypeView) *RenderedEntity {
	n := poseLen(e.Type)
	memory := make([]float64, 4*n)
	a := &RenderedEntity{Entity: e, renderState: &renderState{view: view, until: math.Inf(-1)}}
	a.memory, a.drawn, a.offset = memory, memory[:n:n], memory[n:2*n:2*n]
	a.course.Use(memory[2*n:])
	return a
}

// Refs returns the IDs that the value's references hold.
func (a *RenderedEntity) Refs() []uint64 { return a.refs }

// show steps the fields that do not blend through every sample up to the i-th. It reports whether the actor has
// jumped, so that what was drawn before no longer counts.
func (ip *Interpolator) show(a *RenderedEntity, i int) (jumped bool, err error) {
	first := i
	for a.projection != nil && !a.rewritten && first > 0 && a.Samples[first-1].Frame > a.Shown.Frame {
		first--
	}
	for ; first <= i && err == nil; first++ {
		if s := &a.Samples[first]; s.Frame > a.Shown.Frame {
			var cut bool
			cut, err = ip.showSample(a, s)
			jumped = jumped || cut
		}
	}
	return jumped, err
}

func (ip *Interpolator) showSample(a *RenderedEntity, s *replica.Sample) (jumped bool, err error) {
	l, row, was := a.Layout(s), a.Row(s), a.Shown
	first, status := a.projection == nil, l.Status(row)
	reshaped := first || s.Viewer != was.Viewer && a.view.Binding.For(s.Viewer) != a.projection
	if reshaped || len(a.reliable) != len(l.Reliable) {
		a.reliable, a.reliableSince = l.ReliableLanes(a.reliable[:0], row), s.Frame
	}
	row = ip.withReliable(a, l, row)
	lanes := row[l.MotionLanes:len(l.Lanes)]
	// A change of hands keeps the pose on screen, if it has the same form.
	handedOver := a.rewritten && !first && l.PoseLen == a.projection.Layout.PoseLen
	jumped = reshaped && !handedOver || status.Teleports() != a.teleports && !a.released
	reshaped = reshaped || a.rewritten
	a.Shown, a.teleports, a.rewritten, a.released = *s, status.Teleports(), false, false

	sameExtras := s.Extras == was.Extras
	if !reshaped && !sameExtras {
		sameExtras = slices.EqualFunc(s.Extras.Blobs, was.Extras.Blobs, (*replica.Blob).Equal) &&
			slices.Equal(ip.RefsOf(&a.Shown), a.refs)
	}
	if !reshaped && sameExtras && s.Viewer == was.Viewer && slices.Equal(lanes, a.discrete) {
		return jumped, nil
	}

	if !first {
		a.view.beginChange(a)
		defer a.view.endChange(a)
	}
	if reshaped {
		if !first {
			a.view.Binding.ZeroDescribed(a.Value) // of what it no longer receives
		}
		a.projection, was.Extras = a.view.Binding.For(s.Viewer), nil
		a.projection.SetRow(a.Value, row)
	}
	a.discrete = append(a.discrete[:0], lanes...)
	a.projection.SetDiscrete(a.Value, row)
	if s.Extras != nil && (reshaped || !sameExtras) {
		err = ip.showExtras(a, was.Extras)
	}
	return jumped, err
}

func (ip *Interpolator) showExtras(a *RenderedEntity, was *replica.Extras) error {
	p, extras := a.projection, a.Shown.Extras
	if was == nil && p.Layout.MaxInitialBytes > 0 {
		if err := p.SetInitial(a.Value, extras.Initial); err != nil {
			return err
		}
	}
	for i, blob := range extras.Blobs {
		if was == nil || !blob.Equal(was.Blobs[i]) {
			if err := p.SetBlob(a.Value, i, blob.Bytes()); err != nil {
				return err
			}
		}
	}
	a.refs = append(a.refs[:0], ip.RefsOf(&a.Shown)...)
	if p.Layout.MaxRefs > 0 {
		p.SetRefs(a.Value, a.refs)
		if !a.referring {
			a.referring, ip.referring = true, append(ip.referring, a)
		}
	}
	return nil
}

// RefsOf returns the IDs that a sample's references stand for now, in scratch space.
func (ip *Interpolator) RefsOf(s *replica.Sample) []uint64 {
	ip.ids = ip.ids[:0]
	if extras := s.Extras; extras != nil {
		for _, name := range extras.Refs {
			ip.ids = append(ip.ids, ip.Resolve(name, extras.RefsFrame))
		}
	}
	return ip.ids
}

// onScreen returns references with those emptied whose targets have gone, in scratch space.
func (ip *Interpolator) onScreen(refs []uint64) []uint64 {
	ip.ids = append(ip.ids[:0], refs...)
	for i, id := range ip.ids {
		if ip.byID[id] == nil {
			ip.ids[i] = 0
		}
	}
	return ip.ids
}

// relink follows the coming and going of an actor's targets.
func (ip *Interpolator) relink(a *RenderedEntity) {
	ids := ip.RefsOf(&a.Shown)
	if a.driven && !a.Shown.Delegated {
		ids = ip.onScreen(a.refs) // prediction chooses its targets
	}
	if !slices.Equal(ids, a.refs) {
		a.refs = append(a.refs[:0], ids...)
		a.view.beginChange(a)
		a.projection.SetRefs(a.Value, a.refs)
		a.view.endChange(a)
	}
}

// Newest writes the latest sample that has arrived into a zero value, with no smoothing, and returns its tick.
func (ip *Interpolator) Newest(a *RenderedEntity, value unsafe.Pointer) (tick int64, err error) {
	s := &a.Samples[len(a.Samples)-1]
	return ip.cadence.Tick(s.Frame), ip.Write(a, s, value)
}
