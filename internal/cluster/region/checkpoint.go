package region

import (
	"fmt"
	"maps"
	"time"

	"github.com/afterimage/afterimage/internal/server/checkpoint"
)

// Checkpoint returns the region as it is after a step, and the last handover that it has taken in from each other.
// Store it after every bundle that SendHandover was given before, or a crash could lose those.
func (r *Region) Checkpoint() (compress func() []byte, marks map[int]uint64, err error) {
	return r.checkpoint(false)
}

func (r *Region) checkpoint(final bool) (compress func() []byte, marks map[int]uint64, err error) {
	all := outbound{players: r.present}
	for _, k := range r.world.Kinds {
		for _, e := range k.All {
			if !e.Mirrored {
				all.entities = append(all.entities, e)
			} else if final {
				r.noteKeeper(e)
			}
		}
	}
	r.playersChanged, r.awaitsCheckpoint = false, false
	r.server.MarkTransfersStored()
	manifest := checkpoint.Manifest{Marks: r.marks, Transfers: r.server.Transfers(), Final: final}
	compress, err = r.pack(manifest, all, r.wholeRouting(), final)
	return compress, maps.Clone(r.marks), err
}

// PlayersChanged reports whether a player has joined or left the game since the last Checkpoint.
func (r *Region) PlayersChanged() bool { return r.playersChanged }

// Players counts those in the game here.
func (r *Region) Players() int { return len(r.present) }

// A Handover is a bundle that was stored, from a region or to it.
type Handover struct {
	From, To int
	// Number rises with each of a region's.
	Number uint64
	Data   []byte
}

// Restore fills a new region from a checkpoint, which may be nil. Then it goes through its own later handovers and
// those to it, so that it revives nothing that has left and loses nothing that has come.
func (r *Region) Restore(stored []byte, since []Handover, now time.Time) error {
	c, planned := newContents(), false
	if stored != nil {
		bundle, err := checkpoint.Read(stored, r.types)
		if err == nil {
			err = r.takeRouting(bundle)
		}
		if err != nil {
			return fmt.Errorf("the checkpoint: %w", err)
		}
		planned, r.mirrorsDueIn = bundle.Final, r.tick()+r.ticksIn(mirrorTime)
		c.add(bundle, planned && bundle.Build == r.config.Build)
		maps.Copy(r.marks, bundle.Marks)
	}
	for _, handover := range since {
		if err := r.replay(c, handover); err != nil {
			return fmt.Errorf("a handover from region %d to %d: %w", handover.From, handover.To, err)
		}
	}
	err := r.admitBundle(c.bundle(r.config.Build), now)
	if stored != nil && !planned {
		r.crashedBy = r.tick()
		for _, p := range r.present {
			p.status.Seamless = false
		}
	}
	return err
}

func (r *Region) replay(c contents, handover Handover) error {
	if handover.Number <= r.marks[handover.From] {
		return nil
	}
	bundle, err := checkpoint.Read(handover.Data, r.types)
	if err != nil {
		return err
	}
	if handover.From != r.config.Index {
		c.add(bundle, false)
		r.marks[handover.From] = handover.Number
		return r.takeRouting(bundle)
	}
	c.remove(bundle)
	for _, subject := range subjectsOf(bundle) {
		r.sequencer.Forget(subject)
		r.wentTo[subject] = departure{Region: handover.To}
	}
	return nil
}
