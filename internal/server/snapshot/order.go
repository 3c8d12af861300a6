package snapshot

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/world"
)

// An order tells a client how the entities in its view sort by ID, for the types that it has asked about. The IDs would
// tell of hidden entities, so it learns only which slot each newcomer goes before. Slots that have left do no harm in
// its list, and are never mentioned.
type order struct {
	kinds    []bool // by Index
	restart  bool
	listed   []orderEntry
	entrants []orderEntry
}

type orderEntry struct {
	id   uint64
	born int64
	slot int
}

// AskOrder adds a kind to those whose order the client is told.
func (s *Sender) AskOrder(kind int) {
	o := &s.order
	o.kinds = append(o.kinds, make([]bool, max(kind+1-len(o.kinds), 0))...)
	o.kinds[kind], o.restart = true, o.restart || !o.kinds[kind]
}

func (o *order) enter(e *world.Entity, slot int, born int64) {
	if e.Kind.Index < len(o.kinds) && o.kinds[e.Kind.Index] {
		o.entrants = append(o.entrants, orderEntry{e.ID, born, slot})
	}
}

func (s *Sender) sendOrder() {
	o := &s.order
	if o.restart {
		o.restart, o.listed, o.entrants = false, o.listed[:0], o.entrants[:0]
		for slot, visible := range s.Visible {
			if visible.Entity != nil {
				o.enter(visible.Entity, slot, s.details[slot].born)
			}
		}
	}
	if len(o.entrants) == 0 {
		return
	}
	hasLeft := func(e orderEntry) bool { return s.subjects[e.slot] == 0 || s.details[e.slot].born != e.born }
	o.listed, o.entrants = slices.DeleteFunc(o.listed, hasLeft), slices.DeleteFunc(o.entrants, hasLeft)
	slices.SortFunc(o.entrants, func(a, b orderEntry) int { return cmp.Compare(b.id, a.id) })
	// The lists are merged from the end, so that each entrant goes before a slot which the client has placed.
	old, to := len(o.listed)-1, len(o.listed)+len(o.entrants)-1
	o.listed = append(o.listed, o.entrants...)
	for batch := range slices.Chunk(o.entrants, wire.MaxControlItems) {
		var body []byte
		for _, entrant := range batch {
			for ; old >= 0 && o.listed[old].id > entrant.id; old, to = old-1, to-1 {
				o.listed[to] = o.listed[old]
			}
			before := 0
			if to+1 < len(o.listed) {
				before = o.listed[to+1].slot + 1
			}
			o.listed[to], to = entrant, to-1
			body = wire.AppendNumbers(body, int64(entrant.slot), int64(before))
		}
		s.dispatch(wire.FieldStream, &wire.Message{Type: wire.OrderChanged, Body: body})
	}
	o.entrants = o.entrants[:0]
}
