package predict

import (
	"cmp"
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// An orderVersion says what a list was sorted for. The zero one is never current.
type orderVersion struct{ order, view int64 }

// needsSorting reports whether a list of a type's entities is out of date, and asks for the server's order once that
// can matter.
func (p *Predictor) needsSorting(kind, length int, sorted *orderVersion) bool {
	if t := &p.types[kind]; length > 1 && !t.askedForOrder {
		t.askedForOrder = true
		p.Simulation.Request(&wire.Message{Type: wire.AskOrder, Body: wire.AppendNumbers(nil, int64(kind))})
	}
	was := *sorted
	*sorted = orderVersion{p.replica.Order.Version + 1, p.interpolator.Views[kind].Version}
	return was != *sorted
}

// compareOrder puts last, by appearance, what the server has yet to place.
func (p *Predictor) compareOrder(a, b *interpolate.RenderedEntity) int {
	return cmp.Or(cmp.Compare(p.rank(a), p.rank(b)), cmp.Compare(a.ID, b.ID))
}

func (p *Predictor) rank(e *interpolate.RenderedEntity) int64 {
	if e.Born == 0 {
		return math.MaxInt64
	}
	return int64(p.replica.Order.Rank(e.Slot))
}

// Simulated yields, in the server's order, the members that are awake both when the loop starts and at their turn.
func (p *Predictor) Simulated(t *TypeSet, yield func(*Member) bool) {
	awake := t.awake[:0]
	t.awake = nil // loops may nest
	if p.needsSorting(t.Type.Index, len(t.Members), &t.sorted) {
		slices.SortFunc(t.Members, func(a, b *Member) int { return p.compareOrder(a.RenderedEntity, b.RenderedEntity) })
	}
	for _, m := range t.Members {
		if m.Active() && !m.asleep {
			awake = append(awake, m)
		}
	}
	for _, m := range awake {
		if m.Active() && !m.asleep && !yield(m) {
			break
		}
	}
	clear(awake)
	t.awake = awake
}

// InOrder returns a type's entities in the server's order, with those that a prediction has destroyed.
func (p *Predictor) InOrder(kind int) []*interpolate.RenderedEntity {
	t, view := &p.types[kind], p.interpolator.Views[kind]
	if p.needsSorting(kind, len(view.All)+len(view.Hidden), &t.sorted) {
		t.ordered = slices.Concat(view.All, view.Hidden) // a new one, since a loop may be using the last
		slices.SortFunc(t.ordered, p.compareOrder)
	}
	return t.ordered
}
