package lockstep_test

import (
	"encoding/binary"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage/fixed"
	"github.com/afterimage/afterimage/lockstep"
	"github.com/afterimage/afterimage/nettest"
)

const rate = 60

// Pad packs to two bytes.
type Pad struct{ Buttons uint16 }

var pads = lockstep.NewSchema[Pad]("test", rate)

func mix(a, b uint64) uint64 { return (&fixed.Rand{State: a*31 + b}).Uint64() }

// pressed is a seat's input. It changes on a tenth of the ticks.
func pressed(seat int, tick int64) Pad {
	for tick > 0 && mix(uint64(seat)<<40, uint64(tick))%10 != 0 {
		tick--
	}
	return Pad{uint16(mix(uint64(tick), uint64(seat)))}
}

// A ledger is a game whose state depends on every input so far. It also keeps a record of each tick's last run.
type ledger struct {
	sum     uint64
	ballast []byte
	// twist, if set, is added to the state in each tick.
	twist func(tick int64) uint64

	record  []entry
	replays int
}

type entry struct {
	sum    uint64
	status [16]lockstep.Status
	// forged is set if an input was not what its player pressed.
	forged bool
}

func (l *ledger) Step(step *lockstep.Step[Pad]) {
	var e entry
	for seat, in := range step.Inputs {
		l.sum, e.status[seat] = mix(l.sum, uint64(in.Value.Buttons)<<8|uint64(in.Status)), in.Status
		if in.Status == lockstep.Playing {
			e.forged = e.forged || in.Value != pressed(seat, step.Tick)
		} else {
			e.forged = e.forged || in.Value != Pad{}
		}
	}
	if l.twist != nil {
		l.sum += l.twist(step.Tick)
	}
	if step.Replay {
		l.replays++
	}
	for int64(len(l.record)) <= step.Tick {
		l.record = append(l.record, entry{})
	}
	e.sum = l.sum
	l.record[step.Tick] = e
}

func (l *ledger) Save(dst []byte) []byte {
	return append(binary.LittleEndian.AppendUint64(dst, l.sum), l.ballast...)
}

func (l *ledger) Load(state []byte) error {
	if len(state) < 8 {
		return errors.New("the state is cut short")
	}
	l.sum, l.ballast = binary.LittleEndian.Uint64(state), append(l.ballast[:0], state[8:]...)
	return nil
}

func (l *ledger) Checksum() uint64 { return l.sum + uint64(len(l.ballast)) }

type config = lockstep.ClientConfig[Pad]

var rollback = config{InputDelay: 2, MaxPrediction: 8}

type match struct {
	*nettest.Match
	t     *testing.T
	relay *lockstep.Relay
}

type player struct {
	*nettest.MatchPlayer
	game *ledger
}

// newMatch seats each client where its data says.
func newMatch(t *testing.T, profile nettest.Profile, c lockstep.RelayConfig) *match {
	t.Helper()
	c.Seat = func(data any) int { return data.(int) }
	relay := must(lockstep.NewRelay(pads, c))
	return &match{nettest.NewMatch(relay, nettest.Config{Profile: profile, Seed: 1}), t, relay}
}

func (m *match) join(seat int, c config) *player { return m.joinWith(new(ledger), seat, c) }

func (m *match) joinWith(game *ledger, seat int, c config) *player {
	var client *lockstep.Client
	if c.Input == nil {
		c.Input = func(tick int64) Pad { return pressed(client.Seat(), tick) }
	}
	client = must(lockstep.NewClient(pads, game, c))
	return &player{must(m.Join(client, seat)), game}
}

func (m *match) run(d time.Duration) {
	m.t.Helper()
	if err := m.Run(d); err != nil {
		m.t.Fatal(err)
	}
}

// agree checks that the players are up to date, and ran each tick that they share alike and on true inputs.
func (m *match) agree(players ...*player) {
	m.t.Helper()
	first := players[0]
	for i, p := range players {
		if p.Err() != nil || !p.Client.Live() || p.Client.Confirmed() < max(m.relay.Decided()-rate, 1) {
			m.t.Fatalf("player %d is at tick %d of %d: %v", i, p.Client.Confirmed(), m.relay.Decided(), p.Err())
		}
		for tick := range min(p.Client.Confirmed(), first.Client.Confirmed()) + 1 {
			got, want := p.game.record[tick], first.game.record[tick]
			if got.forged || got != want && got.sum != 0 && want.sum != 0 {
				m.t.Fatalf("player %d ran tick %d as %v, and player 0 as %v", i, tick, got, want)
			}
		}
	}
}

// count returns in how many confirmed ticks a seat had a status.
func (p *player) count(seat int, status lockstep.Status) (ticks int) {
	for _, e := range p.game.record[:p.Client.Confirmed()+1] {
		if e.sum != 0 && e.status[seat] == status {
			ticks++
		}
	}
	return ticks
}

func (p *player) sees(seat int) lockstep.Status {
	return p.game.record[p.Client.Confirmed()].status[seat]
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one that says %q", err, part)
	}
}
