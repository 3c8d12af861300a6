// Package history keeps the recent quantized states of each entity, once for all clients.
package history

import "github.com/afterimage/afterimage/internal/prefetch"

// sinceLanes, in front of each stored row, hold the frame from which it applies.
const sinceLanes = 2

// A Track holds the versions of one row, and of its blobs. A version is stored only when something changed, so an
// entity at rest keeps its past for as long as it rests.
type Track struct {
	newest int64
	// run counts the versions before the newest that came on consecutive frames.
	run         int32
	head, count int32
	size, width int32 // versions in the ring, a power of two, and lanes to each
	ring        []int32
	pool        *Pool
	blobs       [][]byte
}

// A Version names a stored state until the next Push.
type Version int32

// Lost is the Version of a frame that the track no longer, or never, held.
const Lost Version = -1

// Open gives the track its first version.
func (t *Track) Open(pool *Pool, frame int64, row []int32, blobs [][]byte) {
	*t = Track{pool: pool, width: int32(pool.width)}
	t.useRing(shallow)
	t.Push(frame, row, blobs)
}

// Close returns the track's memory to its pool.
func (t *Track) Close() {
	if t.pool != nil {
		t.pool.put(t.ring)
	}
	*t = Track{}
}

// IsOpen reports whether the track holds anything.
func (t *Track) IsOpen() bool { return t.pool != nil }

// Push adds a version. It copies the row and keeps the blobs, which must never change.
func (t *Track) Push(frame int64, row []int32, blobs [][]byte) {
	if t.count == t.size && int(t.size) < t.pool.depth && frame-t.since(t.back(t.count-2)) < int64(t.pool.depth) {
		t.deepen()
	}
	t.head = (t.head + 1) & (t.size - 1)
	t.count = min(t.count+1, t.size)
	if t.run = min(t.run+1, t.count-1); frame != t.newest+1 {
		t.run = 0
	}
	t.newest = frame
	stored := t.ring[t.head*t.width:][:t.width]
	stored[0], stored[1] = int32(frame), int32(frame>>32)
	copy(stored[sinceLanes:], row)
	if len(blobs) > 0 {
		copy(t.Blobs(t.Newest()), blobs)
	}
}

// Len returns how many versions the track holds.
func (t *Track) Len() int { return int(t.count) }

// Newest returns the current version.
func (t *Track) Newest() Version { return Version(t.head) }

// At returns the version that applied at a frame.
func (t *Track) At(frame int64) Version {
	if age := max(t.newest-frame, 0); age <= int64(t.run) {
		return t.back(int32(age))
	}
	return t.search(frame)
}

// Pushes returns the frames of the version that applied at a frame and of those before it, as far as the track holds
// them and count in all. Bit i of frames stands for newest-i, so those more than 63 frames older are left out.
func (t *Track) Pushes(frame int64, count int32) (newest int64, frames uint64) {
	if age := max(t.newest-frame, 0); age+int64(count) <= int64(t.run)+1 {
		return t.newest - age, 1<<count - 1
	}
	v := t.At(frame)
	if v == Lost {
		return 0, 0
	}
	newest, first := t.since(v), t.stepsTo(v)
	for steps := first; steps < min(first+count, t.count); steps++ {
		frames |= 1 << uint64(newest-t.since(t.back(steps)))
	}
	return newest, frames
}

// Run fills rows with the version of a frame and those before it, if each came one frame before the last.
func (t *Track) Run(frame int64, rows [][]int32) bool {
	age := t.newest - frame
	if age < 0 || age+int64(len(rows)) > int64(t.run)+1 {
		return false
	}
	ring, width := t.ring, int(t.width)
	end := (int(t.back(int32(age))) + 1) * width
	for i := range rows {
		rows[i] = ring[end-width+sinceLanes : end : end]
		if end -= width; end == 0 {
			end = len(ring)
		}
	}
	return true
}

// Ring returns the stored rows, which lie width apart and wrap around, and where the newest begins and the one so many
// versions before it. At least two lanes of the ring come before each.
func (t *Track) Ring(versions int) (ring []int32, width, newest, older int) {
	width = int(t.width)
	return t.ring, width, int(t.head)*width + sinceLanes, int(t.back(int32(versions)))*width + sinceLanes
}

// search looks before the unbroken run. It gallops, because what is wanted is mostly just behind it.
func (t *Track) search(frame int64) Version {
	tooNew, stride := t.run, int32(1)
	oldEnough := t.count
	for tooNew+1 < oldEnough {
		steps := min(tooNew+stride, (tooNew+oldEnough)/2)
		if t.since(t.back(steps)) > frame {
			tooNew, stride = steps, 2*stride
		} else {
			oldEnough = steps
		}
	}
	if oldEnough == t.count {
		return Lost
	}
	return t.back(oldEnough)
}

// Prefetch asks for the newest version, some before it, and the place of the next.
func (t *Track) Prefetch(l *prefetch.List, before int) {
	from, to := t.head-min(int32(before), t.count), min(t.head+2, t.size)
	if from < 0 {
		l.Add(prefetch.Elements(t.ring[(from+t.size)*t.width:]))
	}
	l.Add(prefetch.Elements(t.ring[max(from, 0)*t.width : to*t.width]))
}

// Row returns a version's lanes.
func (t *Track) Row(v Version) []int32 {
	at := int32(v) * t.width
	return t.ring[at+sinceLanes : at+t.width]
}

// Blobs returns a version's blobs.
func (t *Track) Blobs(v Version) [][]byte { return t.blobs[int(v)*t.pool.blobs:][:t.pool.blobs] }

func (t *Track) back(steps int32) Version { return Version((t.head - steps) & (t.size - 1)) }

func (t *Track) stepsTo(v Version) int32 { return (t.head - int32(v)) & (t.size - 1) }

func (t *Track) since(v Version) int64 {
	at := t.ring[int32(v)*t.width:]
	return int64(uint32(at[0])) | int64(at[1])<<32
}

func (t *Track) useRing(size int) {
	t.ring, t.blobs = t.pool.get(size), make([][]byte, size*t.pool.blobs)
	t.size, t.head, t.count = int32(size), 0, 0
}

func (t *Track) deepen() {
	old := *t
	t.useRing(t.pool.depth)
	for steps := old.count - 1; steps >= 0; steps-- {
		v := old.back(steps)
		t.Push(old.since(v), old.Row(v), old.Blobs(v))
	}
	t.pool.put(old.ring)
}
