package lockstep

import (
	"fmt"
	"unsafe"

	"github.com/afterimage/afterimage/internal/lockstep/tickinput"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// Game is a deterministic simulation whose players give inputs of type I. It is called only within a client's Update.
type Game[I any] interface {
	// Step runs one tick. The result must depend on nothing but the state, the tick and the inputs.
	Step(step *Step[I])
	// Save appends the whole state to dst.
	Save(dst []byte) []byte
	// Load replaces the whole state, and must not keep the bytes. They may come from another player, so check them.
	Load(state []byte) error
	// Checksum sums up the state.
	Checksum() uint64
}

// A Step describes the tick to run. It is valid during the call.
type Step[I any] struct {
	// Tick counts from 1.
	Tick int64
	// Inputs has an entry for each seat.
	Inputs []Input[I]
	// Replay is set if the tick has run before, so that a sound need not play twice. It must not affect the state.
	Replay bool
}

// An Input is what one seat did in a tick. Value is zero unless the Status is Playing.
type Input[I any] struct {
	Value  I
	Status Status
}

// Status is a seat's condition in a tick. The relay decides it, so the game's state may depend on it.
type Status uint8

const (
	// Absent means that the seat is empty, or that its player is still catching up after joining.
	Absent = Status(tickinput.Absent)
	// Playing means that the input is the player's own.
	Playing = Status(tickinput.Playing)
	// Stalled means that the player is connected, but the relay gave up waiting for this input.
	Stalled = Status(tickinput.Stalled)
)

func (s Status) String() string {
	return [...]string{"absent", "playing", "stalled", "unknown"}[min(s, Stalled+1)]
}

// unpacker gives a Game its inputs as values. A player's own pass through here too, so all see the same rounding.
type unpacker[I any] struct {
	Game[I]
	binding *bind.Binding
	step    Step[I]
	packed  []byte
}

func (u *unpacker[I]) Step(tick int64, frame tickinput.Frame, replay bool) error {
	u.step = Step[I]{Tick: tick, Inputs: u.step.Inputs[:0], Replay: replay}
	for seat, input := range frame {
		u.step.Inputs = append(u.step.Inputs, Input[I]{Status: Status(input.Status)})
		if input.Status != tickinput.Playing {
			continue
		}
		u.packed = append(u.packed[:0], input.Value...)
		if err := u.binding.Unmarshal(unsafe.Pointer(&u.step.Inputs[seat].Value), u.packed, nil); err != nil {
			return fmt.Errorf("seat %d in tick %d: %w", seat, tick, err)
		}
	}
	u.Game.Step(&u.step)
	return nil
}
