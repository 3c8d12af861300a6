package lockstep_test

import (
	"testing"
	"time"

	"github.com/afterimage/afterimage/lockstep"
	"github.com/afterimage/afterimage/nettest"
)

func TestInputsAreFreshAfterTheRelayStallsAndWhileItOverruns(t *testing.T) {
	for name, fault := range map[string]func(*match){
		"a short stall": func(m *match) { m.Stall(time.Second); m.run(2 * time.Second) },
		"a long stall":  func(m *match) { m.Stall(20 * time.Second); m.run(21 * time.Second) },
		"overrun":       func(m *match) { m.SetTickTime(2 * time.Second / rate); m.run(10 * time.Second) },
	} {
		m := newMatch(t, nettest.Clean, lockstep.RelayConfig{})
		givenAt, c := map[int64]time.Time{}, rollback
		c.Input = func(tick int64) Pad { givenAt[tick] = m.Now(); return pressed(0, tick) }
		a, b := m.join(0, c), m.join(1, rollback)
		m.run(3 * time.Second)
		fault(m)
		for range 20 {
			m.run(100 * time.Millisecond)
			if age := m.Now().Sub(givenAt[m.relay.Decided()]); age > 500*time.Millisecond {
				t.Fatalf("%s: the relay has just decided an input that is %v old", name, age)
			}
		}
		m.agree(a, b)
		if stalled := a.count(0, lockstep.Stalled) + a.count(1, lockstep.Stalled); stalled > 0 {
			t.Errorf("%s: players counted as stalled in %d ticks", name, stalled)
		}
	}
}
