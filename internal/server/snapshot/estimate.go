package snapshot

import (
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/history"
	"github.com/afterimage/afterimage/internal/server/world"
)

// One question underlies tolerance and priority: how wrong is this client's picture of this entity, if all that is
// under way arrives? The server answers it by running the client's own extrapolation.

// A pictureError is how a client's picture of an entity differs from the truth.
type pictureError struct {
	distance float32
	// radians is negative if something also differs that no tolerance covers: -1 less the angle.
	radians float32
}

// within is 1 or 0. Floats that are not negative compare as their bits do, and negative ones come after them.
func (e *pictureError) within(distance, radians float32) uint64 {
	return oneIf(math.Float32bits(e.distance) <= math.Float32bits(distance)) &
		oneIf(math.Float32bits(e.radians) <= math.Float32bits(radians))
}

// missing is the error of a client that has no picture at all.
var missing = pictureError{perMissing - perExact, -1}

// settleSeconds is how long an entity may rest within the tolerance before its exact place is sent. Without the
// wait, one that shuffles along would be sent at every pause.
const settleSeconds = 0.5

// A pictureKey is all that an error depends on. From the top it holds the age of the last sample sent, its gap from the
// one before or 0, and the subject.
type pictureKey uint64

const pictureAgeBits = 64 - 16 - subjectBits

func (k pictureKey) subject() subject { return subject(k % (1 << subjectBits)) }
func (k pictureKey) gap() int64       { return int64(uint16(k >> subjectBits)) }
func (k pictureKey) age() int64       { return int64(k >> (16 + subjectBits)) }

// An errorEntry keeps an error for the frame, since clients that have long seen an entity hold the same samples.
type errorEntry struct {
	key pictureKey
	pictureError
}

type errorRequest struct {
	key  pictureKey
	slot int
}

// estimateErrors works out the errors of each plan's toEstimate that it does not have yet.
func (s *Sender) estimateErrors(w *Worker) {
	w.errorCache.open(w.Frame, 2*len(s.slots))
	w.errors = slices.Grow(w.errors[:0], len(s.subjects))[:len(s.subjects)]
	misses := w.errorMisses[:0]
	for n := range s.groups {
		p, from := &w.plans[n], len(misses)
		set := p.toEstimate &^ p.estimated
		p.estimated |= set
		s.stopRunning(n, set)
		misses = s.findErrors(w, misses, n, set)
		for _, r := range misses[from:] {
			w.Prefetch.AddShort(prefetch.Start(w.World.At(r.key.subject().index()), 1))
		}
		w.Prefetch.Begin()
	}
	const block = 16 // one is estimated while the next is fetched
	for i := -block; i < len(misses); i += block {
		for _, r := range misses[min(i+block, len(misses)):min(i+2*block, len(misses))] {
			w.stateOf(r.key.subject()).PrefetchRows(&w.Prefetch, int32(r.key.age()), int32(r.key.gap()))
		}
		w.Prefetch.Begin()
		for _, r := range misses[max(i, 0):min(i+block, len(misses))] {
			w.errors[r.slot] = w.estimate(r.key)
			*w.errorCache.at(uint64(r.key)) = errorEntry{r.key, w.errors[r.slot]}
		}
	}
	w.errorMisses = misses
}

// findErrors looks some of the n-th group up in the cache, and appends the misses.
func (s *Sender) findErrors(w *Worker, misses []errorRequest, n int, set uint64) []errorRequest {
	subjects, errors := (*[64]subject)(s.subjects[n*64:]), (*[64]pictureError)(w.errors[n*64:])
	var keys [64]pictureKey
	slots, frame := s.slots[n*64:], w.Frame
	for i := range members(0, set) {
		sl := &slots[i]
		age, gap := uint64(frame-sl.sent), uint64(sl.gap)
		if sl.sent == 0 {
			errors[i], set = missing, set&^(1<<i)
		} else if gap == gapLost || age >= 1<<pictureAgeBits {
			// No history holds a sample so old unless the entity rested, and then the age makes no difference.
			before := s.sampleBefore(n*64 + i)
			age, gap = min(age, 1<<pictureAgeBits-1), min(uint64(sl.sent-before)*oneIf(before != 0), gapLost)
		}
		keys[i] = pictureKey((age<<16|gap)<<subjectBits | uint64(subjects[i]))
	}
	for i := range members(0, findKeys(w.errorCache.entries, &keys, errors, set)) {
		misses = append(misses, errorRequest{keys[i], n*64 + i})
	}
	return misses
}

// findKeys has no branches, so its loads overlap.
func findKeys(entries []errorEntry, keys *[64]pictureKey, errors *[64]pictureError, set uint64) (missed uint64) {
	for set != 0 {
		i, rest := lowest(set), set&(set-1)
		entry := &entries[place(uint64(keys[i]), len(entries))]
		errors[i], missed, set = entry.pictureError, missed|(set^rest)&-oneIf(entry.key != keys[i]), rest
	}
	return missed
}

// estimate compares an entity's present state with what a client draws from its samples.
func (src *Source) estimate(key pictureKey) pictureError {
	state, age, gap := src.stateOf(key.subject()), key.age(), key.gap()
	sent, is, exact := src.Frame-age, state.Row(state.Newest()), false
	var earlier, was []int32
	if st := &state.Steady; age+gap <= int64(st.Contiguous) && age <= int64(st.OnlyMotion) {
		earlier, was = state.Row(state.Back(int32(age+gap))), state.Row(state.Back(int32(age)))
	} else if earlier, was = rowsAt(state, sent, gap); was == nil {
		return pictureError{0, -1}
	} else {
		l := state.Audience.Layout
		settled := l.Status(is).Resting() && float64(src.Frame-state.Changed) >= settleSeconds*float64(src.Cadence.SendRate)
		exact = settled || differsBeyondMotions(l, was, is) || state.BlobsChangedAfter(sent)
	}
	tick := src.Cadence.Tick(sent)
	deviation := state.Audience.Estimator.Measure(earlier, was, is, tick-src.Cadence.Tick(sent-gap), src.Cadence.Tick(src.Frame)-tick)
	if exact || deviation.Other {
		return pictureError{deviation.Distance, -1 - deviation.Radians}
	}
	return pictureError{deviation.Distance, deviation.Radians}
}

// rowsAt returns the client's last two samples, or none if the history has lost one that matters.
func rowsAt(state *world.AudienceState, sent, gap int64) (earlier, was []int32) {
	shown := state.At(sent)
	if shown == history.Lost {
		return nil, nil
	}
	if was = state.Row(shown); state.Audience.Status(was).Resting() {
		return was, was
	}
	if version := state.At(sent - gap); version != history.Lost {
		return state.Row(version), was
	}
	return nil, nil
}

func differsBeyondMotions(l *schema.Layout, was, is []int32) bool {
	return l.Status(was).Teleports() != l.Status(is).Teleports() ||
		!slices.Equal(was[l.MotionLanes:len(l.Lanes)], is[l.MotionLanes:len(l.Lanes)])
}
