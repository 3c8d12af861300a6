package snapshot

import (
	"github.com/afterimage/afterimage/internal/protocol/codec"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/history"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A basis is the frames that a Delta builds on, as of this frame.
type basis struct {
	age  int64  // of the newest, or 0 if there is none
	gaps uint64 // see wire.Acked
}

const eachByte = 0x0101010101010101

func (src *Source) basisAt(acked wire.Acked) basis {
	return basis{(src.Frame - acked.Newest) * int64(oneIf(acked.Newest != 0)), acked.Gaps}
}

// trim drops the samples that the forecast will not look at, and reports whether the entity has been steady over
// those that remain, as a codec.Batch needs. It works on all the gaps at once.
func (b basis) trim(s *world.SteadyAges) (_ basis, steady bool) {
	if b.age > int64(s.Moving) {
		return b, false
	}
	const highBits = eachByte << 7
	age := uint64(b.age)
	limit, offsets := min(wire.MaxSpan, uint64(s.Moving)-age), b.gaps*eachByte
	// The first gap that is 0, or leads beyond the limit, ends them. Carries spoil only the bytes after that.
	ends := (offsets + (127-limit)*eachByte | (b.gaps-eachByte)&^b.gaps) & highBits
	kept := ends&-ends>>7 - 1
	shift := kept & eachByte * eachByte >> 56 * 8 & 63
	next, oldest := offsets>>shift&0xff, offsets<<8>>shift&0xff
	// If the record of a rest was lost, the client may take an older sample for part of this motion.
	unclear := oneIf(next > limit) & oneIf(next <= wire.MaxSpan) & oneIf(age+next > uint64(s.OtherStatus))
	if unclear|oneIf(age == 0)|oneIf(age+oldest > uint64(s.Contiguous)) != 0 {
		return b, false
	}
	return basis{b.age, b.gaps & kept}, true
}

// inTicks is for a basis that is steady. It fails if a gap has too many ticks.
func (src *Source) inTicks(b basis) (ticks codec.Spacing, ok bool) {
	newer := src.Cadence.Tick(src.Frame - b.age)
	ticks.Lead = int32(src.Cadence.Tick(src.Frame) - newer)
	for shift := 0; b.gaps != 0; shift, b.gaps = shift+8, b.gaps>>8 {
		b.age += int64(b.gaps & 0xff)
		tick := src.Cadence.Tick(src.Frame - b.age)
		if newer-tick > 0xff {
			return ticks, false
		}
		ticks.Gaps, newer = ticks.Gaps|uint64(newer-tick)<<shift, tick
	}
	return ticks, true
}

// gather looks up any basis for the reference coder. It fails if there is none, or the history has lost its newest.
func (w *Worker) gather(to *codec.Basis, state *world.AudienceState, b basis) bool {
	var ages [codec.MaxBasis]int64
	newer := w.Cadence.Tick(w.Frame)
	to.Lanes, to.Blobs, to.FrameGap = state.Ring().Lanes, state.Blobs(), int32(newer-w.Cadence.Tick(w.Frame-1))
	to.Offered = b.ages(&ages)
	to.Usable = to.Offered
	for i, age := range ages[:to.Offered] {
		version := state.At(w.Frame - age)
		if version == history.Lost {
			to.Usable = i
			break
		}
		if i == 0 && state.BlobsChangedAfter(w.Frame-age) {
			w.restored = state.RestoreBlobs(version, w.restored)
			to.Blobs = w.restored
		}
		tick := w.Cadence.Tick(w.Frame - age)
		to.At[i], to.Gaps[i], newer = state.Offset(version), int32(min(newer-tick, codec.MaxGap)), tick
		if status := state.Audience.Status(state.Row(version)); status.Resting() || status != state.Audience.Status(to.Lanes[to.At[0]:]) {
			break // no forecast looks further
		}
	}
	return to.Usable > 0
}

// ages lists the ages of the samples that the client offers.
func (b basis) ages(to *[codec.MaxBasis]int64) (count int) {
	for age := b.age; age != 0 && age-b.age <= wire.MaxSpan; age, b.gaps = age+int64(b.gaps&0xff), b.gaps>>8 {
		to[count] = age
		count++
		if b.gaps&0xff == 0 {
			break
		}
	}
	return count
}
