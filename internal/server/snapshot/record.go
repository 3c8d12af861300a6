package snapshot

import (
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/entropy"
)

// A record is what a packet holds for one slot, but for its op.
type record struct {
	// first is its first interval. Most have no more; the others' are in an intervalStore, from rest on.
	first entropy.Interval
	rest  uint32
	cost  uint16 // see entropy.Cost
	count uint16
}

const (
	costPerByte = 8 * entropy.CostUnit
	// tooCostly is the cost of a record that no packet could hold, and whose intervals are not kept.
	tooCostly = math.MaxUint16
	// The rest of any record is followed by so many intervals, which may be anything.
	spareIntervals = 2
)

func bytesOf(cost int) int { return (cost + costPerByte - 1) / costPerByte }

func (w *Worker) costOf(slot int) int { return int(w.records[slot].cost) }

// An intervalStore holds all but the first interval of records.
type intervalStore []entropy.Interval

func (store *intervalStore) add(intervals []entropy.Interval) record {
	if len(intervals) == 0 {
		return record{}
	}
	cost := intervals[0].Cost()
	if len(intervals) == 1 {
		return record{intervals[0], 0, uint16(cost), 1}
	}
	if cost += entropy.Cost(intervals[1:]); cost >= tooCostly {
		return record{cost: tooCostly, count: 1}
	}
	rest := len(*store)
	*store = slices.Grow(append(*store, intervals[1:]...), spareIntervals)
	return record{intervals[0], uint32(rest), uint16(cost), uint16(len(intervals))}
}

func (store intervalStore) appendRecord(dst []entropy.Interval, r *record) []entropy.Interval {
	if r.count == 0 {
		return dst
	}
	return append(append(dst, r.first), store[r.rest:][:r.count-1]...)
}

// appendRecords is appendRecord for a set, with no branch on the length of a short record.
func (store intervalStore) appendRecords(dst []entropy.Interval, records *[64]record, set uint64) []entropy.Interval {
	for set != 0 {
		dst = slices.Grow(dst, 256)
		var count int
		count, set = copyShort((*[256]entropy.Interval)(dst[len(dst):cap(dst)]), records, store[:cap(store)], set)
		dst = dst[:len(dst)+count]
		if set != 0 {
			dst, set = store.appendRecord(dst, &records[lowest(set)]), set&(set-1)
		}
	}
	return dst
}

// copyShortPortably stops at a longer record, and returns the rest of the set.
func copyShortPortably(to *[256]entropy.Interval, records *[64]record, store []entropy.Interval, set uint64) (count int, rest uint64) {
	var at uint8
	for ; set != 0; set &= set - 1 {
		r := &records[lowest(set)]
		if r.count > 1+spareIntervals {
			break
		}
		more := (*[spareIntervals]entropy.Interval)(store[r.rest:])
		to[at], to[at+1], to[at+2] = r.first, more[0], more[1]
		at += uint8(r.count)
	}
	return int(at), set
}
