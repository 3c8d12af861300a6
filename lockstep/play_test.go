package lockstep_test

import (
	"testing"
	"time"

	"github.com/afterimage/afterimage/lockstep"
	"github.com/afterimage/afterimage/nettest"
)

func TestFourPeersAgreeOnABadNetworkWhileOneJoinsLateAndOneReconnects(t *testing.T) {
	const third = marathonTicks * time.Second / rate / 3
	m := newMatch(t, nettest.Bad, lockstep.RelayConfig{Seats: 4, StartWith: 3})
	a, b, c := m.join(0, rollback), m.join(1, config{}), m.join(2, config{MaxPrediction: 24})
	m.run(third)
	d := m.join(3, rollback)
	m.run(third)
	c.Drop()
	m.run(2 * time.Second)
	c.game.record = nil // it ends in guesses that were never corrected
	c = m.joinWith(c.game, 2, rollback)
	m.run(third)
	m.agree(a, b, c, d)

	stalled := 0
	for seat := range 4 {
		stalled += a.count(seat, lockstep.Stalled)
		if a.sees(seat) != lockstep.Playing {
			t.Errorf("seat %d ends %v", seat, a.sees(seat))
		}
	}
	away := a.count(2, lockstep.Absent)
	t.Logf("%d ticks, %d inputs stalled, seat 2 away for %d, %+v", a.Client.Confirmed(), stalled, away, a.Client.Stats())
	if a.Client.Confirmed() < marathonTicks || stalled > marathonTicks/1000 || away < 2*rate || away > 6*rate {
		t.Error("the match fell short")
	}
}

func TestTwoPlayersUseLittleBandwidth(t *testing.T) {
	const seconds = 60
	m := newMatch(t, nettest.Average, lockstep.RelayConfig{})
	a, b := m.join(0, rollback), m.join(1, rollback)
	m.run(seconds * time.Second)
	m.agree(a, b)
	for _, p := range []*player{a, b} {
		up, down := p.Up.BytesSent()/seconds, p.Down.BytesSent()/seconds
		if t.Logf("%d B/s up, %d B/s down, %+v", up, down, p.Client.Stats()); max(up, down) > 1200 {
			t.Error("that is over 1.2 kB/s")
		}
	}
}

func TestSixteenPlayersAndASpectatorAgreeOnTheBestAndWorstNetworks(t *testing.T) {
	for _, profile := range []nettest.Profile{nettest.Perfect, nettest.Awful} {
		m := newMatch(t, profile, lockstep.RelayConfig{Seats: 16, Patience: time.Second})
		var players []*player
		for range 17 {
			players = append(players, m.join(lockstep.AnySeat, rollback))
		}
		m.run(5 * time.Second)
		m.agree(players...)
		for seat := range 16 {
			if missed := players[0].count(seat, lockstep.Stalled); missed > 0 || players[seat].Client.Seat() != seat {
				t.Errorf("%+v: player %d has seat %d, missed %d", profile, seat, players[seat].Client.Seat(), missed)
			}
		}
		if watcher := players[16]; watcher.Client.Seat() != lockstep.Spectator || watcher.game.replays > 0 {
			t.Errorf("the last to come has seat %d and replayed %d ticks", watcher.Client.Seat(), watcher.game.replays)
		}
	}
}

func TestStrictLockstepNeverGuessesAndPlaysEvenly(t *testing.T) {
	for _, delay := range []int{0, 20} {
		m := newMatch(t, nettest.Average, lockstep.RelayConfig{})
		a, b := m.join(0, config{InputDelay: delay}), m.join(1, config{InputDelay: delay})
		m.run(5 * time.Second)
		last, uneven := a.Client.Tick(), 0
		a.OnFrame = func() {
			if a.Client.Tick() != a.Client.Confirmed() {
				t.Fatal("the game ran ahead")
			}
			if a.Client.Tick() != last+1 {
				uneven++
			}
			last = a.Client.Tick()
		}
		m.run(20 * time.Second)
		m.agree(a, b)
		got := a.Client.Stats().InputDelay
		t.Logf("asked for a delay of %d and got %d, with %d uneven frames", delay, got, uneven)
		if a.game.replays > 0 || uneven > 20*rate/20 || got < max(delay, 6) || got > max(delay, 12) {
			t.Errorf("that is wrong, or %d replays are", a.game.replays)
		}
	}
}

func TestRollbackShowsOwnInputAtOnce(t *testing.T) {
	m := newMatch(t, nettest.Average, lockstep.RelayConfig{})
	a, b := m.join(0, config{MaxPrediction: 12}), m.join(1, config{MaxPrediction: 12})
	m.run(10 * time.Second)
	m.agree(a, b)
	stats := a.Client.Stats()
	if stats.InputDelay != 0 || stats.Rollbacks == 0 || stats.Replayed != int64(a.game.replays) {
		t.Errorf("the stats are %+v, and the game replayed %d ticks", stats, a.game.replays)
	}
	if a.game.record[a.Client.Tick()].status[0] != lockstep.Playing {
		t.Error("the newest tick lacks the player's own input")
	}
}

func TestNoPlayerKeepsAnAdvantage(t *testing.T) {
	m := newMatch(t, nettest.Perfect, lockstep.RelayConfig{Seats: 3})
	eager := config{MaxPrediction: 30}
	near, far, fast := m.join(0, eager), m.join(1, eager), m.join(2, eager)
	fast.SetClockDrift(0.005)
	if err := far.SetProfile(nettest.Bad); err != nil {
		t.Fatal(err)
	}
	m.run(5 * time.Second)
	for range 60 {
		m.run(time.Second)
		ticks := [...]int64{near.Client.Tick(), far.Client.Tick(), fast.Client.Tick()}
		if max(ticks[0], ticks[1], ticks[2])-min(ticks[0], ticks[1], ticks[2]) > 2 {
			t.Fatalf("at one moment the players show ticks %v", ticks)
		}
	}
	m.agree(near, far, fast)
}

func TestCorrectionArrivesWhileThePredictionWindowIsFull(t *testing.T) {
	m := newMatch(t, nettest.Clean, lockstep.RelayConfig{})
	a, b := m.join(0, rollback), m.join(1, rollback)
	a.OnFrame = func() {
		if ahead := a.Client.Tick() - a.Client.Confirmed(); ahead > 8 {
			t.Fatalf("the game is %d ticks ahead", ahead)
		}
	}
	corrected := 0
	for range 10 {
		m.run(time.Second)
		a.Down.SetOutage(true)
		m.run(400 * time.Millisecond)
		if ahead := a.Client.Tick() - a.Client.Confirmed(); ahead != 8 {
			t.Fatalf("the game is %d ticks ahead, so the window is not full", ahead)
		}
		before, confirmed := a.Client.Stats().Rollbacks, a.Client.Confirmed()
		for a.Down.SetOutage(false); a.Client.Confirmed() == confirmed; {
			m.run(time.Millisecond)
		}
		corrected += int(a.Client.Stats().Rollbacks - before)
	}
	m.run(time.Second)
	if m.agree(a, b); corrected == 0 {
		t.Error("no correction met a full window")
	}
}

func TestCaughtUpPlayerDisconnectsAndTheOthersPlayOn(t *testing.T) {
	for _, leave := range []func(*player){(*player).Drop, func(p *player) { p.Client.Close() }} {
		m := newMatch(t, nettest.Perfect, lockstep.RelayConfig{Seats: 3})
		a, b, c := m.join(0, rollback), m.join(1, config{}), m.join(2, config{})
		m.run(2 * time.Second)
		leave(c)
		m.run(3 * time.Second)
		m.agree(a, b)
		if a.count(2, lockstep.Absent) < 3*rate-10 || a.count(2, lockstep.Stalled) > 0 {
			t.Errorf("the seat was absent for %d ticks of 3 s", a.count(2, lockstep.Absent))
		}
	}
}

func TestFrozenPlayerStallsAlikeForAllAndThenPlaysAgain(t *testing.T) {
	for _, pause := range []time.Duration{5 * time.Second, 50 * time.Second} {
		m := newMatch(t, nettest.Bad, lockstep.RelayConfig{Seats: 3})
		a, b, c := m.join(0, rollback), m.join(1, config{}), m.join(2, rollback)
		m.run(3 * time.Second)
		c.Freeze(pause)
		m.run(pause - time.Second)
		if m.agree(a, b); a.sees(2) != lockstep.Stalled {
			t.Fatalf("the frozen player is %v", a.sees(2))
		}
		m.run(8 * time.Second)
		m.agree(a, b, c)
		missed := a.count(2, lockstep.Stalled)
		if a.sees(2) != lockstep.Playing || missed > int(pause.Seconds()+2)*rate {
			t.Errorf("after a pause of %v the player is %v, and missed %d ticks", pause, a.sees(2), missed)
		}
	}
}

func TestPlayerComesBackFromAnOutageButNotFromOneLongerThanTheHistory(t *testing.T) {
	m := newMatch(t, nettest.Average, lockstep.RelayConfig{})
	a, b := m.join(0, rollback), m.join(1, rollback)
	outage := func(d time.Duration, links ...*nettest.Link) {
		m.run(2 * time.Second)
		for _, l := range links {
			l.SetOutage(true)
			defer l.SetOutage(false)
		}
		m.run(d)
	}
	for _, links := range [][]*nettest.Link{{b.Up}, {b.Down}, {b.Up, b.Down}} {
		outage(10*time.Second, links...)
		m.run(3 * time.Second)
		if m.agree(a, b); a.sees(1) != lockstep.Playing {
			t.Fatalf("after an outage the player is %v", a.sees(1))
		}
	}
	outage(62*time.Second, b.Up)
	wantError(t, b.Err(), "behind the match")
	m.agree(a)
}
