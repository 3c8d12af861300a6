package entropy

import (
	"encoding/binary"
	"math/bits"
)

// An Encoder writes one packet. Call Reset, code, then Finish.
type Encoder struct {
	low, span uint64
	pos       int
	buf       []byte
}

// Reset starts a packet. The caller must keep Len within maxBytes.
func (e *Encoder) Reset(maxBytes int) {
	if need := maxBytes + 16; len(e.buf) < need {
		e.buf = make([]byte, need)
	}
	e.low, e.span, e.pos = 0, 1<<windowBits-1, 0
}

// Len is the most that Finish would return now.
func (e *Encoder) Len() int { return e.pos + 1 }

// narrow keeps the part of the interval that starts at offset, and shifts out the bytes which that settles.
func (e *Encoder) narrow(offset, span uint64) {
	low, carry := bits.Add64(e.low, offset, 0)
	if carry != 0 {
		carryInto(e.buf[:e.pos])
	}
	binary.BigEndian.PutUint64(e.buf[e.pos:e.pos+8:e.pos+8], low)
	shift := settledBits(span)
	e.pos += int(shift >> 3)
	e.low, e.span = low<<shift, span<<shift
}

func carryInto(settled []byte) {
	for i := len(settled) - 1; ; i-- {
		if settled[i]++; settled[i] != 0 {
			return
		}
	}
}

// Intervals appends symbol groups.
func (e *Encoder) Intervals(intervals []Interval) {
	for len(intervals) > 0 {
		if intervals = intervals[encodeUntilCarry(e, intervals):]; len(intervals) > 0 {
			unit := e.span >> 32
			e.narrow(unit*uint64(intervals[0].Low), unit*uint64(intervals[0].Size))
			intervals = intervals[1:]
		}
	}
}

// encodePortable is narrow in a loop, with the state in registers, as a server spends much of its time here.
func encodePortable(e *Encoder, intervals []Interval) (taken int) {
	low, span, pos, buf := e.low, e.span, uint(e.pos), e.buf
	for ; uint(taken) < uint(len(intervals)); taken++ {
		unit, iv := span>>32, intervals[taken]
		sum := low + unit*uint64(iv.Low)
		if sum < low {
			break
		}
		binary.BigEndian.PutUint64(buf[pos:pos+8:pos+8], sum)
		span = unit * uint64(iv.Size)
		shift := settledBits(span)
		low, span, pos = sum<<shift, span<<shift, pos+shift>>3
	}
	e.low, e.span, e.pos = low, span, int(pos)
	return taken
}

// Bits appends the low n bits of v, for n up to 24.
func (e *Encoder) Bits(v uint32, n uint) {
	unit := e.span >> n
	e.narrow(unit*uint64(v&(1<<n-1)), unit)
}

// Flag appends a bit at the given probability, and teaches it the outcome. It returns the bit.
func (e *Encoder) Flag(prob *Prob, set bool) bool {
	span := (e.span >> 16) * uint64(*prob)
	var offset uint64
	if set {
		prob.raise()
	} else {
		prob.lower()
		offset, span = span, e.span-span
	}
	// Most flags settle no byte. They skip the buffer, which the next that does rewrites from low.
	if low := e.low + offset; span >= 1<<(windowBits-8) && low >= offset {
		e.low, e.span = low, span
	} else {
		e.narrow(offset, span)
	}
	return set
}

// Bytes appends bytes as they are. Their count is the caller's to code.
func (e *Encoder) Bytes(data []byte) {
	for _, b := range data {
		e.Bits(uint32(b), 8)
	}
}

// Finish returns the packet, which is valid until the next Reset. It is never empty.
func (e *Encoder) Finish() []byte {
	// The decoder reads zeros past the end, so one more byte always suffices to land inside the interval.
	const rest = 1<<(windowBits-8) - 1
	length := e.pos + 1
	e.narrow(-e.low&rest, 1<<windowBits-1)
	packet := e.buf[heldBytes : heldBytes+length]
	if length > 1 && packet[length-1] == 0 {
		return packet[:length-1]
	}
	return packet
}

// Count appends n.
func (e *Encoder) Count(m *CountModel, n uint32) {
	length := bits.Len32(n)
	for i := range min(length+1, 32) {
		e.Flag(&m.longer[min(i, len(m.longer)-1)], i < length)
	}
	digits := max(length-1, 0)
	if digits > 0 && digits <= len(m.second) {
		digits--
		e.Flag(&m.second[digits], n>>digits&1 != 0)
	}
	for digits > 0 {
		take := min(digits, 16)
		digits -= take
		e.Bits(n>>digits, uint(take))
	}
}
