// Package rewind is lag compensation: a player aims at what its client drew a moment ago, so the server must see that.
// It works from the history that packets are built from, with the client's own way of drawing, and never changes the
// world.
//
// Start reading at Rewinder.locate. picture.go has what a client drew of others, own.go what it predicted, and
// edits.go what its steps changed.
//
// Each of a client's packets has its acknowledgements beside a view time, which says when each packet arrived. So an
// input needs no list of frames, and a client cannot deny a packet that it builds on.
package rewind

import (
	"math"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/pose"
	"github.com/afterimage/afterimage/internal/server/history"
	"github.com/afterimage/afterimage/internal/server/input"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A View is a moment of the past. With only a Time, it is the true history.
type View struct {
	Time float64
	// Client is whose screen it is. Samples up to Oldest count as having reached it, whatever it says.
	Client *snapshot.Sender
	Oldest float64
	// OwnTime is that of the entities which it predicts, or 0. Drawn, if set, is where it says that it drew its own.
	OwnTime float64
	Drawn   *[]input.Drawn
	// Edits, if set, are the client's changes to the rest. It shows those made before Tick.
	Edits *Edits
	Tick  int64
}

// A Rewinder answers for the last few frames. It only reads the world.
type Rewinder struct {
	source  *snapshot.Source
	world   *world.World
	cadence clock.Cadence
	step    *clock.Step
	frame   int64
	frames  [][]moves // a ring, by Kind

	// Scratch space.
	trajectory pose.Trajectory
	poses      [spaces][]float64
	blobs      [][]byte
	row        []int32
	samples    []sample
	arrivals   []int
}

// The scratch poses.
const (
	located = iota
	written
	offset
	other
	course
	guessed
	actual
	spaces
)

// New returns a Rewinder for a world, which reads the tick under way from step.
func New(source *snapshot.Source, step *clock.Step) *Rewinder {
	w := source.World
	return &Rewinder{source: source, world: w, cadence: source.Cadence, step: step, frames: make([][]moves, w.Config().RewindFrames+1)}
}

func (r *Rewinder) pose(space int, length int) []float64 {
	r.poses[space] = slices.Grow(r.poses[space][:0], length)[:length]
	return r.poses[space]
}

func (r *Rewinder) oldestFrame() int64 { return max(r.frame-int64(len(r.frames)-1), 0) }

// clamp returns the nearest time, in ticks, that the history has.
func (r *Rewinder) clamp(t float64) float64 {
	newest := float64(r.cadence.Tick(r.frame))
	if math.IsNaN(t) {
		return newest
	}
	return min(max(t, float64(r.cadence.Tick(r.oldestFrame()))), newest)
}

// A moment is an entity in a View.
type moment struct {
	state *world.AudienceState
	// frame has the state's fields that do not blend, and time is that of the fields which it lacks.
	frame int64
	time  float64
	pose  []float64
	// edited are the parts that the client had changed itself.
	edited bind.Values
}

// locate fails for an entity that was not there. The pose holds until the next call.
func (r *Rewinder) locate(e *world.Entity, v *View) (m moment, ok bool) {
	if e == nil || !e.Public.IsOpen() {
		return m, false
	}
	if v.Client != nil {
		viewer := v.Client.ViewerOf(e)
		if v.OwnTime > 0 && (e.Kind.Type.Prediction.Includes(viewer) || e.Access.Authority == v.Client.ID) {
			m, ok = r.asPredicted(e, e.For(viewer), v)
		} else {
			m, ok = r.asDrawn(e, e.For(viewer), v)
		}
	}
	if !ok {
		m, ok = r.asItWas(e, &e.Public, v.Time)
	}
	ok = ok && r.applyEdits(e, v, &m)
	return m, ok
}

func (r *Rewinder) asItWas(e *world.Entity, state *world.AudienceState, t float64) (m moment, ok bool) {
	t = r.clamp(t)
	m = moment{state: state, frame: r.cadence.Frame(int64(t)), time: t}
	if !state.IsOpen() || m.frame >= r.world.EndedIn(e) {
		return m, false
	}
	m.pose = r.pose(located, state.Audience.PoseLen)
	return m, r.blend(e, &state.Track, state.Audience.Layout, t, m.pose)
}

// blend draws as a client with every sample would.
func (r *Rewinder) blend(e *world.Entity, track *history.Track, l *schema.Layout, t float64, out []float64) bool {
	frame := r.cadence.Frame(int64(t))
	leg := pose.Leg{Before: r.sampleOf(track, frame-1), From: r.sampleOf(track, frame)}
	if leg.From.Row == nil {
		return false
	}
	if frame+1 < r.world.EndedIn(e) {
		leg.To = r.sampleOf(track, frame+1)
	}
	r.follow(e, l, &leg, t, out)
	return true
}

func (r *Rewinder) follow(e *world.Entity, l *schema.Layout, leg *pose.Leg, t float64, out []float64) (coasts bool) {
	r.trajectory.Use(r.pose(course, 2*l.PoseLen))
	_, coasts = r.trajectory.Follow(l, e.Kind.Type.Smoothing, r.cadence.TickRate, leg, t)
	r.trajectory.At(l, out, t)
	return coasts
}

func (r *Rewinder) sampleOf(track *history.Track, frame int64) pose.Sample {
	if v := track.At(frame); v != history.Lost && frame <= r.frame {
		return pose.Sample{Tick: r.cadence.Tick(frame), Row: track.Row(v)}
	}
	return pose.Sample{}
}

// Write sets a value's declared fields to what they were in a View. It fails if the entity was not there.
func (r *Rewinder) Write(e *world.Entity, v *View, value unsafe.Pointer) bool {
	m, ok := r.locate(e, v)
	if !ok {
		return false
	}
	if m.state != &e.Public {
		r.writeAt(e, &e.Public.Track, e.Public.Audience.Projection, m.time, value)
	}
	var row []int32
	var blobs [][]byte
	withheld, p := e.Withheld()
	if withheld != nil {
		row = r.writeAt(e, withheld, p, m.time, value)
	}
	r.write(&m.state.Track, m.state.Audience.Projection, m.frame, m.pose, value)
	if row != nil {
		if withheld.Blobs() != nil {
			r.blobs = withheld.RestoreBlobs(withheld.At(r.cadence.Frame(int64(m.time))), r.blobs)
			blobs = r.blobs
		}
		e.RestoreRefs(value, r.parentOf(e, &m), blobs)
	}
	m.edited.WriteTo(value)
	return true
}

func (r *Rewinder) writeAt(e *world.Entity, track *history.Track, p *bind.Projection, t float64, value unsafe.Pointer) []int32 {
	at := r.pose(written, p.Layout.PoseLen)
	if !r.blend(e, track, p.Layout, t, at) {
		return nil
	}
	return r.write(track, p, r.cadence.Frame(int64(t)), at, value)
}

func (r *Rewinder) write(track *history.Track, p *bind.Projection, frame int64, at []float64, value unsafe.Pointer) []int32 {
	version := track.At(frame)
	p.SetDiscrete(value, track.Row(version))
	p.SetPose(value, at)
	if len(p.Layout.Blobs) > 0 {
		r.blobs = track.RestoreBlobs(version, r.blobs)
		for i := range p.Layout.Blobs {
			_ = p.SetBlob(value, i, r.blobs[i]) // the capture packed it
		}
	}
	return track.Row(version)
}

// parentOf returns the ID of what a moment's pose is within.
func (r *Rewinder) parentOf(e *world.Entity, m *moment) uint64 {
	if !e.Kind.Public().Attachable {
		return 0
	}
	if parent, edited := m.edited.Parent(); edited {
		return parent
	}
	track, _ := e.Withheld()
	if s := r.sampleOf(track, max(m.frame, r.oldestFrame())); s.Row != nil {
		return e.ParentIn(s.Row)
	}
	return 0
}

// Place returns where an entity was in the world, through its parents of that time.
func (r *Rewinder) Place(e *world.Entity, v *View) (place pose.Transform, ok bool) {
	place = pose.Origin
	for range schema.MaxAncestors + 1 {
		m, there := r.locate(e, v)
		if !there {
			break
		}
		place = pose.TransformOf(m.state.Audience.Layout, m.pose).Mul(place)
		parent := r.parentOf(e, &m)
		if parent == 0 {
			return place, true
		}
		e = r.world.FindPast(parent)
	}
	return pose.Origin, false
}
