package lockstep_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/lockstep"
	"github.com/afterimage/afterimage/nettest"
)

func TestLargeSnapshotCrossesABadNetworkWithoutStallingAnyone(t *testing.T) {
	ballast := make([]byte, 1<<20) // a fifth of it does not deflate
	_, _ = rand.NewChaCha8([32]byte{}).Read(ballast[:200<<10])
	m := newMatch(t, nettest.Bad, lockstep.RelayConfig{StartWith: 1})
	a := m.joinWith(&ledger{ballast: ballast}, 0, config{})
	m.run(2 * time.Second)
	b, asked := m.join(1, config{}), m.Now()
	for !b.Client.Live() && m.Now().Sub(asked) < 20*time.Second {
		m.run(100 * time.Millisecond)
	}
	t.Logf("joining took %v", m.Now().Sub(asked))
	m.run(time.Second)
	m.agree(a, b)
	if !bytes.Equal(b.game.ballast, ballast) || a.count(0, lockstep.Stalled)+a.count(1, lockstep.Stalled) > 0 {
		t.Error("the state came damaged, or a player stalled")
	}

	sent := a.Up.BytesSent()
	for range 10 {
		m.join(lockstep.Spectator, config{})
		m.run(300 * time.Millisecond)
	}
	if m.run(5 * time.Second); a.Up.BytesSent()-sent > 300<<10 {
		t.Errorf("ten spectators cost the player %d bytes", a.Up.BytesSent()-sent)
	}
}

func TestSnapshotComesFromAnotherPlayerIfTheFirstIsSilentOrWrong(t *testing.T) {
	for _, spoil := range []func(*player){
		func(p *player) { p.Freeze(time.Minute) },
		func(p *player) { p.game.twist = slipAt(p.Client.Tick() + 1) },
	} {
		m := newMatch(t, nettest.Average, lockstep.RelayConfig{Seats: 4, StartWith: 3})
		a, b, c := m.join(0, config{}), m.join(1, rollback), m.join(2, rollback)
		m.run(2 * time.Second)
		spoil(a)
		d := m.join(3, rollback)
		_ = m.Run(12 * time.Second) // the desync is expected
		m.agree(b, c, d)
	}
}

func TestNewcomerIsToldWhyItCannotJoin(t *testing.T) {
	m := newMatch(t, nettest.Clean, lockstep.RelayConfig{StartWith: 1, MaxSpectators: 1})
	a, watcher := m.join(0, rollback), m.join(lockstep.Spectator, config{})
	extra, lost := m.join(lockstep.Spectator, config{}), m.join(2, config{})
	m.run(2 * time.Second)
	m.agree(a, watcher)
	a.Drop()
	late := m.join(1, rollback)
	m.run(2 * time.Second)
	wantError(t, extra.Err(), "the match is full")
	wantError(t, lost.Err(), "there is no seat 2")
	wantError(t, late.Err(), "no player is left")
}

type forgetful struct{ ledger }

func (*forgetful) Load([]byte) error { return nil }

func TestSnapshotThatLoadsWronglyIsNamed(t *testing.T) {
	m := newMatch(t, nettest.Clean, lockstep.RelayConfig{StartWith: 1})
	m.join(0, rollback)
	m.run(2 * time.Second)
	must(m.Join(must(lockstep.NewClient(pads, new(forgetful), config{})), 1))
	wantError(t, m.Run(3*time.Second), "Save or Load leaves something out")
}

func TestMismatchesAndMistakesAreNamed(t *testing.T) {
	relay := must(lockstep.NewRelay(pads, lockstep.RelayConfig{}))
	greet := func(hello []byte) error { return second(relay.Greet(hello)) }
	slower := must(lockstep.NewClient(lockstep.NewSchema[Pad]("test", 30), new(ledger), config{}))
	wantError(t, greet(slower.Hello()), "the tick rate is 60 on the server but 30 on the client")
	wantError(t, greet([]byte(`{"protocol":999}`)), "protocol version 999")
	replicator := must(afterimage.NewClient(afterimage.NewSchema("test", rate), afterimage.ClientConfig{}))
	wantError(t, greet(replicator.Hello()), "(lockstep)")
	wantError(t, slower.Update(time.Time{}), "has not been started")
	wantError(t, second(lockstep.NewClient(pads, new(ledger), config{MaxPrediction: -1})), "from 0 to 128")

	hello := must(lockstep.NewClient(pads, new(ledger), config{})).Hello()
	type Pad struct {
		Buttons uint16 `net:"max=7"`
	}
	narrow := must(lockstep.NewRelay(lockstep.NewSchema[Pad]("test", rate), lockstep.RelayConfig{}))
	wantError(t, second(narrow.Greet(hello)), `field "Buttons": max is 7`)

	type Bulky struct{ Text string }
	bulky := lockstep.NewSchema[Bulky]("test", rate)
	wantError(t, second(lockstep.NewRelay(bulky, lockstep.RelayConfig{Seats: 16})), "the limit is 64")
	wantError(t, second(lockstep.NewRelay(pads, lockstep.RelayConfig{Seats: 17})), "from 2 to 16")
	wantError(t, second(lockstep.NewRelay(pads, lockstep.RelayConfig{StartWith: 3})), "StartWith is 3")
	wantError(t, second(lockstep.NewRelay(pads, lockstep.RelayConfig{Patience: time.Hour})), "Patience")
	wantError(t, second(lockstep.NewRelay(lockstep.NewSchema[int]("test", rate), lockstep.RelayConfig{})), "struct")
	wantError(t, second(lockstep.NewRelay(lockstep.NewSchema[Pad]("test", 0), lockstep.RelayConfig{})), "tick rate")
}

func second[T any](_ T, err error) error { return err }

func TestPlayersJoinOverUDPAndInProcess(t *testing.T) {
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	relay := must(lockstep.NewRelay(pads, lockstep.RelayConfig{}))
	h := must(host.Listen(relay, host.Config{Addr: "localhost:0"}))
	var left []any
	done := make(chan error, 1)
	go func() {
		done <- h.Run(ctx, func(*afterimage.Step) {
			for peer := range relay.Left() {
				left = append(left, peer.Data())
			}
		})
	}()

	var games [2]ledger
	remote := must(lockstep.NewClient(pads, &games[0], rollback))
	local := must(lockstep.NewClient(pads, &games[1], rollback))
	conn, welcome, err := connect.Dialer{}.Open(ctx, h.URL(), remote.Hello())
	if err != nil || remote.Start(conn, welcome) != nil || local.StartLocal(relay, "local") != nil {
		t.Fatal("could not join:", err)
	}
	defer remote.Close()
	for ; min(remote.Confirmed(), local.Confirmed()) < 30; time.Sleep(time.Second / rate) {
		if a, b := remote.Update(time.Now()), local.Update(time.Now()); a != nil || b != nil {
			t.Fatal(a, b)
		}
	}
	if games[0].record[30] != games[1].record[30] {
		t.Error("the games differ")
	}
	stop()
	if err := <-done; err != nil || len(left) != 2 || !slices.Contains(left, any("local")) {
		t.Errorf("the host ended with %v, and these left: %v", err, left)
	}
	wantError(t, local.Update(time.Now()), "shutting down")
}

// A forger has true checksums, and gives false snapshots.
type forger struct {
	ledger
	snapshot []byte
}

func (f *forger) Save(dst []byte) []byte { return append(dst, f.snapshot...) }

func TestFalseSnapshotKeepsNobodyOut(t *testing.T) {
	for _, snapshot := range [][]byte{make([]byte, 8), {1}} {
		m := newMatch(t, nettest.Average, lockstep.RelayConfig{})
		must(m.Join(must(lockstep.NewClient(pads, &forger{snapshot: snapshot}, config{Input: func(tick int64) Pad { return pressed(0, tick) }})), 0))
		honest := m.join(1, rollback)
		for range 4 {
			m.run(6 * time.Second)
			newcomer := m.join(lockstep.Spectator, config{})
			m.run(4 * time.Second)
			m.agree(honest, newcomer)
		}
	}
}
