package bitpack

import (
	"encoding/binary"
	"fmt"
	"math/bits"
)

// A Reader takes values from packed data, in the order that a Writer put them.
type Reader struct {
	data []byte
	at   int // in bits
	sticky
}

// NewReader returns a Reader of data.
func NewReader(data []byte) *Reader { return &Reader{data: data} }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// BitLen returns the number of unread bits, the last byte's padding included.
func (r *Reader) BitLen() int { return 8*len(r.data) - r.at }

// Bits reads n bits, from 0 to 64.
func (r *Reader) Bits(n int) uint64 {
	if r.err != nil || uint(n) > 64 || n > r.BitLen() {
		r.accept(checkWidth(n))
		r.accept(ErrShort)
		return 0
	}
	rest, skip := r.data[r.at>>3:], uint(r.at&7)
	r.at += n
	if len(rest) < 9 {
		var padded [9]byte
		copy(padded[:], rest)
		rest = padded[:]
	}
	word := binary.LittleEndian.Uint64(rest)>>skip | uint64(rest[8])<<(64-skip)
	return word & (1<<uint(n) - 1)
}

// Align skips to the next byte boundary.
func (r *Reader) Align() { r.at = (r.at + 7) &^ 7 }

// Bool reads one bit.
func (r *Reader) Bool() bool { return r.Bits(1) == 1 }

// Int reads an integer within low..high.
func (r *Reader) Int(low, high int64) int64 {
	if low > high {
		r.accept(fmt.Errorf("bitpack: the range %d..%d is empty", low, high))
	}
	span := uint64(high - low)
	offset := r.Bits(bits.Len64(span))
	if offset > span {
		r.accept(outside(low+int64(offset), low, high))
	}
	if r.err != nil {
		return 0
	}
	return low + int64(offset)
}

// String reads a string of at most maxLen bytes.
func (r *Reader) String(maxLen int) string { return string(r.Bytes(maxLen)) }

// Bytes reads at most maxLen bytes. The result shares the Reader's data.
func (r *Reader) Bytes(maxLen int) []byte {
	n := int(r.Int(0, int64(maxLen)))
	r.Align()
	if n > r.BitLen()/8 {
		r.accept(ErrShort)
	}
	if r.err != nil || n == 0 {
		return nil
	}
	start := r.at / 8
	r.at += 8 * n
	return r.data[start : start+n : start+n]
}
