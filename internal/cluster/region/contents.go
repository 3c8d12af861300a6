package region

import (
	"maps"
	"slices"

	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/checkpoint"
	"github.com/afterimage/afterimage/internal/server/input"
	"github.com/afterimage/afterimage/internal/server/world"
)

// contents are what a region had at some time, by ID. Handovers that NATS has lost are stored again in another order, so
// of two that name the same thing, the later is the one with more crossings.
type contents struct {
	items     map[uint64]*checkpoint.Item
	players   map[uint64]*server.PlayerState
	transfers map[uint64]*server.Transfer
	crossings map[uint64]uint32
}

func newContents() contents {
	return contents{map[uint64]*checkpoint.Item{}, map[uint64]*server.PlayerState{}, map[uint64]*server.Transfer{}, map[uint64]uint32{}}
}

// set takes nil for something that has left.
func set[T any](c contents, in map[uint64]*T, id uint64, crossings uint32, value *T) bool {
	if crossings < c.crossings[id] {
		return false
	}
	if c.crossings[id], in[id] = crossings, value; value == nil {
		delete(in, id)
	}
	return true
}

// add drops the players' inputs, unless they are still to be run, and packed for this build.
func (c contents) add(bundle *checkpoint.Bundle, withInputs bool) {
	for _, item := range bundle.Items {
		set(c, c.items, item.ID, item.Facts.Epoch, item)
	}
	for _, p := range bundle.Players {
		if !withInputs {
			p.Inputs = input.Backlog{Run: p.Inputs.Run}
		}
		set(c, c.players, p.ID, p.Crossings, &p)
	}
	for _, t := range bundle.Transfers {
		set(c, c.transfers, t.ID, t.Crossings, &t)
	}
}

func (c contents) remove(bundle *checkpoint.Bundle) {
	for _, item := range bundle.Items {
		set(c, c.items, item.ID, item.Facts.Epoch, nil)
	}
	for _, t := range bundle.Transfers {
		set(c, c.transfers, t.ID, t.Crossings, nil)
	}
	for _, p := range bundle.Players {
		// A player takes along all that it owns. Whatever it owned before and did not take was destroyed.
		if was := c.players[p.ID]; set(c, c.players, p.ID, p.Crossings, nil) && was != nil {
			for _, id := range was.Owned {
				if item := c.items[id]; item != nil && item.Facts.Owner == p.ID && !world.IsSingle(id) {
					delete(c.items, id)
				}
			}
		}
	}
}

func (c contents) bundle(build int64) *checkpoint.Bundle {
	bundle := &checkpoint.Bundle{Manifest: checkpoint.Manifest{Build: build}}
	for _, id := range slices.Sorted(maps.Keys(c.items)) {
		bundle.Items = append(bundle.Items, c.items[id])
	}
	for _, id := range slices.Sorted(maps.Keys(c.players)) {
		bundle.Players = append(bundle.Players, *c.players[id])
	}
	for _, id := range slices.Sorted(maps.Keys(c.transfers)) {
		bundle.Transfers = append(bundle.Transfers, *c.transfers[id])
	}
	return bundle
}
