package replica

import (
	"math"

	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A Receipt says that an entity had last changed in the frame Changed, as of Frame.
type Receipt struct {
	Entity         *Entity
	Frame, Changed int64
}

// maxReceipts bounds those that wait. One that is dropped is asked for again.
const maxReceipts = 1 << 14

// readControl takes a message of the field stream. Those for prediction do not wait for the render time.
func (r *Replica) readControl(data []byte) error {
	m, err := wire.ParseMessage(data)
	if err != nil {
		return err
	}
	s := wire.Scanner{Rest: m.Body}
	switch m.Type {
	case wire.OrderChanged:
		for len(s.Rest) > 0 && s.Err() == nil {
			r.Order.place(s.Index(r.MaxSlots), s.Index(r.MaxSlots+1)-1)
		}
	case wire.Receipt:
		for _, id := range m.Refs {
			age := s.Number(m.Frame)
			if e := r.Lookup(id); e != nil && len(r.Receipts) < maxReceipts {
				r.Receipts = append(r.Receipts, Receipt{e, m.Frame, m.Frame - age})
			}
		}
	default:
		return r.Messages.Add(wire.FieldStream, 0, data)
	}
	return s.Err()
}

// An Order is a list of slots.
type Order struct {
	// Version counts the changes.
	Version int64
	// links is a ring through the slots plus one, with 0 as its head.
	links  []orderLink
	ranked int64 // the Version of the ranks
}

type orderLink struct {
	previous, next, rank int32
	listed               bool
}

// place moves a slot to just before another, or to the end if that is not in the list.
func (o *Order) place(slot, before int) {
	o.links = append(o.links, make([]orderLink, max(max(slot, before)+2-len(o.links), 0))...)
	at, next := int32(slot+1), int32(before+1)
	if was := o.links[at]; was.listed {
		o.links[was.previous].next, o.links[was.next].previous = was.next, was.previous
	}
	if next == at || !o.links[next].listed {
		next = 0
	}
	previous := o.links[next].previous
	o.links[at] = orderLink{previous: previous, next: next, listed: true}
	o.links[previous].next, o.links[next].previous = at, at
	o.Version++
}

// Rank returns a number by which slots sort. Those that are not in the list share the greatest.
func (o *Order) Rank(slot int) int32 {
	if slot+1 >= len(o.links) || !o.links[slot+1].listed {
		return math.MaxInt32
	}
	if o.ranked != o.Version {
		for at, rank := o.links[0].next, int32(0); at != 0; at, rank = o.links[at].next, rank+1 {
			o.links[at].rank = rank
		}
		o.ranked = o.Version
	}
	return o.links[slot+1].rank
}
