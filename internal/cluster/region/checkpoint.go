package region

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/cluster/checkpoint"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/input"
	"github.com/afterimage/afterimage/internal/server/world"
)

// Checkpoint returns the region as it is between ticks, and the last load that it has taken in from each other.
// Store it after every load that was given to Hand before, or a crash could lose those.
func (r *Region) Checkpoint() (seal func() []byte, marks map[int]uint64, err error) {
	var entities []*world.Entity
	for _, k := range r.world.Kinds {
		for _, e := range k.All {
			if !e.Mirrored {
				entities = append(entities, e)
			}
		}
	}
	r.players.changed = false
	seal, err = r.pack(r.players.present, entities, r.marks)
	return seal, maps.Clone(r.marks), err
}

// PlayersChanged reports whether any has joined or left the game since the last Checkpoint.
func (r *Region) PlayersChanged() bool { return r.players.changed }

// Players counts those in the game here.
func (r *Region) Players() int { return len(r.players.present) }

// A Handover is a load that was stored, from a region or to it.
type Handover struct {
	From, To int
	Seq      uint64
	Data     []byte
}

// Restore fills a new region from a checkpoint, which may be nil. Then it goes through its own later handovers and
// those to it, in the order in which they were stored, so that it revives nothing that has left and loses nothing that
// has come.
func (r *Region) Restore(stored []byte, since []Handover, now time.Time) error {
	h := holdings{items: map[uint64]*checkpoint.Item{}, players: map[uint64]*server.PlayerState{}}
	if stored != nil {
		load, err := checkpoint.Read(stored, r.types)
		if err != nil {
			return fmt.Errorf("the checkpoint: %w", err)
		}
		h.add(load)
		maps.Copy(r.marks, load.Marks)
	}
	for _, handover := range since {
		if handover.Seq <= r.marks[handover.From] {
			continue
		}
		load, err := checkpoint.Read(handover.Data, r.types)
		if err != nil {
			return fmt.Errorf("a handover from region %d to %d: %w", handover.From, handover.To, err)
		}
		if handover.From == r.config.Index {
			h.remove(load)
		} else {
			h.add(load)
			r.marks[handover.From] = handover.Seq
		}
	}
	return r.unload(h.load(), now)
}

// holdings are what a region had at some time, by ID.
type holdings struct {
	items   map[uint64]*checkpoint.Item
	players map[uint64]*server.PlayerState
}

func (h holdings) add(load *checkpoint.Load) {
	for _, item := range load.Items {
		h.items[item.ID] = item
	}
	for _, p := range load.Players {
		h.players[p.ID] = &p
	}
}

func (h holdings) remove(load *checkpoint.Load) {
	for _, item := range load.Items {
		delete(h.items, item.ID)
	}
	for _, p := range load.Players {
		// A player takes along all that it owns. Whatever it owned before and did not take was destroyed or given away.
		if was := h.players[p.ID]; was != nil {
			for _, id := range was.Owned {
				if item := h.items[id]; item != nil && item.Facts.Owner == p.ID {
					delete(h.items, id)
				}
			}
		}
		delete(h.players, p.ID)
	}
}

func (h holdings) load() *checkpoint.Load {
	load := new(checkpoint.Load)
	for _, id := range slices.Sorted(maps.Keys(h.items)) {
		load.Items = append(load.Items, h.items[id])
	}
	for _, id := range slices.Sorted(maps.Keys(h.players)) {
		h.players[id].Inputs = input.Backlog{} // they are stale, and packed for a schema that may have changed
		load.Players = append(load.Players, *h.players[id])
	}
	return load
}
