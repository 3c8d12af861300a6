package schema

import (
	"math"
	"math/bits"

	"github.com/afterimage/afterimage/internal/schema/quantize"
)

// Limits on one value of a type.
const (
	MaxPackedBytes = 16 << 20
	MaxRefs        = 1 << 16
	// RefBytes bounds a reference on the wire.
	RefBytes = 10

	// maxFlatLanes is the most lanes that an array takes before it becomes a blob.
	maxFlatLanes = 16
	// saturated stands for any count far beyond the limits, so that sizes cannot overflow.
	saturated = 1 << 40
)

// Bits returns how many bits the lane takes when packed, as its distance from Min.
func (l Lane) Bits() int { return bits.Len32(uint32(l.Max - l.Min)) }

// Lanes returns the lanes of a number, or nil if f is a reference, a string or a container.
func (f *Field) Lanes() []Lane {
	whole := Lane{Min: math.MinInt32, Max: math.MaxInt32}
	switch f.Kind {
	case KindBool, KindInt, KindChoice, KindTime:
		beyondInt64 := f.Unsigned && f.Max < 0
		switch {
		case beyondInt64:
			return []Lane{whole, whole}
		case f.Min >= math.MinInt32 && f.Max <= math.MaxInt32:
			return []Lane{{Min: int32(f.Min), Max: int32(f.Max)}}
		case f.Min >= 0 && f.Max <= math.MaxUint32:
			return []Lane{whole} // the bits of a uint32
		}
		return []Lane{{Min: int32(f.Min >> 32), Max: int32(f.Max >> 32)}, whole}
	case KindFloat, KindAngle, KindRotation:
		return f.floatLanes(whole)
	}
	return nil
}

func (f *Field) floatLanes(each Lane) []Lane {
	count := f.Dims
	switch {
	case f.Scale != nil:
		each = Lane{Min: f.Scale.Min, Max: f.Scale.Max}
	case f.Bits == 0:
		count *= f.Precision / 32
	case f.Kind == KindAngle:
		return []Lane{{Min: -quantize.Reach(f.Bits) - 1, Max: quantize.Reach(f.Bits)}}
	default:
		each = Lane{Min: -quantize.Reach(f.Bits), Max: quantize.Reach(f.Bits)}
		return []Lane{{Max: 3}, each, each, each}
	}
	lanes := make([]Lane, count)
	for i := range lanes {
		lanes[i] = each
	}
	return lanes
}

// Size bounds a field's packed form.
//
// A number packs as its lanes, a struct as its fields and an array as its elements. A string, bytes, slice or map
// packs as its length, in LengthBits, and then its contents. Whatever is Variable starts and ends on a byte boundary.
type Size struct {
	MinBits, MaxBits int64
	Refs             int64
	Variable         bool
	lanes            int64
}

// MaxBytes returns MaxBits in whole bytes.
func (s Size) MaxBytes() int { return int(min(aligned(s.MaxBits)/8, math.MaxInt32)) }

// LengthBits returns the size of the length that precedes a string, bytes, slice or map: a whole number of bytes.
func (f *Field) LengthBits() int { return int(aligned(int64(bits.Len(uint(f.Len))))) }

// Size returns the bounds of f's packed form, whatever the audiences inside it.
func (f *Field) Size() Size {
	var s Size
	switch f.Kind {
	case KindRef:
		s.Refs = 1
	case KindStruct:
		for i := range f.Fields {
			s = s.plus(f.Fields[i].Size())
		}
	case KindArray:
		s = f.Elem.Size().times(f.Len)
	case KindString, KindBytes:
		s = f.counted(Size{MaxBits: 8})
	case KindSlice:
		s = f.counted(f.Elem.Size())
	case KindMap:
		s = f.counted(f.Key.Size().plus(f.Elem.Size()).closed())
	default:
		for _, lane := range f.Lanes() {
			s = s.plus(Size{MinBits: int64(lane.Bits()), MaxBits: int64(lane.Bits()), lanes: 1})
		}
	}
	return s.closed()
}

// Flattens reports whether f is a struct or an array whose members are placed one by one, not as a blob.
func (f *Field) Flattens() bool {
	if f.Kind != KindArray {
		return f.Kind == KindStruct
	}
	s := f.Size()
	return !s.Variable && s.lanes <= maxFlatLanes
}

func (f *Field) counted(elem Size) Size {
	s, length := elem.times(f.Len), int64(f.LengthBits())
	return Size{MinBits: length, MaxBits: length + s.MaxBits, Refs: s.Refs, Variable: true}
}

func (s Size) plus(next Size) Size {
	if next.Variable {
		s.MaxBits, s.Variable = aligned(s.MaxBits), true
	}
	s.MinBits += next.MinBits
	s.MaxBits += next.MaxBits
	s.Refs += next.Refs
	s.lanes += next.lanes
	return s
}

func (s Size) times(n int) Size {
	scale := func(v int64) int64 { return int64(min(float64(v)*float64(n), saturated)) }
	return Size{scale(s.MinBits), scale(s.MaxBits), scale(s.Refs), s.Variable, scale(s.lanes)}
}

// closed adds the padding that ends a variable value.
func (s Size) closed() Size {
	if s.Variable {
		s.MaxBits = aligned(s.MaxBits)
	}
	return s
}

func aligned(bits int64) int64 { return (bits + 7) &^ 7 }
