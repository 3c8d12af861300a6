// Package history keeps the recent quantized states of each entity, once for all clients, since each client's delta
// builds on a different frame. A Track gives the exact row of any frame within its Pool's depth, and of an older one
// either the exact row or Lost. Start reading at Track.Push.
package history

import (
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/protocol/codec"
)

// sinceLanes, after each stored row, hold the frame from which it applies. They double as the codec's Slack.
const sinceLanes = max(2, codec.Slack)

// A Track holds the versions of one row, and of its blobs. A version is stored only when something changed, so an
// entity at rest keeps its past for as long as it rests.
type Track struct {
	// Changed is the frame of the newest version.
	Changed int64
	ring    codec.Ring

	// Coding a usual record reads nothing below.

	run, count int32 // see Run
	pool       *Pool
	blobs      *blobs // nil if the layout has none
}

// A Version names a stored state until the next Push.
type Version int32

// Lost is the Version of a frame that the track no longer, or never, held.
const Lost Version = -1

// Open gives the track its first version.
func (t *Track) Open(pool *Pool, frame int64, row []int32, firstBlobs [][]byte) {
	*t = Track{pool: pool, ring: codec.Ring{Stride: int32(pool.width)}}
	t.useRing(shallow)
	if pool.blobs > 0 {
		t.blobs = &blobs{newest: make([][]byte, pool.blobs)}
	}
	t.Push(frame, row, firstBlobs)
}

// Close returns the track's memory to its pool.
func (t *Track) Close() {
	if t.pool != nil {
		t.pool.put(t.ring.Lanes)
	}
	*t = Track{}
}

// IsOpen reports whether the track holds anything.
func (t *Track) IsOpen() bool { return t.pool != nil }

// Push adds a version. It copies the row, and the blobs that are not nil; the others stay as they were.
func (t *Track) Push(frame int64, row []int32, blobs [][]byte) {
	if t.count == t.ring.Rows && int(t.ring.Rows) < t.pool.depth && frame-t.since(t.Back(t.count-2)) < int64(t.pool.depth) {
		t.deepen()
	}
	t.ring.Newest = (t.ring.Newest + 1) & (t.ring.Rows - 1)
	t.count = min(t.count+1, t.ring.Rows)
	t.run = min(t.run+1, t.count-1)
	if frame != t.Changed+1 {
		t.run = 0
	}
	t.Changed = frame
	stored := t.ring.Lanes[t.ring.Newest*t.ring.Stride:][:t.ring.Stride]
	copy(stored, row)
	stored[len(stored)-2], stored[len(stored)-1] = int32(frame), int32(frame>>32)
	for i, blob := range blobs {
		if blob != nil {
			t.blobs.set(i, blob, frame, t.since(t.Back(t.count-1)))
		}
	}
}

// Newest returns the current version.
func (t *Track) Newest() Version { return Version(t.ring.Newest) }

// At returns the version that applied at a frame.
func (t *Track) At(frame int64) Version {
	if age := max(t.Changed-frame, 0); age <= int64(t.run) {
		return t.Back(int32(age))
	}
	return t.search(frame)
}

// Offset returns where a version's row begins in the Ring.
func (t *Track) Offset(v Version) int32 { return int32(v) * t.ring.Stride }

// Ring returns the rows as the codec reads them.
func (t *Track) Ring() *codec.Ring { return &t.ring }

// Run counts the versions before the newest that came on consecutive frames.
func (t *Track) Run() int32 { return t.run }

// Back returns the version so many steps before the newest. The track must hold it.
func (t *Track) Back(steps int32) Version {
	return Version((t.ring.Newest - steps) & (t.ring.Rows - 1))
}

// search looks before the unbroken run. It gallops, because what is wanted is mostly just behind it.
func (t *Track) search(frame int64) Version {
	tooNew, stride := t.run, int32(1)
	oldEnough := t.count
	for tooNew+1 < oldEnough {
		steps := min(tooNew+stride, (tooNew+oldEnough)/2)
		if t.since(t.Back(steps)) > frame {
			tooNew, stride = steps, 2*stride
		} else {
			oldEnough = steps
		}
	}
	if oldEnough == t.count {
		return Lost
	}
	return t.Back(oldEnough)
}

// Prefetch asks for the newest version, so many before it, and the place of the next.
func (t *Track) Prefetch(l *prefetch.List, before int32) {
	from, to := t.ring.Newest-min(before, t.ring.Rows-1), min(t.ring.Newest+2, t.ring.Rows)
	if from < 0 {
		l.Add(prefetch.Elements(t.ring.Lanes[(from+t.ring.Rows)*t.ring.Stride:]))
	}
	l.Add(prefetch.Elements(t.ring.Lanes[max(from, 0)*t.ring.Stride : to*t.ring.Stride]))
}

// PrefetchRows asks for the newest version, the one so many before it, and one so many before that.
func (t *Track) PrefetchRows(l *prefetch.List, before, more int32) {
	lanes := prefetch.Elements(t.ring.Lanes)
	for _, steps := range [...]int32{0, before, before + more} {
		l.AddShort(lanes.Part(4*uintptr(t.Offset(t.Back(steps))), 4*uintptr(t.ring.Stride-sinceLanes)))
	}
}

// Row returns a version's lanes.
func (t *Track) Row(v Version) []int32 {
	at := int32(v) * t.ring.Stride
	return t.ring.Lanes[at : at+t.ring.Stride-sinceLanes]
}

func (t *Track) since(v Version) int64 {
	at := t.ring.Lanes[int32(v+1)*t.ring.Stride-sinceLanes:]
	return int64(uint32(at[0])) | int64(at[1])<<32
}

func (t *Track) useRing(size int) {
	t.ring.Lanes, t.ring.Rows, t.ring.Newest, t.count = t.pool.get(size), int32(size), 0, 0
}

func (t *Track) deepen() {
	old := *t
	t.useRing(t.pool.depth)
	t.ring.Newest, t.count = old.count-1, old.count
	for steps := range old.count {
		copy(t.ring.Lanes[int32(t.Back(steps))*t.ring.Stride:], old.ring.Lanes[int32(old.Back(steps))*t.ring.Stride:][:t.ring.Stride])
	}
	t.pool.put(old.ring.Lanes)
}
