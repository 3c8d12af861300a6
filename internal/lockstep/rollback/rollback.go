// Package rollback runs a deterministic game ahead of its decided inputs, and rolls it back when a guess was wrong.
//
// A tick is confirmed once, in order, and only after it has run on its decided inputs. Start reading at Timeline.Advance.
package rollback

import (
	"fmt"
	"slices"

	"github.com/afterimage/afterimage/internal/lockstep/tickinput"
)

// Game is a simulation whose inputs are still packed.
type Game interface {
	Step(tick int64, frame tickinput.Frame, replay bool) error
	Save(dst []byte) []byte
	Load(state []byte) error
	Checksum() uint64
}

// A Timeline is a game, and the guessed ticks that it has run.
type Timeline struct {
	Game Game
	// Guess predicts the frame of a tick that is not decided.
	Guess func(tick int64) tickinput.Frame
	// Confirm is given the checksum after each tick, once and in order, when no rollback can change it.
	Confirm func(checksum uint64)
	// Confirmed is the last such tick.
	Confirmed int64

	Rollbacks, Replayed int64

	guesses []record // of the ticks after Confirmed
}

// A record is what it takes to run a tick again, and what came of it.
type record struct {
	before   []byte
	frame    tickinput.Frame
	checksum uint64
}

// appendStep runs a tick and appends its record, in the buffer of an old one if there is any.
func appendStep(records []record, game Game, tick int64, frame tickinput.Frame, replay bool) ([]record, error) {
	records = slices.Grow(records, 1)[:len(records)+1]
	r := &records[len(records)-1]
	r.before, r.frame = game.Save(r.before[:0]), frame
	err := game.Step(tick, frame, replay)
	r.checksum = game.Checksum()
	return records, err
}

// shift removes the first record, and leaves its buffer where appendStep finds it.
func shift(records []record) []record {
	first, last := records[0], len(records)-1
	copy(records, records[1:])
	records[last] = first
	return records[:last]
}

// Tick returns the tick that the game shows.
func (t *Timeline) Tick() int64 { return t.Confirmed + int64(len(t.guesses)) }

// Advance corrects the game by what has been decided, and then runs it up to target, if it is not there already.
func (t *Timeline) Advance(decided *tickinput.Log[tickinput.Frame], target int64) error {
	shown := t.Tick()
	if err := t.reconcile(decided); err != nil {
		return err
	}
	t.Replayed += shown - t.Tick()
	for tick := t.Tick() + 1; tick <= max(target, shown); tick++ {
		if err := t.step(decided, tick, tick <= shown); err != nil {
			return err
		}
	}
	return nil
}

// reconcile confirms the guesses that were right, and undoes all from the first that was wrong.
func (t *Timeline) reconcile(decided *tickinput.Log[tickinput.Frame]) error {
	for len(t.guesses) > 0 {
		oldest := t.guesses[0]
		frame, ok := decided.At(t.Confirmed + 1)
		if !ok {
			break
		}
		if !slices.Equal(frame, oldest.frame) {
			t.guesses = t.guesses[:0]
			t.Rollbacks++
			return Load(t.Game, oldest.before, t.Confirmed)
		}
		t.guesses = shift(t.guesses)
		t.confirm(oldest.checksum)
	}
	return nil
}

func (t *Timeline) step(decided *tickinput.Log[tickinput.Frame], tick int64, replay bool) (err error) {
	if frame, ok := decided.At(tick); !ok {
		t.guesses, err = appendStep(t.guesses, t.Game, tick, t.Guess(tick), replay)
	} else if err = t.Game.Step(tick, frame, replay); err == nil {
		t.confirm(t.Game.Checksum())
	}
	return err
}

func (t *Timeline) confirm(checksum uint64) {
	t.Confirmed++
	t.Confirm(checksum)
}

// SaveConfirmed appends the state after the Confirmed tick.
func (t *Timeline) SaveConfirmed(dst []byte) []byte {
	if len(t.guesses) > 0 {
		return append(dst, t.guesses[0].before...)
	}
	return t.Game.Save(dst)
}

// Load is the game's Load, with an error that names the tick.
func Load(game Game, state []byte, tick int64) error {
	if err := game.Load(state); err != nil {
		return fmt.Errorf("the game could not load its state of tick %d: %w", tick, err)
	}
	return nil
}
