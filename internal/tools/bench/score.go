package bench

import (
	"math"

	"github.com/afterimage/afterimage/internal/files/trace"
)

// A score compares what viewers draw with the truth at the time that they show.
type score struct {
	metres, degrees  histogram
	visible, missing int64
	frames           int64
	delayTicks       float64
	lastDrawn        []int64 // by entity, the last frame that showed it
}

func (s *score) addFrame(truth scene, client int, v viewer, present float64) {
	shown, rotation := v.RenderTime(), truth.rotation()
	s.frames++
	s.delayTicks += present - shown
	for entity, got := range v.drawn() {
		s.lastDrawn[entity] = s.frames
		if want, ok := truth.at(entity, shown); ok {
			s.metres.add(got.Distance(want))
			s.degrees.add(radiansBetween(got, want, rotation) * 180 / math.Pi)
		}
	}
	for entity := range truth.visible(client, shown) {
		s.visible++
		if s.lastDrawn[entity] != s.frames {
			s.missing++
		}
	}
}

func radiansBetween(p, q trace.Pose, rotation trace.Rotation) float64 {
	if rotation == trace.Quaternion {
		return float64(p.Quat.Angle(q.Quat))
	}
	if turn := math.Abs(p.Yaw - q.Yaw); turn <= math.Pi {
		return turn // Remainder is slow
	}
	return math.Abs(math.Remainder(p.Yaw-q.Yaw, 2*math.Pi))
}

// A histogram gives percentiles to 0.1%, rounded up, in fixed memory. A bucket is the top bits of a float32.
type histogram struct {
	counts [1 << (31 - droppedBits)]int64
	total  int64
	max    float64
}

const droppedBits = 13

func (h *histogram) add(v float64) {
	if !(v < math.MaxFloat32/2) { // NaN too
		v = math.MaxFloat32 / 2
	}
	h.counts[math.Float32bits(float32(v))>>droppedBits]++
	h.total++
	h.max = max(h.max, v)
}

func (h *histogram) quantile(share float64) float64 {
	left := int64(math.Ceil(share * float64(h.total)))
	for bucket := range h.counts {
		left -= h.counts[bucket]
		if left <= 0 {
			return min(float64(math.Float32frombits(uint32(bucket+1)<<droppedBits)), h.max)
		}
	}
	return h.max
}
