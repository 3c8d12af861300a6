package demo

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/tools/crowd"
	"github.com/afterimage/afterimage/nettest"
)

// A match is the game and one player, in virtual time.
type match struct {
	*testing.T
	network *nettest.Network
	player  *nettest.Player
	client  *afterimage.Client
	meter   Meter // the latest
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func play(t *testing.T, chosen Settings, roundTrip time.Duration) *match {
	g, err := newSingleGame(300)
	check(t, err)
	t.Cleanup(func() { g.server.Close("", g.step) })
	m := &match{T: t}
	m.network = nettest.New(Schema, g.server, nettest.Config{Profile: nettest.Profile{RoundTrip: roundTrip}})
	m.network.Step = g.step
	m.player = m.join()
	m.client, m.player.OnFrame = m.player.Client, func() {
		for meter := range meters.Heard(m.client) {
			m.meter = meter
		}
	}
	check(t, Choices.Tell(m.client, chosen))
	m.run(10 * time.Second)
	return m
}

func (m *match) join() *nettest.Player {
	player, err := m.network.Join(nil, afterimage.ClientConfig{})
	check(m.T, err)
	return player
}

func (m *match) run(d time.Duration) { check(m.T, m.network.Run(d)) }

func selfOf(client *afterimage.Client) (self Player) {
	for _, p := range Players.View(client).Owned() {
		self = *p
	}
	return self
}

func TestSettingsActOnTheConnection(t *testing.T) {
	m := play(t, Settings{Name: " Ann "}, 0)
	plain := m.meter
	if plain.Ours < 1500 || plain.Limited || plain.Plain < 10*plain.Ours || selfOf(m.client).Name != "Ann" {
		t.Errorf("%+v has %+v", selfOf(m.client), plain)
	}
	if meter := play(t, Settings{Budget: 500}, 0).meter; meter.Ours > 750 || meter.Rate != 500 || !meter.Limited || !meter.ByBudget {
		t.Errorf("%+v with a budget, and %+v without", meter, plain)
	}
	if meter := play(t, Settings{ToleranceCm: 50}, 0).meter; meter.Ours > plain.Ours*3/4 || meter.Limited {
		t.Errorf("%d bytes a second with a tolerance, and %d without", meter.Ours, plain.Ours)
	}
}

// The server sends less for a moment, to learn whether the delay is a queue's.
func TestMeterTellsADipFromRisingLatencyAsALimit(t *testing.T) {
	for offset := range meterTicks {
		m := play(t, Settings{}, 0)
		m.run(time.Duration(offset) * time.Second / crowd.DefaultRate)
		calm, limited := m.meter, false
		m.player.Up.SetExtraDelay(300*time.Millisecond, 0)
		m.player.Down.SetExtraDelay(300*time.Millisecond, 0)
		for range 50 {
			m.run(100 * time.Millisecond)
			limited = limited || m.meter.Limited
			wrongLimit := m.meter.ByBudget || m.meter.Limited && m.meter.Rate > 3*calm.Ours
			if saving := !m.meter.Limited && m.meter.Ours < calm.Ours*3/4; wrongLimit || saving {
				t.Fatalf("%+v, after %+v", m.meter, calm)
			}
		}
		if !limited || m.meter.Limited {
			t.Errorf("limited at first: %v; in the end: %v", limited, m.meter.Limited)
		}
	}
}

func TestRunnersAreHitOnlyWithLagCompensation(t *testing.T) {
	const attempts = 10
	hits := func(skip bool) (count int) {
		m := play(t, Settings{SkipLagCompensation: skip}, 400*time.Millisecond)
		for range attempts {
			target, yaw := m.crossingRunner()
			Sticks.Outbox(m.client).Set(Stick{Yaw: yaw, Fire: true})
			m.run(1500 * time.Millisecond)
			if walker, ok := Walkers.View(m.client).Get(target); ok && walker.Gait == fallen {
				count++
			}
		}
		return count
	}
	if with, without := hits(false), hits(true); with < attempts-2 || without > 2 {
		t.Errorf("of %d shots, %d hit with lag compensation and %d without", attempts, with, without)
	}
}

// crossingRunner picks the nearest runner that moves across the player's line of sight.
func (m *match) crossingRunner() (target afterimage.Entity, yaw float32) {
	from, nearest := selfOf(m.client).Pos, float32(shotRange)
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
	m := play(t, Settings{}, 0)
	var admitted, last *nettest.Player
	for range maxPlayers {
		admitted, last = last, m.join()
	}
	m.run(time.Second)
	if err := last.Err(); err == nil || err.Error() != "disconnected: the demo is full" || admitted.Err() != nil {
		t.Errorf("the last two to join got %v and %v", admitted.Err(), err)
	}
}

func TestAShotKnocksABotDown(t *testing.T) {
	m := play(t, Settings{}, 100*time.Millisecond)
	_, err := m.network.Join(botData, afterimage.ClientConfig{})
	check(t, err)
	bot := func() (found Player) {
		for _, p := range Players.View(m.client).All() {
			if p.Bot {
				found = *p
			}
		}
		return found
	}
	m.run(time.Second)
	for try := 0; try < 3 && !bot().Fallen; try++ { // a walker may be in the way
		Sticks.Outbox(m.client).Set(Stick{Yaw: yawOf(bot().Pos.Sub(selfOf(m.client).Pos)), Fire: true})
		m.run(time.Second)
	}
	fell := bot().Fallen
	if m.run(3 * time.Second); !fell || bot().Fallen {
		t.Errorf("fell: %v; still down: %v", fell, bot().Fallen)
	}
}

func TestTheUsualPortIsKeptWhenItIsFree(t *testing.T) {
	for _, c := range []struct {
		port        uint16
		taken, want string
	}{{0, "", "127.0.0.1:7770"}, {0, "127.0.0.1:7770", "127.0.0.1:0"}, {9, "127.0.0.1:9", ""}} {
		got, err := listen(&Config{Port: c.port}, func(addr string) (string, error) {
			if addr == c.taken {
				return "", errors.New("in use")
			}
			return addr, nil
		})
		if got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v gave %q, %v", c, got, err)
		}
	}
}
