package codec

import "github.com/afterimage/afterimage/internal/schema"

const (
	// MaxBasis is the most samples that a forecast looks at.
	MaxBasis = 8
	// MaxGap is the most ticks that a Basis counts between two samples.
	MaxGap = 1 << 30
)

// A Basis is what both ends know of an entity: its acknowledged samples, newest first.
type Basis struct {
	// Each sample's row begins in Lanes where At says.
	Lanes []int32
	At    [MaxBasis]int32
	// Gaps holds the ticks from each sample to the one after it. After the newest comes the record.
	Gaps  [MaxBasis]int32
	class class
	// FrameGap is the ticks from the frame before the record's.
	FrameGap int32
	// Offered counts the samples that the client holds. Usable is set for writing, and is fewer if the server has
	// forgotten some. Neither end looks past a change of status, or at more than one sample at rest.
	Offered, Usable int
	Blobs           [][]byte // of the newest
	// OnCourse says that the client's own extrapolation was good enough until the previous frame.
	OnCourse bool
}

func (b *Basis) row(i int) []int32 { return b.Lanes[b.At[i]:] }

// trim cuts the basis down to the samples that tell how the entity is moving now: those since it last rested or
// teleported. Rotations that were folded differently from the record's are folded again, in scratch space.
func (b *Basis) trim(l *schema.Layout, row []int32, scratch *[]int32) {
	is, newest := l.Status(row), l.Status(b.row(0))
	jumped, count := is.Teleports() != newest.Teleports(), 1
	for !jumped && !newest.Resting() && count < b.Usable && l.Status(b.row(count)) == newest {
		count++
	}
	if is.Resting() {
		b.Gaps[0] -= b.FrameGap // it did not move in the last frame
	}
	for i := count; i < MaxBasis; i++ { // the last sample fills the other places, at no distance in time
		b.At[i], b.Gaps[i] = b.At[count-1], 0
	}
	b.class = classOf(count, b.OnCourse)
	if jumped {
		b.class = afterJump
	}
	b.refold(l, row, count, scratch)
}
