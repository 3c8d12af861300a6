package history

import (
	"math"

	"github.com/afterimage/afterimage/internal/protocol/patch"
)

// blobs holds the newest of each blob whole, and the older ones as patches, so that a change costs about its size.
type blobs struct {
	newest [][]byte
	// undo goes by version and then by blob. Each turns that version into the one before, or is empty if they are equal.
	undo    [][]byte
	changed int64 // frame
}

func newBlobs(count int) *blobs {
	all := make([][]byte, count*(1+shallow))
	return &blobs{newest: all[:count:count], undo: all[count:]}
}

func (b *blobs) undoOf(v Version) [][]byte { return b.undo[int(v)*len(b.newest):][:len(b.newest)] }

func (b *blobs) push(v Version, frame int64, changed [][]byte) {
	first, undo := b.changed == 0, b.undoOf(v)
	for i, blob := range changed {
		// Buffers are reused, unless they once held far more.
		const alwaysKept = 256
		if undo[i] = undo[i][:0]; blob != nil && !first {
			undo[i] = patch.Append(undo[i], b.newest[i], blob)
		}
		if cap(undo[i]) > 4*len(undo[i])+alwaysKept {
			undo[i] = append([]byte(nil), undo[i]...)
		}
		if blob != nil {
			b.newest[i], b.changed = append(b.newest[i][:0], blob...), frame
		}
	}
}

// grow follows a track to a ring of more versions, in which the oldest comes first.
func (b *blobs) grow(versions int, old *Track) {
	if b == nil {
		return
	}
	undo := make([][]byte, 0, versions*len(b.newest))
	for steps := old.count - 1; steps >= 0; steps-- {
		undo = append(undo, b.undoOf(old.Back(steps))...)
	}
	b.undo = undo[:cap(undo)]
}

// Blobs returns the newest version's, which are valid until the next Push.
func (t *Track) Blobs() [][]byte {
	if t.blobs == nil {
		return nil
	}
	return t.blobs.newest
}

// BlobsChangedAfter reports whether a blob has changed since a frame.
func (t *Track) BlobsChangedAfter(frame int64) bool { return t.blobs != nil && t.blobs.changed > frame }

// RestoreBlobs returns a version's blobs, in the buffers of scratch.
func (t *Track) RestoreBlobs(v Version, scratch [][]byte) [][]byte {
	b := t.blobs
	for len(scratch) < len(b.newest) {
		scratch = append(scratch, nil)
	}
	for i, blob := range b.newest {
		scratch[i] = append(scratch[i][:0], blob...)
		for steps := int32(0); t.Back(steps) != v; steps++ {
			if undo := b.undoOf(t.Back(steps))[i]; len(undo) > 0 {
				scratch[i], _ = patch.Apply(scratch[i], undo, math.MaxInt) // it is our own
			}
		}
	}
	return scratch[:len(b.newest)]
}
