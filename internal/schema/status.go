package schema

// Status is the lane that follows a layout's own in every stored row. Because it is part of the row, coming to rest
// and teleporting are changes like any other, and survive loss in the same way.
type Status int32

// Reattachment is what a change of parent adds to the count of teleports. Samples on either side of it are in
// different spaces, so nothing blends across it; but if the count grew by a multiple of this, nothing jumped.
const Reattachment = 256

// MaxAncestors bounds the depth of a tree of entities.
const MaxAncestors = 16

// NewStatus packs a count of teleports, which may wrap, and whether all motion has stopped.
func NewStatus(teleports uint32, resting bool) Status {
	if resting {
		return Status(teleports<<1 | 1)
	}
	return Status(teleports << 1)
}

// Resting reports that the entity is not to be extrapolated.
func (s Status) Resting() bool { return s&1 != 0 }

// Teleports differs between two samples if the entity jumped between them.
func (s Status) Teleports() uint32 { return uint32(s) >> 1 }

// Width is the length of a stored row, status included.
func (l *Layout) Width() int { return len(l.Lanes) + 1 }

// Status returns the status of a stored row.
func (l *Layout) Status(row []int32) Status { return Status(row[len(l.Lanes)]) }

// SetStatus sets the status of a stored row.
func (l *Layout) SetStatus(row []int32, s Status) { row[len(l.Lanes)] = int32(s) }

// ReliableLanes appends a row's reliable lanes.
func (l *Layout) ReliableLanes(dst, row []int32) []int32 {
	for _, lane := range l.Reliable {
		dst = append(dst, row[lane])
	}
	return dst
}
