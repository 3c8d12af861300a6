package snapshot

import (
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/entropy"
)

// A record is what a packet holds for one slot, but for its op.
type record struct {
	// first is its first word. Most have no more; the others' are in a wordStore, from rest on.
	first entropy.Interval
	rest  uint32
	cost  uint16 // see entropy.Cost
	count uint16
}

const (
	costPerByte = 8 * entropy.CostUnit
	// tooCostly is the cost of a record that no packet could hold, and whose words are not kept.
	tooCostly = math.MaxUint16
	// The rest of any record is followed by so many words, which may be anything.
	spareWords = 2
)

func bytesOf(cost int) int { return (cost + costPerByte - 1) / costPerByte }

func (w *Worker) costOf(slot int) int { return int(w.records[slot].cost) }

// A wordStore holds all but the first word of records.
type wordStore []entropy.Interval

func (ws *wordStore) add(words []entropy.Interval) record {
	if len(words) == 0 {
		return record{}
	}
	cost := words[0].Cost()
	if len(words) == 1 {
		return record{words[0], 0, uint16(cost), 1}
	}
	if cost += entropy.Cost(words[1:]); cost >= tooCostly {
		return record{cost: tooCostly, count: 1}
	}
	rest := len(*ws)
	*ws = slices.Grow(append(*ws, words[1:]...), spareWords)
	return record{words[0], uint32(rest), uint16(cost), uint16(len(words))}
}

func (ws wordStore) appendRecord(line []entropy.Interval, r *record) []entropy.Interval {
	if r.count == 0 {
		return line
	}
	return append(append(line, r.first), ws[r.rest:][:r.count-1]...)
}

// appendRecords is appendRecord for a set, with no branch on the length of a short record.
func (ws wordStore) appendRecords(line []entropy.Interval, records *[64]record, set uint64) []entropy.Interval {
	for set != 0 {
		line = slices.Grow(line, 256)
		var count int
		count, set = copyShort((*[256]entropy.Interval)(line[len(line):cap(line)]), records, ws[:cap(ws)], set)
		if line = line[:len(line)+count]; set != 0 {
			line, set = ws.appendRecord(line, &records[lowest(set)]), set&(set-1)
		}
	}
	return line
}

// copyShortPortably stops at a longer record, and returns the rest of the set.
func copyShortPortably(to *[256]entropy.Interval, records *[64]record, words []entropy.Interval, set uint64) (count int, rest uint64) {
	var at uint8
	for ; set != 0; set &= set - 1 {
		r := &records[lowest(set)]
		if r.count > 1+spareWords {
			break
		}
		more := (*[spareWords]entropy.Interval)(words[r.rest:])
		to[at], to[at+1], to[at+2] = r.first, more[0], more[1]
		at += uint8(r.count)
	}
	return int(at), set
}
