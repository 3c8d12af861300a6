package bind

import (
	"encoding/binary"
	"unsafe"
)

// smallInts packs a run of one-lane integers or bools a word at a time, and reports whether n is such. It writes
// what packer.number would. Tile maps come through here on every tick.
func (p *packer) smallInts(n *number, r run) bool {
	if n.flip != 0 || n.numbers != nil || n.unknown || len(n.lanes) != 1 || int64(n.lanes[0].Min) != n.min {
		return false
	}
	switch n.op {
	case opUint8:
		packInts(p, n, p.octets(n, unsafe.Slice((*uint8)(r.first), r.len)))
	case opInt8:
		packInts(p, n, unsafe.Slice((*int8)(r.first), r.len))
	case opUint16:
		packInts(p, n, unsafe.Slice((*uint16)(r.first), r.len))
	case opInt16:
		packInts(p, n, unsafe.Slice((*int16)(r.first), r.len))
	case opUint32:
		packInts(p, n, unsafe.Slice((*uint32)(r.first), r.len))
	case opInt32:
		packInts(p, n, unsafe.Slice((*int32)(r.first), r.len))
	case opInt64:
		packInts(p, n, unsafe.Slice((*int64)(r.first), r.len))
	default:
		return false
	}
	return true
}

func packInts[T int8 | uint8 | int16 | uint16 | int32 | uint32 | int64](p *packer, n *number, values []T) {
	low, high, width := n.min, n.max, n.lanes[0].Bits()
	var word uint64
	var filled int
	for _, value := range values {
		v := int64(value)
		if v < low || v > high {
			v = n.clamp(v)
			report(p.faults, n.field, clamped)
		}
		if filled+width > 64 {
			p.out.Bits(word, filled)
			word, filled = 0, 0
		}
		word |= uint64(v-low) << (filled & 63)
		filled += width
	}
	p.out.Bits(word, filled)
}

// octets packs bytes eight at a time while they are in range, and returns the rest.
func (p *packer) octets(n *number, values []uint8) []uint8 {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	if n.min != 0 || n.max > 127 && n.max != 255 {
		return values
	}
	// Adding headroom carries into the top bit of any byte that is above the maximum.
	width, headroom, guard := uint(n.lanes[0].Bits()), uint64(127-n.max)*ones, uint64(tops)
	if n.max == 255 {
		guard = 0
	}
	for ; len(values) >= 8; values = values[8:] {
		x := binary.LittleEndian.Uint64(values)
		if (x|(x+headroom))&guard != 0 {
			break
		}
		x = x&0x00ff00ff00ff00ff | (x>>8&0x00ff00ff00ff00ff)<<(width&63)
		x = x&0x0000ffff0000ffff | (x>>16&0x0000ffff0000ffff)<<(2*width&63)
		x = x&0x00000000ffffffff | (x>>32)<<(4*width&63)
		p.out.Bits(x, int(8*width))
	}
	return values
}
