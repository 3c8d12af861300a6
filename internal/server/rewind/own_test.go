package rewind

import (
	"math"
	"testing"
)

func TestAClaimedPlaceCountsOnlyAsFarAsTheEntityTravels(t *testing.T) {
	for name, c := range map[string]struct {
		move        float32 // in a frame, which is two ticks
		teleports   bool
		claim, want float64 // from where it is
	}{
		"near":        {move: 2, claim: -2, want: -2},
		"far":         {move: 2, claim: 50, want: leewayTicks},
		"at rest":     {claim: 1},
		"teleporting": {move: 100, teleports: true, claim: 1},
		"no number":   {move: 2, claim: math.NaN()},
	} {
		s, value := newScene(t), new(target)
		e := s.spawn(value)
		for range 20 {
			if value.Pos.X += c.move; c.teleports {
				e.Teleport()
			}
			s.runFrame()
		}
		m, _ := s.asItWas(e, &e.Public, 40)
		s.moveTowards(&m, [3]float32{value.Pos.X + float32(c.claim)}, s.topSpeed(&m))
		if got := m.pose[0] - float64(value.Pos.X); !(math.Abs(got-c.want) < 1e-6) {
			t.Errorf("%s: moved by %v, want %v", name, got, c.want)
		}
	}
}
