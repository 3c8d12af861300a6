package codec

import (
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/deflate"
	"github.com/afterimage/afterimage/internal/protocol/patch"
)

// Blob codes bytes as a patch to base, which may be nil. Reading makes a new slice.
func (c *Coder) Blob(blob *[]byte, base []byte, maxBytes int) {
	maxPatch := patch.MaxBytes(maxBytes)
	if !c.Reading() {
		c.patch = patch.Append(c.patch[:0], *blob, base)
		body := c.patch
		if small, ok := deflate.Compress(body); c.Flag(ok, chanceEven/4) {
			body = small
		}
		c.Bytes(body, c.Bounded(len(body), maxPatch))
		return
	}
	deflated := c.Flag(false, chanceEven/4)
	c.patch = c.Bytes(c.patch[:0], c.Bounded(0, maxPatch))
	body, ok := c.patch, !c.Failed()
	if ok && deflated {
		var err error
		body, err = deflate.Decompress(body, maxPatch)
		ok = err == nil
	}
	if ok {
		*blob, ok = patch.Apply(slices.Clone(base), body, maxBytes)
	}
	if !ok {
		c.Fail()
	}
}
