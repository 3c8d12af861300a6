package ledger

import (
	"fmt"
	"iter"

	"github.com/nats-io/nats.go"
)

// partHeader has an entry's name, the number of the part from 0, and the number of parts.
const partHeader = "Afterimage-Part"

// partBytes keeps a part from holding up a renewal on a slow link.
const partBytes = 64 << 10

// Split yields an entry as messages of a size. No two entries on a subject may have the same name.
func Split(subject, name string, entry []byte, size int) iter.Seq[*nats.Msg] {
	const least = 1 << 10
	size = max(size, least)
	return func(yield func(*nats.Msg) bool) {
		count := max((len(entry)+size-1)/size, 1)
		for i := range count {
			msg := nats.NewMsg(subject)
			msg.Data = entry[i*size : min((i+1)*size, len(entry))]
			msg.Header.Set(partHeader, fmt.Sprint(name, " ", i, " ", count))
			if !yield(msg) {
				return
			}
		}
	}
}

// A Reassembler undoes Split for each subject. It drops an entry that lacks a part.
type Reassembler map[string]*partial

type partial struct {
	name  string
	parts int
	data  []byte
}

// Add returns the entry that a message completes, if it does.
func (r Reassembler) Add(subject string, header nats.Header, data []byte) (entry []byte, whole bool) {
	var name string
	var part, count int
	if _, err := fmt.Sscan(header.Get(partHeader), &name, &part, &count); err != nil {
		return nil, false
	}
	p := r[subject]
	delete(r, subject)
	if part == 0 {
		p = &partial{name: name}
	} else if p == nil || p.name != name || p.parts != part {
		return nil, false
	}
	p.data, p.parts = append(p.data, data...), part+1
	if p.parts < count {
		r[subject] = p
		return nil, false
	}
	return p.data, true
}
