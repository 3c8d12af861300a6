// Package patch describes one byte string by its difference from another.
//
// A patch is: the new length; how many bytes at the end are those at the end of the base; then runs of (bytes to
// keep, bytes to replace, those bytes) over the rest, where the base counts as padded with zeros. That makes changing,
// appending, inserting and deleting an element each cost about that element. Start reading at Apply.
package patch

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// MaxBytes bounds the patch to a result of so many bytes.
func MaxBytes(result int) int { return 2*result + 16 }

// Append appends the patch that turns base into result.
func Append(dst, result, base []byte) []byte {
	tail := 0
	if len(result) != len(base) {
		tail = commonSuffix(result, base)
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(result))), uint64(tail))

	// A new run costs two bytes, so shorter stretches of equal bytes are not worth one.
	const worthKeeping = 3
	result = result[:len(result)-tail]
	for done, start := 0, nextDifference(result, base, 0); start < len(result); {
		end := start + 1
		next := nextDifference(result, base, end)
		for ; next < len(result) && next-end < worthKeeping; next = nextDifference(result, base, end) {
			end = next + 1
		}
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(start-done)), uint64(end-start))
		dst, done, start = append(dst, result[start:end]...), end, next
	}
	return dst
}

// Long stretches of equal bytes are compared this many at a time.
const block = 64

func nextDifference(result, base []byte, at int) int {
	for both := min(len(result), len(base)); at < both; at++ {
		for at%block == 0 && at+block < both && bytes.Equal(result[at:at+block], base[at:at+block]) {
			at += block
		}
		if result[at] != base[at] {
			return at
		}
	}
	for at < len(result) && result[at] == 0 {
		at++
	}
	return at
}

func commonSuffix(a, b []byte) (n int) {
	both := min(len(a), len(b))
	for n+block <= both && bytes.Equal(a[len(a)-n-block:len(a)-n], b[len(b)-n-block:len(b)-n]) {
		n += block
	}
	for n < both && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}

// Apply changes data, in place if there is room. It fails for a damaged patch, or a result of over maxBytes.
func Apply(data, patch []byte, maxBytes int) (result []byte, ok bool) {
	ok = true
	number := func(most int) int {
		v, n := binary.Uvarint(patch)
		if n <= 0 || v > uint64(most) {
			ok = false
			return 0
		}
		patch = patch[n:]
		return int(v)
	}
	length := number(maxBytes)
	tail := number(min(length, len(data)))
	result = slices.Grow(data, max(length-len(data), 0))[:length]
	rest := result[:length-tail]
	copy(result[len(rest):], data[len(data)-tail:])
	clear(rest[min(len(data), len(rest)):])
	for ok && len(patch) > 0 {
		rest = rest[number(len(rest)):]
		run := number(len(rest))
		if run > len(patch) {
			return nil, false
		}
		copy(rest, patch[:run])
		rest, patch = rest[run:], patch[run:]
	}
	return result, ok
}
