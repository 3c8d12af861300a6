package lockstep_test

import (
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage/lockstep"
	"github.com/afterimage/afterimage/nettest"
)

func slipAt(when int64) func(int64) uint64 {
	return func(tick int64) uint64 {
		if tick == when {
			return 1
		}
		return 0
	}
}

func (p *player) collectDesyncs() *[]*lockstep.Desync {
	var all []*lockstep.Desync
	p.OnFrame = func() { all = slices.AppendSeq(all, p.Client.Desyncs()) }
	return &all
}

func wantDesync(t *testing.T, err error, want *lockstep.Desync) {
	t.Helper()
	if got, _ := errors.AsType[*lockstep.Desync](err); !reflect.DeepEqual(got, want) || err.Error() != want.Error() {
		t.Fatalf("got %v, want only %v", err, want)
	}
}

func TestDesyncIsReportedAtItsTickAndRejoiningRepairsIt(t *testing.T) {
	for _, tick := range []int64{1, 119, 120, 121, 137} {
		m := newMatch(t, nettest.Bad, lockstep.RelayConfig{Seats: 3})
		a, b, c := m.join(0, rollback), m.join(1, rollback), m.join(2, config{})
		a.game.twist = slipAt(tick)
		heard := []*[]*lockstep.Desync{a.collectDesyncs(), b.collectDesyncs(), c.collectDesyncs()}
		want := &lockstep.Desync{Tick: tick, Agree: []int{1, 2}, Differ: []int{0}}
		wantDesync(t, m.Run(8*time.Second), want)
		for seat, got := range heard {
			if !reflect.DeepEqual(*got, []*lockstep.Desync{want}) {
				t.Errorf("seat %d heard %v", seat, *got)
			}
		}
		again := m.join(0, rollback)
		m.run(5 * time.Second)
		if m.agree(b, c, again); a.Err() == nil {
			t.Error("the old connection kept its seat")
		}
	}
}

func TestDifferentBeginningsAreADesyncAtTickZero(t *testing.T) {
	m := newMatch(t, nettest.Clean, lockstep.RelayConfig{})
	m.join(0, rollback)
	m.joinWith(&ledger{sum: 1}, 1, rollback)
	wantDesync(t, m.Run(3*time.Second), &lockstep.Desync{Agree: []int{0}, Differ: []int{1}})
}

func TestSpectatorsHaveNoVote(t *testing.T) {
	m := newMatch(t, nettest.Clean, lockstep.RelayConfig{StartWith: 1})
	a := m.join(0, rollback)
	heard := a.collectDesyncs()
	var watchers []*[]*lockstep.Desync
	for range 3 {
		watcher := m.joinWith(&ledger{twist: slipAt(50)}, lockstep.Spectator, config{})
		watchers = append(watchers, watcher.collectDesyncs())
	}
	wantError(t, m.Run(3*time.Second), "tick 50: seats [-1] differ from seats [0]")
	if len(*heard) > 0 || len(*watchers[2]) != 1 {
		t.Errorf("the player heard %v, and a spectator %v", *heard, *watchers[2])
	}
}

// With inputs that always change and a long window, every checksum falls due while a wrong guess is outstanding.
func TestChecksumDueBeforeAPendingRollbackIsNoDesync(t *testing.T) {
	m := newMatch(t, nettest.Bad, lockstep.RelayConfig{})
	restless := config{MaxPrediction: 40, Input: func(tick int64) Pad { return Pad{uint16(tick)} }}
	a, _ := m.join(0, restless), m.join(1, restless)
	m.run(20 * time.Second)
	if rollbacks := a.Client.Stats().Rollbacks; rollbacks < 300 {
		t.Errorf("only %d rollbacks", rollbacks)
	}
	tick := a.Client.Tick() + 1 // to show that checksums were being compared
	a.game.twist = slipAt(tick)
	wantDesync(t, m.Run(3*time.Second), &lockstep.Desync{Tick: tick, Agree: []int{0}, Differ: []int{1}})
}

func TestSelfTestFindsStateThatIsNotSaved(t *testing.T) {
	m := newMatch(t, nettest.Perfect, lockstep.RelayConfig{StartWith: 1})
	a := m.join(0, config{SelfTest: 4, MaxPrediction: 4})
	m.run(2 * time.Second)
	if m.agree(a); int64(a.game.replays) < 3*a.Client.Tick() {
		t.Fatalf("%d ticks were replayed in %d", a.game.replays, a.Client.Tick())
	}
	var unsaved uint64
	a.game.twist = func(tick int64) uint64 {
		if tick >= 200 {
			unsaved++
		}
		return unsaved * slipAt(200)(tick)
	}
	wantError(t, m.Run(2*time.Second), "self-test: tick 200 ")
}

func TestEitherOfTwoPlayersCanRejoinAfterADesync(t *testing.T) {
	for seat := range 2 {
		m := newMatch(t, nettest.Bad, lockstep.RelayConfig{})
		players := []*player{m.join(0, rollback), m.join(1, rollback)}
		players[seat].game.twist = slipAt(100)
		wantDesync(t, m.Run(5*time.Second), &lockstep.Desync{Tick: 100, Agree: []int{0}, Differ: []int{1}})
		again := m.join(seat, rollback)
		m.run(8 * time.Second)
		m.agree(players[1-seat], again)
	}
}
