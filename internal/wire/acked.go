package wire

import "github.com/afterimage/afterimage/internal/protocol/codec"

const (
	// MaxSpan is the most frames by which a sample of a basis is older than its newest.
	MaxSpan = 63
	// MaxBeat is the longest gap between updates that counts as a rhythm.
	MaxBeat = 31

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
func (a Acked) Since(floor int64) Acked {
	if a.Newest < floor {
		return Acked{}
	}
	frame := a.Newest
	for shift := 0; shift < 64; shift += 8 {
		if frame -= int64(a.Gaps >> shift & 0xff); frame < floor {
			a.Gaps &= 1<<shift - 1
		}
	}
	return a
}

// KeepsRhythm reports whether a slot was updated at even gaps up to the basis's frame.
func (a *Acked) KeepsRhythm(basisFrame int64) bool {
	gap := uint32(a.Gaps & 0xff)
	regular := bit(gap == 1) | bit(uint32(a.Gaps>>8&0xff) == gap)
	return regular&bit(gap-1 < MaxBeat)&bit(basisFrame-a.Newest < int64(gap)) != 0
}

// OnBeat guesses whether a slot has a Delta in a frame: it keeps a rhythm, and this is its turn.
func (a *Acked) OnBeat(basisFrame, frame int64) bool {
	return bit(a.KeepsRhythm(basisFrame))&bit(uint32(frame-a.Newest)%max(uint32(a.Gaps&0xff), 1) == 0) != 0
}
