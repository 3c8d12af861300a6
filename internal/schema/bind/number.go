package bind

import (
	"math"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/quantize"
)

// A problem is what was wrong with a game's value.
type problem uint8

const (
	none problem = iota
	clamped
	tooLong
	keyTooLong
	// These two leave the lanes as they were.
	notFinite
	unknownString
)

var problemText = [...]string{
	clamped:       "out of range, clamped",
	tooLong:       "too long, cut",
	keyTooLong:    "map key too long, entry left out",
	notFinite:     "NaN or infinite, kept the last good value",
	unknownString: "not in its enum or table, kept the last good value",
}

func report(f Faults, field int, p problem) {
	if f != nil && p != none {
		f.Fault(field, problemText[p])
	}
}

// An opcode says what a number is in memory.
type opcode uint8

const (
	opInt8 opcode = iota
	opInt16
	opInt32
	opInt64
	opUint8 // and bool
	opUint16
	opUint32
	opUint64
	opFloats
	opChoice
	opTime
)

// A shortCut names one of the commonest kinds of number, whose sound values Quantize takes without a call.
type shortCut uint8

const (
	noShortCut    shortCut = iota
	steppedVector          // of two or three float32s
	steppedAngle
	oneByte
)

func shortCutOf(n *number) shortCut {
	stepped := n.op == opFloats && n.motion.Encoding == schema.Stepped && n.shape.precision == 32
	switch {
	case stepped && n.motion.Shape == schema.Linear && (n.shape.dims == 2 || n.shape.dims == 3):
		return steppedVector
	case stepped && n.motion.Shape == schema.Angle:
		return steppedAngle
	case n.op == opUint8 && n.numbers == nil:
		return oneByte
	}
	return noShortCut
}

// maxLanes is the most that one number takes: four float64s.
const maxLanes = 8

// A number moves one integer, float, vector, rotation, choice or time between memory and its lanes.
type number struct {
	op       opcode
	shortCut shortCut
	offset   uintptr // from the start of the struct
	field    int     // top-level, for faults
	lane     int     // its first in the row
	lanes    []schema.Lane
	unknown  bool

	// Integers are compared as int64s. For uint64s, flip is the sign bit, and min and max are flipped by it.
	min, max, flip int64

	shape  shape
	motion schema.Motion
	scale  quantize.Scale

	choices []string
	indexes map[string]int32
	// numbers, if set, has the number in memory for each of an enum's values, where the two ends count differently.
	numbers []int64
}

func newNumber(f *schema.Field, at location, tables []schema.Table) number {
	n := number{offset: at.offset, field: at.field, lanes: f.Lanes(), unknown: at.unknown}
	switch {
	case f.IsFloat():
		n.op, n.motion = opFloats, f.Motion()
		n.shape, _ = shapeOf(at.typ)
		if f.Scale != nil {
			n.scale = *f.Scale
		}
	case f.Kind == schema.KindChoice:
		n.op, n.indexes = opChoice, map[string]int32{}
		n.choices, _ = f.Choices(tables) // the description is valid
		for i := len(n.choices) - 1; i >= 0; i-- {
			n.indexes[n.choices[i]] = int32(i)
		}
	case f.Kind == schema.KindTime:
		n.op = opTime
	default:
		if n.op = intOpcode(at.typ); f.Unsigned && isUnsigned(at.typ) && intBits(at.typ) == 64 {
			n.flip = math.MinInt64
		}
		n.min, n.max = f.Min^n.flip, f.Max^n.flip
		if at.own != nil && len(at.own.Names) > 0 && !slices.Equal(f.Names, at.own.Names) {
			n.numbers = schema.Renumber(f.Names, at.own.Names)
		}
	}
	n.shortCut = shortCutOf(&n)
	return n
}

func intOpcode(t reflect.Type) opcode {
	op := opUint8
	if isSigned(t) {
		op = opInt8
	}
	for size := t.Size(); size > 1; size /= 2 {
		op++
	}
	return op
}

// load quantizes the number in the struct at base into the first of lanes.
func (n *number) load(base unsafe.Pointer, lanes []int32) problem {
	p := unsafe.Add(base, n.offset)
	switch n.op {
	case opFloats:
		return n.loadFloats(p, lanes)
	case opChoice:
		return n.loadChoice(*(*string)(p), lanes)
	case opTime:
		return loadTime(*(*time.Time)(p), lanes)
	}
	v := n.readInt(p)
	if n.numbers != nil {
		if v = int64(slices.Index(n.numbers, v)); v < 0 {
			return unknownString
		}
	}
	kept := n.clamp(v)
	if n.op == opUint64 && n.flip == 0 && v < 0 { // a client's, beyond the server's signed range
		kept = n.max
	}
	if len(n.lanes) == 1 {
		lanes[0] = int32(kept)
	} else {
		lanes[0], lanes[1] = quantize.Split(kept)
	}
	if kept != v {
		return clamped
	}
	return none
}

// store undoes load.
func (n *number) store(base unsafe.Pointer, lanes []int32) {
	p := unsafe.Add(base, n.offset)
	switch {
	case n.op == opFloats:
		var components [4]float64
		n.motion.ReadRaw(lanes, components[:])
		n.storeFloats(p, components[:])
	case n.op == opChoice:
		*(*string)(p) = n.choices[lanes[0]]
	case n.op == opTime:
		*(*time.Time)(p) = timeOf(quantize.Join(lanes[0], lanes[1]))
	case n.numbers != nil:
		n.writeInt(p, n.numbers[lanes[0]])
	case len(n.lanes) == 2:
		n.writeInt(p, n.clamp(quantize.Join(lanes[0], lanes[1])))
	case n.min^n.flip >= 0:
		n.writeInt(p, n.clamp(int64(uint32(lanes[0]))))
	default:
		n.writeInt(p, int64(lanes[0]))
	}
}

func (n *number) clamp(v int64) int64 { return min(max(v^n.flip, n.min), n.max) ^ n.flip }

func (n *number) readInt(p unsafe.Pointer) int64 {
	switch n.op {
	case opInt8:
		return int64(*(*int8)(p))
	case opInt16:
		return int64(*(*int16)(p))
	case opInt32:
		return int64(*(*int32)(p))
	case opUint8:
		return int64(*(*uint8)(p))
	case opUint16:
		return int64(*(*uint16)(p))
	case opUint32:
		return int64(*(*uint32)(p))
	}
	return *(*int64)(p)
}

func (n *number) writeInt(p unsafe.Pointer, v int64) {
	switch n.op {
	case opInt8, opUint8:
		*(*int8)(p) = int8(v)
	case opInt16, opUint16:
		*(*int16)(p) = int16(v)
	case opInt32, opUint32:
		*(*int32)(p) = int32(v)
	default:
		*(*int64)(p) = v
	}
}

func (n *number) loadChoice(s string, lanes []int32) problem {
	if last := uint(lanes[0]); last < uint(len(n.choices)) && n.choices[last] == s {
		return none // most ticks change nothing, and this is cheaper than hashing
	}
	index, ok := n.indexes[s]
	if !ok {
		return unknownString
	}
	lanes[0] = index
	return none
}

const zeroTime = math.MinInt64

var earliest, latest = time.Unix(0, zeroTime+1), time.Unix(0, math.MaxInt64)

func loadTime(t time.Time, lanes []int32) (p problem) {
	nanos := t.UnixNano()
	switch {
	case t.IsZero():
		nanos = zeroTime
	case t.Before(earliest):
		nanos, p = zeroTime+1, clamped
	case t.After(latest):
		nanos, p = math.MaxInt64, clamped
	}
	lanes[0], lanes[1] = quantize.Split(nanos)
	return p
}

func timeOf(nanos int64) time.Time {
	if nanos == zeroTime {
		return time.Time{}
	}
	return time.Unix(0, nanos).UTC()
}

// IsTooLong reports whether a fault's problem is one of length.
func IsTooLong(problem string) bool {
	return problem == problemText[tooLong] || problem == problemText[keyTooLong]
}

// IsNotFinite reports whether a fault's problem is a NaN or an infinity.
func IsNotFinite(problem string) bool { return problem == problemText[notFinite] }
