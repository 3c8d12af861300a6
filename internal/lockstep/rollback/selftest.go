package rollback

import (
	"fmt"

	"github.com/afterimage/afterimage/internal/lockstep/tickinput"
)

// SelfTest is a Game that follows each step by running the last Depth ticks again, and fails if a checksum changes.
type SelfTest struct {
	Game
	Depth int

	recent []record
}

// Load also forgets the recent ticks, which no longer lead to the state.
func (s *SelfTest) Load(state []byte) error {
	s.recent = s.recent[:0]
	return s.Game.Load(state)
}

// Step runs a tick, and then the test.
func (s *SelfTest) Step(tick int64, frame tickinput.Frame, replay bool) (err error) {
	if len(s.recent) == s.Depth {
		s.recent = shift(s.recent)
	}
	if s.recent, err = appendStep(s.recent, s.Game, tick, frame, replay); err != nil {
		return err
	}
	from := tick - int64(len(s.recent))
	if err := Load(s.Game, s.recent[0].before, from); err != nil {
		return err
	}
	for i, r := range s.recent {
		tick := from + 1 + int64(i)
		if err := s.Game.Step(tick, r.frame, true); err != nil {
			return err
		}
		if again := s.Checksum(); again != r.checksum {
			return fmt.Errorf("self-test: tick %d gave checksum %#x, but %#x after a rollback to tick %d; "+
				"Step depends on something that Save and Load leave out", tick, r.checksum, again, from)
		}
	}
	return nil
}
