package codec

import (
	"encoding/binary"

	"github.com/afterimage/afterimage/internal/squeeze"
)

// Blob codes bytes as a patch to base, which may be nil. Reading makes a new slice.
func (c *Coder) Blob(blob *[]byte, base []byte, maxBytes int) {
	maxPatch := 2*maxBytes + 16
	if !c.Reading() {
		c.patch = appendPatch(c.patch[:0], *blob, base)
		patch := c.patch
		if small, ok := squeeze.Deflate(patch); c.Flag(ok, chanceEven/4) {
			patch = small
		}
		c.Bytes(patch, c.Bounded(len(patch), maxPatch))
		return
	}
	deflated := c.Flag(false, chanceEven/4)
	c.patch = c.Bytes(c.patch[:0], c.Bounded(0, maxPatch))
	patch, ok := c.patch, !c.Failed()
	if ok && deflated {
		var err error
		patch, err = squeeze.Inflate(patch, maxPatch)
		ok = err == nil
	}
	if ok {
		*blob, ok = applyPatch(patch, base, maxBytes)
	}
	if !ok {
		c.Fail()
	}
}

// A patch is: the new length; how many bytes at the end are those at the end of the base; then runs of (bytes to
// keep, bytes to replace, those bytes) over the rest, where the base counts as padded with zeros. That makes changing,
// appending, inserting and deleting an element each cost about that element.
func appendPatch(patch, blob, base []byte) []byte {
	tail := 0
	if len(blob) != len(base) {
		for tail < min(len(blob), len(base)) && blob[len(blob)-1-tail] == base[len(base)-1-tail] {
			tail++
		}
	}
	patch = binary.AppendUvarint(binary.AppendUvarint(patch, uint64(len(blob))), uint64(tail))

	// A new run costs two bytes, so shorter stretches of equal bytes are not worth one.
	const worthKeeping = 3
	done, start, end := 0, -1, 0
	flush := func() {
		patch = binary.AppendUvarint(binary.AppendUvarint(patch, uint64(start-done)), uint64(end-start))
		patch = append(patch, blob[start:end]...)
		done, start = end, -1
	}
	for i, b := range blob[:len(blob)-tail] {
		if i < len(base) && b == base[i] || i >= len(base) && b == 0 {
			continue
		}
		if start >= 0 && i-end >= worthKeeping {
			flush()
		}
		if start < 0 {
			start = i
		}
		end = i + 1
	}
	if start >= 0 {
		flush()
	}
	return patch
}

func applyPatch(patch, base []byte, maxBytes int) (blob []byte, ok bool) {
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
	blob = make([]byte, number(maxBytes))
	tail := number(min(len(blob), len(base)))
	rest := blob[:len(blob)-tail]
	copy(rest, base)
	copy(blob[len(rest):], base[len(base)-tail:])
	for ok && len(patch) > 0 {
		rest = rest[number(len(rest)):]
		run := number(len(rest))
		if run > len(patch) {
			return nil, false
		}
		copy(rest, patch[:run])
		rest, patch = rest[run:], patch[run:]
	}
	return blob, ok
}
