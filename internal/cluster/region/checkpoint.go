package region

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/checkpoint"
	"github.com/afterimage/afterimage/internal/server/input"
	"github.com/afterimage/afterimage/internal/server/world"
)

// Checkpoint returns the region as it is between ticks, and the last handover that it has taken in from each other.
// Store it after every bundle that SendHandover was given before, or a crash could lose those.
func (r *Region) Checkpoint() (compress func() []byte, marks map[int]uint64, err error) {
	var entities []*world.Entity
	for _, k := range r.world.Kinds {
		for _, e := range k.All {
			if !e.Mirrored {
				entities = append(entities, e)
			}
		}
	}
	r.playersChanged = false
	compress, err = r.pack(r.present, entities, r.marks)
	return compress, maps.Clone(r.marks), err
}

// PlayersChanged reports whether a player has joined or left the game since the last Checkpoint.
func (r *Region) PlayersChanged() bool { return r.playersChanged }

// Players counts those in the game here.
func (r *Region) Players() int { return len(r.present) }

// A Handover is a bundle that was stored, from a region or to it.
type Handover struct {
	From, To int
	Seq      uint64
	Data     []byte
}

// Restore fills a new region from a checkpoint, which may be nil. Then it goes through its own later handovers and
// those to it, in the order in which they were stored, so that it revives nothing that has left and loses nothing that
// has come.
func (r *Region) Restore(stored []byte, since []Handover, now time.Time) error {
	c := contents{items: map[uint64]*checkpoint.Item{}, players: map[uint64]*server.PlayerState{}}
	if stored != nil {
		bundle, err := checkpoint.Read(stored, r.types)
		if err != nil {
			return fmt.Errorf("the checkpoint: %w", err)
		}
		c.add(bundle)
		maps.Copy(r.marks, bundle.Marks)
	}
	for _, handover := range since {
		if handover.Seq <= r.marks[handover.From] {
			continue
		}
		bundle, err := checkpoint.Read(handover.Data, r.types)
		if err != nil {
			return fmt.Errorf("a handover from region %d to %d: %w", handover.From, handover.To, err)
		}
		if handover.From == r.config.Index {
			c.remove(bundle)
		} else {
			c.add(bundle)
			r.marks[handover.From] = handover.Seq
		}
	}
	return r.admitBundle(c.bundle(), now)
}

// contents are what a region had at some time, by ID.
type contents struct {
	items   map[uint64]*checkpoint.Item
	players map[uint64]*server.PlayerState
}

func (c contents) add(bundle *checkpoint.Bundle) {
	for _, item := range bundle.Items {
		c.items[item.ID] = item
	}
	for _, p := range bundle.Players {
		c.players[p.ID] = &p
	}
}

func (c contents) remove(bundle *checkpoint.Bundle) {
	for _, item := range bundle.Items {
		delete(c.items, item.ID)
	}
	for _, p := range bundle.Players {
		// A player takes along all that it owns. Whatever it owned before and did not take was destroyed or given away.
		if was := c.players[p.ID]; was != nil {
			for _, id := range was.Owned {
				if item := c.items[id]; item != nil && item.Facts.Owner == p.ID {
					delete(c.items, id)
				}
			}
		}
		delete(c.players, p.ID)
	}
}

func (c contents) bundle() *checkpoint.Bundle {
	bundle := new(checkpoint.Bundle)
	for _, id := range slices.Sorted(maps.Keys(c.items)) {
		bundle.Items = append(bundle.Items, c.items[id])
	}
	for _, id := range slices.Sorted(maps.Keys(c.players)) {
		c.players[id].Inputs = input.Backlog{} // they are stale, and packed for a schema that may have changed
		bundle.Players = append(bundle.Players, *c.players[id])
	}
	return bundle
}
