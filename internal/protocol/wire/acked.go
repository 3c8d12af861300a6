package wire

import "github.com/afterimage/afterimage/internal/protocol/codec"

const (
	// MaxSpan is the most frames by which a sample of a basis is older than its newest.
	MaxSpan = 63
	// maxPeriod is the longest gap between updates that counts as a period.
	maxPeriod = 31

	farGap  = MaxSpan + 1
	allGaps = 1<<(8*(codec.MaxBasis-1)) - 1
)

// Acked is the newest frames of one slot that the server knows the client to have: as many as a basis can use.
type Acked struct {
	Newest int64 // or 0
	// Gaps has a byte for each older frame, lowest first: how far it is before the last, up to farGap. 0 ends the list.
	Gaps uint64
}

// Add notes one more frame.
func (a *Acked) Add(frame int64) {
	switch {
	case a.Newest == 0:
		a.Newest = frame
	case frame > a.Newest:
		a.Advance(frame)
	default:
		a.insert(a.Newest - frame)
	}
}

// Advance is Add for a frame after Newest, which must not be 0.
func (a *Acked) Advance(frame int64) {
	a.Newest, a.Gaps = frame, (a.Gaps<<8|uint64(min(frame-a.Newest, farGap)))&allGaps
}

func (a *Acked) insert(age int64) {
	if age > MaxSpan {
		return
	}
	for shift := 0; age > 0 && shift < 64-8; shift += 8 {
		newer, older := a.Gaps&(1<<shift-1), a.Gaps>>shift
		gap := int64(older & 0xff)
		if gap != 0 && gap <= age {
			age -= gap
			continue
		}
		if gap != 0 {
			older -= uint64(age)
		}
		a.Gaps = (newer | (older<<8|uint64(age))<<shift) & allGaps
		return
	}
}

// Since leaves out the frames before one.
func (a Acked) Since(oldest int64) Acked {
	if a.Newest < oldest {
		return Acked{}
	}
	frame := a.Newest
	for shift := 0; shift < 64; shift += 8 {
		if frame -= int64(a.Gaps >> shift & 0xff); frame < oldest {
			a.Gaps &= 1<<shift - 1
		}
	}
	return a
}

// Period returns 1 or 0 for each: whether a slot was updated at even gaps up to the basis's frame, and whether the
// next update is then due in a frame, so that it is expected to have a Delta.
func (a *Acked) Period(basisFrame, frame int64) (periodic, due uint64) {
	gap, since := uint8(a.Gaps), uint64(frame-a.Newest)
	regular := bit(gap == 1) | bit(uint8(a.Gaps>>8) == gap)
	periodic = uint64(regular & bit(gap-1 < maxPeriod) & bit(basisFrame-a.Newest < int64(gap)))
	if since >= 64 && periodic != 0 {
		since %= uint64(gap)
	}
	return periodic, periodic & (multiples[gap%64] >> (since % 64))
}

// Multiples returns the set of the numbers below 64 that n divides.
func Multiples(n int64) uint64 {
	if n < 64 {
		return multiples[n]
	}
	return 1
}

var multiples = func() (sets [64]uint64) {
	for n := 1; n < len(sets); n++ {
		for i := 0; i < 64; i += n {
			sets[n] |= 1 << i
		}
	}
	return sets
}()
