package snapshot

import "math/bits"

// golden spreads keys over a table's entries (Fibonacci hashing).
const golden = 0x9e3779b97f4a7c15

// A table is a hash table for one frame, in which a key has one place and takes it from any other. Clients are served
// in the order of their places, so it need only hold what a few neighbours see, and can stay in the processor's cache.
type table[Entry any] struct {
	entries []Entry
	frame   int64
}

// open reports whether it has emptied the table, as it does for a new frame or a larger view.
func (t *table[Entry]) open(frame int64, slots int) bool {
	const entriesPerSlot, maxEntries = 8, 1 << 19
	if want := min(entriesPerSlot<<bits.Len(uint(slots)), maxEntries); want > len(t.entries) {
		t.entries = make([]Entry, want)
	} else if frame == t.frame {
		return false
	}
	clear(t.entries)
	t.frame = frame
	return true
}

func (t *table[Entry]) at(key uint64) *Entry { return &t.entries[place(key, len(t.entries))] }

func place(key uint64, entries int) int { return int(key * golden >> 32 * uint64(entries) >> 32) }
