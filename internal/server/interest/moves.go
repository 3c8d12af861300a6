package interest

import (
	"math"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/world"
)

// moves bounds how one type's entities moved in a frame, so that a search of the present can be widened to cover the
// past. The few that teleported or far outran the rest are listed instead, so that they do not widen every search.
type moves struct {
	outliers  []Sphere
	farthest2 float32 // of the rest
	limit2    float32 // a longer step makes an outlier
	// steps counts this frame's by the top bits of their squares, so each class spans a factor of two in length.
	steps [1 << (31 - classShift)]int32
}

const classShift = 24

func (m *moves) begin() { *m = moves{outliers: m.outliers[:0], limit2: m.limit2} }

func (m *moves) teleport(e *world.Entity, from geom.Vec3) {
	m.outliers = append(m.outliers, Sphere{from, e.Extent, e.Index})
}

func (m *moves) step(e *world.Entity, to *world.Marker, step2 float32) {
	m.steps[int(math.Float32bits(step2)>>classShift)%len(m.steps)]++
	if step2 > m.limit2 {
		m.outliers = append(m.outliers, Sphere{to.Pos, e.Extent + float32(math.Sqrt(float64(step2))), e.Index})
	} else if step2 > m.farthest2 {
		m.farthest2 = step2
	}
}

// end sets the next frame's limit to at least four times the step that seven in eight entities kept within.
func (m *moves) end(entities int) {
	class, faster := len(m.steps)-1, 0
	for ; class > 0; class-- {
		if faster += int(m.steps[class]); faster > entities/8 {
			break
		}
	}
	const decay = 0.9 // or a crowd that paused would be all outliers when it set off again
	limit2 := 16 * math.Float32frombits(uint32(min(class+1, len(m.steps)-4))<<classShift)
	m.limit2 = max(limit2, decay*m.limit2)
}

// Moves tells how a Kind's entities moved in the last frame. Each was within farthest of where it is now, or of its
// sphere among the outliers, which hold until the next frame.
func (x *Index) Moves(k *world.Kind) (outliers []Sphere, farthest float32) {
	m := &x.traffic.moves[k.Index]
	return m.outliers, float32(math.Sqrt(float64(m.farthest2)))
}
