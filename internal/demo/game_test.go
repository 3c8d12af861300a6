package demo

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/internal/crowd"
)

// A match is the game and one player on a line, in virtual time.
type match struct {
	*testing.T
	game   *game
	client *afterimage.Client
	meter  Meter // the latest
}

func play(t *testing.T, chosen Settings, test func(*match)) {
	synctest.Test(t, func(t *testing.T) {
		m := &match{T: t}
		var err error
		if m.game, err = newGame(300); err != nil {
			t.Fatal(err)
		}
		defer m.game.server.Close("", m.game.step)
		m.client, err = connect.Local(&shapedServer{Server: m.game.server}, Schema, nil, afterimage.ClientConfig{})
		if err == nil {
			err = Choices.Tell(m.client, chosen)
		}
		if err != nil {
			t.Fatal(err)
		}
		m.run(10)
		test(m)
	})
}

func (m *match) run(seconds float64) {
	for range int(seconds * crowd.DefaultRate) {
		m.game.server.Tick(time.Now(), m.game.step)
		time.Sleep(time.Second / crowd.DefaultRate)
		if err := m.client.Update(time.Now()); err != nil {
			m.Fatal(err)
		}
		for meter := range meters.Heard(m.client) {
			m.meter = meter
		}
	}
}

func (m *match) self() (self Player) {
	for _, p := range Players.View(m.client).Own() {
		self = *p
	}
	return self
}

func TestSettingsActOnTheConnection(t *testing.T) {
	var plain Meter
	play(t, Settings{Name: " Ann "}, func(m *match) {
		plain = m.meter
		if plain.Ours == 0 || plain.Plain < 10*plain.Ours || m.client.Stats().Loss > 0 || m.self().Name != "Ann" {
			m.Errorf("%+v has %+v and %+v", m.self(), plain, m.client.Stats())
		}
	})
	var steadyDelay time.Duration
	play(t, Settings{LatencyMs: 300}, func(m *match) {
		steadyDelay = m.client.Stats().Delay
		if trip := m.client.RoundTrip(); (trip - 300*time.Millisecond).Abs() > 40*time.Millisecond {
			m.Errorf("with latency, the round trip is %v", trip)
		}
	})
	play(t, Settings{LatencyMs: 300, JitterMs: 100}, func(m *match) {
		if delay := m.client.Stats().Delay; delay < steadyDelay+20*time.Millisecond {
			m.Errorf("the delay is %v with jitter, and %v without", delay, steadyDelay)
		}
	})
	play(t, Settings{LossPercent: 30}, func(m *match) {
		if loss := m.client.Stats().Loss; loss < 0.05 {
			m.Errorf("the loss is %v", loss)
		}
	})
	play(t, Settings{Budget: 500}, func(m *match) {
		if m.meter.Ours > 750 || plain.Ours < 1500 {
			m.Errorf("%d bytes a second with a budget, and %d without", m.meter.Ours, plain.Ours)
		}
	})
	play(t, Settings{ToleranceCm: 50}, func(m *match) {
		if m.meter.Ours > plain.Ours*3/4 {
			m.Errorf("%d bytes a second with a tolerance, and %d without", m.meter.Ours, plain.Ours)
		}
	})
}

func TestRunnersAreHitOnlyWithLagCompensation(t *testing.T) {
	const attempts = 10
	hits := func(skip bool) (count int) {
		play(t, Settings{LatencyMs: 400, SkipLagCompensation: skip}, func(m *match) {
			for range attempts {
				target, yaw := m.crossingRunner()
				Sticks.Outbox(m.client).Set(Stick{Yaw: yaw, Fire: true})
				m.run(1.5)
				if walker, ok := Walkers.View(m.client).Get(target); ok && walker.Gait == fallen {
					count++
				}
			}
		})
		return count
	}
	if with, without := hits(false), hits(true); with < attempts-2 || without > 2 {
		t.Errorf("of %d shots, %d hit with lag compensation and %d without", attempts, with, without)
	}
}

// crossingRunner picks the nearest runner that moves across the player's line of sight.
func (m *match) crossingRunner() (target afterimage.Entity, yaw float32) {
	from, nearest := m.self().Pos, float32(shotRange)
	for e, w := range Walkers.View(m.client).All() {
		bearing := yawOf(w.Pos.Sub(from))
		crossing := math.Abs(math.Sin(float64(w.Yaw-bearing))) > 0.7
		if distance := w.Pos.Distance(from); w.Gait == uint8(crowd.Run) && crossing && distance < nearest {
			target, yaw, nearest = e, bearing, distance
		}
	}
	return target, yaw
}

func TestFullDemoTurnsPlayersAway(t *testing.T) {
	play(t, Settings{}, func(m *match) {
		var last *afterimage.Client
		for range maxPlayers {
			var err error
			if last, err = connect.Local(m.game.server, Schema, nil, afterimage.ClientConfig{}); err != nil {
				m.Fatal(err)
			}
		}
		m.run(1)
		if err := last.Update(time.Now()); err == nil || err.Error() != "disconnected: the demo is full" {
			m.Errorf("the last to join got %v", err)
		}
	})
}
