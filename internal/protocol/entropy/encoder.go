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

// Reset starts a packet. The caller must see to it that Len stays within maxBytes.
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

// Intervals appends phrases.
func (e *Encoder) Intervals(words []Interval) {
	for len(words) > 0 {
		if words = words[wordsUntilCarry(e, words):]; len(words) > 0 {
			unit := e.span >> 32
			e.narrow(unit*uint64(words[0].Low), unit*uint64(words[0].Size))
			words = words[1:]
		}
	}
}

// portablyUntilCarry is narrow in a loop, with the state in registers, as a server spends much of its time here.
func portablyUntilCarry(e *Encoder, words []Interval) (taken int) {
	low, span, pos, buf := e.low, e.span, uint(e.pos), e.buf
	for ; uint(taken) < uint(len(words)); taken++ {
		unit, w := span>>32, words[taken]
		sum := low + unit*uint64(w.Low)
		if sum < low {
			break
		}
		binary.BigEndian.PutUint64(buf[pos:pos+8:pos+8], sum)
		span = unit * uint64(w.Size)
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

// Flag appends a bit at the given odds, and teaches them the outcome.
func (e *Encoder) Flag(odds *Prob, set bool) {
	span := (e.span >> 16) * uint64(*odds)
	var offset uint64
	if set {
		odds.raise()
	} else {
		odds.lower()
		offset, span = span, e.span-span
	}
	// Most flags settle no byte. The buffer need not hear of those, as it is rewritten from low by the next that does.
	if low := e.low + offset; span >= 1<<(windowBits-8) && low >= offset {
		e.low, e.span = low, span
		return
	}
	e.narrow(offset, span)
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
func (e *Encoder) Count(t *CountModel, n uint32) {
	length := bits.Len32(n)
	for i := range min(length+1, 32) {
		e.Flag(&t.longer[min(i, len(t.longer)-1)], i < length)
	}
	digits := max(length-1, 0)
	if digits > 0 && digits <= len(t.second) {
		digits--
		e.Flag(&t.second[digits], n>>digits&1 != 0)
	}
	for digits > 0 {
		take := min(digits, 16)
		digits -= take
		e.Bits(n>>digits, uint(take))
	}
}
