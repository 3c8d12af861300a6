package replica

import (
	"bytes"
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/patch"
)

// A Blob is one version of a packed field. An entity has hundreds of samples, so a large Blob is kept as a patch to a
// keyframe, which is an earlier version. No Blob refers to another, so samples can come and go in any order.
type Blob struct {
	keyframe   []byte
	patch      []byte // nil if this is the keyframe
	patchBytes int    // the sum of the patches to the keyframe so far
	cached     []byte // the patch's result, while this is in the newest sample
}

// minPatchedBytes is the size below which copies cost too little to be worth the time that patches take.
const minPatchedBytes = 1024

// next returns the version that follows b, which may be nil, and takes over data.
func (b *Blob) next(data []byte) *Blob {
	if b != nil && b.Holds(data) {
		return b
	}
	if b != nil && len(data) >= minPatchedBytes {
		// Patches grow with the distance from the keyframe. A new one is due once they have cost as much as it does.
		if p := patch.Append(nil, data, b.keyframe); b.patchBytes+len(p) < len(data) {
			return &Blob{keyframe: b.keyframe, patch: p, patchBytes: b.patchBytes + len(p), cached: data}
		}
	}
	return &Blob{keyframe: data}
}

// Bytes returns the content, which must not be changed. It makes a copy for an older version of a large Blob.
func (b *Blob) Bytes() []byte {
	switch {
	case b.patch == nil:
		return b.keyframe
	case b.cached != nil:
		return b.cached
	}
	data, _ := patch.Apply(slices.Clone(b.keyframe), b.patch, math.MaxInt) // next wrote the patch, so it applies
	return data
}

// Holds reports whether the content is data.
func (b *Blob) Holds(data []byte) bool { return bytes.Equal(b.Bytes(), data) }

// Equal reports whether two versions have the same content.
func (b *Blob) Equal(other *Blob) bool {
	sameKeyframe := len(b.keyframe) == len(other.keyframe) && unshared(b.keyframe, other.keyframe) == 0
	if sameKeyframe && b.patch != nil && other.patch != nil {
		return bytes.Equal(b.patch, other.patch)
	}
	return b == other || b.Holds(other.Bytes())
}

// cacheOnly has the newest blobs, which most records build on, keep their content, and some older ones drop theirs.
func cacheOnly(newest []*Blob, older ...[]*Blob) {
	for _, b := range newest {
		if b.patch != nil {
			b.cached = b.Bytes()
		}
	}
	for _, blobs := range older {
		for i, b := range blobs {
			if i >= len(newest) || b != newest[i] {
				b.cached = nil
			}
		}
	}
}
