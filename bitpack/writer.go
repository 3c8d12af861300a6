// Package bitpack packs values into as few bits as their ranges need, rounding them as the net struct tags do.
//
// A Reader must repeat the Writer's calls, with the same ranges. Errors are sticky: after the first one, writes do
// nothing and reads return zero, so one check at the end is enough. A Reader is safe on any input.
//
// Bits fill each byte from its least significant end.
package bitpack

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
)

// The errors that values and data can cause. Any other error means a wrong argument, such as an empty range.
var (
	ErrRange = errors.New("bitpack: value out of range")
	ErrShort = errors.New("bitpack: data ends early")
)

// A Writer appends bits to a buffer. The zero Writer is ready to use.
type Writer struct {
	buf     []byte
	pending uint64 // bits not yet in buf
	held    int    // how many, below 64
	sticky
}

// Reset clears the error and makes w append to dst. Pass buf[:0] to reuse a buffer.
func (w *Writer) Reset(dst []byte) { *w = Writer{buf: dst} }

// Finish pads the last byte, and returns the buffer and the first error.
func (w *Writer) Finish() ([]byte, error) {
	w.Align()
	return w.buf, w.err
}

// BitLen returns the number of bits in the buffer.
func (w *Writer) BitLen() int { return 8*len(w.buf) + w.held }

// Bits writes v, which must fit, in n bits, from 0 to 64.
func (w *Writer) Bits(v uint64, n int) {
	if w.err != nil || uint(n) > 64 || v>>uint(n) != 0 {
		w.refuse(v, n)
		return
	}
	w.pending |= v << (w.held & 63)
	if w.held += n; w.held >= 64 {
		w.buf = binary.LittleEndian.AppendUint64(w.buf, w.pending)
		w.held -= 64
		w.pending = v >> uint(n-w.held)
	}
}

func (w *Writer) refuse(v uint64, n int) {
	if w.accept(checkWidth(n)) {
		w.err = fmt.Errorf("%w: %d does not fit in %d bits", ErrRange, v, n)
	}
}

// Align pads with zeros to the next byte boundary.
func (w *Writer) Align() {
	for ; w.held > 0; w.held -= 8 {
		w.buf = append(w.buf, byte(w.pending))
		w.pending >>= 8
	}
	w.held = 0
}

// Bool writes one bit.
func (w *Writer) Bool(v bool) {
	var bit uint64
	if v {
		bit = 1
	}
	w.Bits(bit, 1)
}

// Int writes v, which must be within low..high, in the bits that the range needs: 7 for -10..100.
func (w *Writer) Int(v, low, high int64) {
	if v < low || v > high {
		w.accept(outside(v, low, high))
		return
	}
	w.Bits(uint64(v-low), bits.Len64(uint64(high-low)))
}

// String writes s, which must be at most maxLen bytes long, from the next byte boundary after its length.
func (w *Writer) String(s string, maxLen int) {
	if w.length(len(s), maxLen) {
		w.buf = append(w.buf, s...)
	}
}

// Bytes is String for bytes.
func (w *Writer) Bytes(b []byte, maxLen int) {
	if w.length(len(b), maxLen) {
		w.buf = append(w.buf, b...)
	}
}

// length is all that the two share, since a generic function would move the caller's Writer to the heap.
func (w *Writer) length(n, maxLen int) bool {
	w.Int(int64(n), 0, int64(maxLen))
	w.Align()
	return w.err == nil
}

// sticky holds the first error.
type sticky struct{ err error }

// accept keeps err if it is the first, and reports whether there has been none.
func (s *sticky) accept(err error) bool {
	if s.err == nil {
		s.err = err
	}
	return s.err == nil
}

func checkWidth(n int) error {
	if uint(n) > 64 {
		return fmt.Errorf("bitpack: a width of %d bits; use 0 to 64", n)
	}
	return nil
}

func outside[T int64 | float64](v, low, high T) error {
	return fmt.Errorf("%w: %v is not within %v..%v", ErrRange, v, low, high)
}
