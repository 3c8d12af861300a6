package history

import (
	"math"

	"github.com/afterimage/afterimage/internal/protocol/patch"
)

// blobs holds the newest of each blob whole, and the older ones as patches, so that a change costs about its size.
type blobs struct {
	newest  [][]byte
	changed int64 // frame
	// changes is a ring of count, from first on, oldest first.
	changes      []change
	first, count int
}

// A change has the patch that turns a blob back into what it was before a frame.
type change struct {
	frame int64
	blob  int
	undo  []byte
}

func (b *blobs) change(i int) *change { return &b.changes[(b.first+i)%len(b.changes)] }

// set replaces a blob. Changes up to the oldest frame that is held are of no more use.
func (b *blobs) set(i int, blob []byte, frame, oldest int64) {
	for b.count > 0 && b.change(0).frame <= oldest {
		b.first, b.count = (b.first+1)%len(b.changes), b.count-1
	}
	if frame > oldest {
		if b.count == len(b.changes) {
			grown := append(make([]change, 0, 2*b.count+1), b.changes[b.first:]...)
			b.changes, b.first = append(grown, b.changes[:b.first]...)[:cap(grown)], 0
		}
		c := b.change(b.count)
		b.count++
		// A buffer is reused, unless it once held far more.
		const alwaysKept = 256
		*c = change{frame, i, patch.Append(c.undo[:0], b.newest[i], blob)}
		if cap(c.undo) > 4*len(c.undo)+alwaysKept {
			c.undo = append([]byte(nil), c.undo...)
		}
	}
	b.newest[i], b.changed = append(b.newest[i][:0], blob...), frame
}

// Blobs returns the newest version's blobs, which are valid until the next Push.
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
	scratch = append(scratch, make([][]byte, max(len(b.newest)-len(scratch), 0))...)
	for i, blob := range b.newest {
		scratch[i] = append(scratch[i][:0], blob...)
	}
	for n := b.count - 1; n >= 0 && b.change(n).frame > t.since(v); n-- {
		c := b.change(n)
		scratch[c.blob], _ = patch.Apply(scratch[c.blob], c.undo, math.MaxInt) // set made the patch, so it is valid
	}
	return scratch[:len(b.newest)]
}
