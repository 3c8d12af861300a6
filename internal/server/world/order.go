package world

import (
	"cmp"
	"slices"
)

// A step that clients predict sees entities by rising ID, which on one server is the order of spawning. Clients are told
// that order; see snapshot/order.go.

func byID(a, b *Entity) int { return cmp.Compare(a.ID, b.ID) }

// Ordered returns the kind's entities by ID, with any that have been destroyed since the last frame.
func (k *Kind) Ordered() []*Entity {
	if k.ordered == nil {
		k.ordered = append(make([]*Entity, 0, len(k.All)), k.All...)
		slices.SortFunc(k.ordered, byID)
	}
	return k.ordered
}

func (k *Kind) addToOrder(e *Entity) {
	if last := len(k.ordered) - 1; last >= 0 && k.ordered[last].ID >= e.ID {
		k.ordered = nil // it comes from another region
	} else if k.ordered != nil {
		k.ordered = append(k.ordered, e)
	}
}

// Simulated yields by ID the entities that are awake both when the loop starts and at their turn.
func (k *Kind) Simulated(yield func(*Entity) bool) {
	awake := k.spare[:0]
	k.spare = nil // loops may nest
	for _, e := range k.Awake {
		if !e.Dead && !e.Asleep {
			awake = append(awake, e)
		}
	}
	slices.SortFunc(awake, byID)
	for _, e := range awake {
		if !e.Dead && !e.Asleep && !yield(e) {
			break
		}
	}
	k.spare = awake
}
