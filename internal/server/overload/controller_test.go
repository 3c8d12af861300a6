package overload

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
)

const tick = 50 * time.Millisecond

// A core runs the ticks of some servers in turn, in virtual time, and never early.
type core struct {
	servers  []*Controller
	now, due time.Time
	// step and send are shares of a tick, for each server. A frame takes its share of send, by its kind.
	step, send float64
	shares     [Skipped + 1]float64
	noise      float64
	random     *rand.Rand
}

func newCore(servers, sendRate int) *core {
	c := &core{shares: [...]float64{Full: 1, Partial: 0.6, Skipped: 0.2}, random: rand.New(rand.NewPCG(1, 2))}
	shared := &machine{cores: func() int { return 1 }}
	for range servers {
		s := New(clock.Cadence{TickRate: 20, SendRate: sendRate})
		s.meter = meter{stopwatch: func() time.Time { return c.now }, machine: shared}
		c.servers = append(c.servers, s)
	}
	return c
}

func (c *core) spend(share float64) {
	c.now = c.now.Add(time.Duration(share * (1 + c.noise*(2*c.random.Float64()-1)) * float64(tick)))
}

// run returns the ticks a second, and how often the first server's level changed.
func (c *core) run(d time.Duration) (rate float64, changes int) {
	const catchUp = 250 * time.Millisecond
	start, ticks := c.now, int64(0)
	for ; c.now.Sub(start) < d; ticks++ {
		c.due = c.due.Add(tick)
		if c.due.After(c.now) {
			c.now = c.due
		} else if c.now.Sub(c.due) > catchUp {
			c.due = c.now.Add(-catchUp)
		}
		before := c.servers[0].level
		for _, s := range c.servers {
			s.BeginTick(c.now)
			c.spend(c.step)
			if s.cadence.Frame(ticks+1) > s.cadence.Frame(ticks) {
				frame := s.NextFrame().Frame
				s.BeginSend()
				c.spend(c.send * c.shares[frame])
				s.EndSend()
			}
			s.EndTick()
		}
		if c.servers[0].level != before {
			changes++
		}
	}
	return float64(ticks) / c.now.Sub(start).Seconds(), changes
}

func TestTheRateHoldsWithoutFlappingAndTheLevelFallsInTime(t *testing.T) {
	for name, c := range map[string]struct {
		servers, sendRate int
		step, send        float64
		partial, skipped  float64
	}{
		"just over":                {1, 20, 0.2, 0.9, 0.6, 0.2},
		"twice over":               {1, 20, 0.2, 1.8, 0.6, 0.2},
		"levels that save more":    {1, 20, 0.1, 2, 0.1, 0},
		"levels that save less":    {1, 20, 0.1, 1.1, 0.9, 0.5},
		"a step that leaves room":  {1, 20, 0.7, 0.45, 0.6, 0.2},
		"a frame in two ticks":     {1, 10, 0.1, 2.2, 0.6, 0.2},
		"rooms that share a core":  {30, 20, 0.005, 0.04, 0.6, 0.2},
		"a few that share it, too": {3, 20, 0.05, 0.45, 0.6, 0.2},
	} {
		t.Run(name, func(t *testing.T) {
			m := newCore(c.servers, c.sendRate)
			m.step, m.send, m.noise = c.step, c.send, 0.1
			m.shares[Partial], m.shares[Skipped] = c.partial, c.skipped
			m.run(4 * time.Second)
			if rate, changes := m.run(time.Minute); rate < 19.6 || changes > 8 {
				t.Errorf("%.1f ticks a second, and %d changes of level in a minute", rate, changes)
			}
			m.step, m.send = 0.1/float64(c.servers), 0.4/float64(c.servers)
			m.run(2 * time.Second)
			for _, s := range m.servers {
				if s.level != 0 {
					t.Fatalf("the level is %d two seconds after the load's end", s.level)
				}
			}
		})
	}
}

func TestNothingIsShedForAStepThatOverrunsAlone(t *testing.T) {
	m := newCore(1, 20)
	m.step, m.send, m.noise = 1.5, 0.2, 0.1
	if _, changes := m.run(time.Minute); changes != 0 {
		t.Errorf("the level changed %d times", changes)
	}
}

func TestAStallOfTheStepDoesNotEndShedding(t *testing.T) {
	m := newCore(1, 20)
	m.step, m.send = 0.2, 1.8
	m.run(4 * time.Second)
	m.step = 100
	m.run(tick)
	m.step = 0.2
	if _, changes := m.run(4 * time.Second); changes != 0 || m.servers[0].level == 0 {
		t.Errorf("the level changed %d times, to %d", changes, m.servers[0].level)
	}
}

func TestTimesThatKeepPaceNeverShedHoweverSlowTheMachine(t *testing.T) {
	var wall, virtual time.Time
	c := New(clock.Cadence{TickRate: 20, SendRate: 20})
	c.UseStopwatch(func() time.Time { return wall })
	for range 200 {
		virtual = virtual.Add(tick)
		c.BeginTick(virtual)
		if plan := c.NextFrame(); plan.Level != 0 || plan.Frame != Full {
			t.Fatalf("the plan is %+v", plan)
		}
		c.BeginSend()
		wall = wall.Add(10 * tick)
		c.EndSend()
		c.EndTick()
	}
	if got := c.Load(); got != (Load{Send: 10}) {
		t.Errorf("the load is %+v", got)
	}
}

func TestNoLevelLeavesLongGapsAtAnySendRate(t *testing.T) {
	for rate := 1; rate <= 240; rate++ {
		for _, l := range levelsAt(rate)[1:] {
			if l.period > 1 && l.period*5 > rate || l.fullPeriod > rate || l.fullPeriod%l.period != 0 {
				t.Errorf("at %d frames a second there is the level %+v", rate, l)
			}
		}
	}
}
