package test

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/nettest"
)

var floodFor = flag.Duration("flood", 0, "have TestPlayGoesOnUnderAFloodOverUDP measure delay, for this long a phase")

const floodTickRate = 20

// A siege is a hosted game on loopback with one honest player.
type siege struct {
	*game[Dot]
	host   *host.Host
	honest *afterimage.Client
	// junk and flooded count the datagrams sent against the server.
	junk, flooded atomic.Int64

	mu     sync.Mutex
	ticked []time.Time // by tick
}

// repeat calls f 10,000 times a second, as far as the machine allows.
func repeat(ctx context.Context, count *atomic.Int64, f func()) {
	const perSecond, mostAtOnce = 10_000, 500
	for start := time.Now(); ctx.Err() == nil; time.Sleep(ms) {
		for range min(int64(time.Since(start).Seconds()*perSecond)-count.Load(), mostAtOnce) {
			f()
			count.Add(1)
		}
	}
}

func (s *siege) open(ctx context.Context) afterimage.Conn {
	conn, _, err := connect.Dialer{}.Open(ctx, s.host.URL(), fmt.Appendf(nil, `{"protocol":%d}`, wire.Version))
	if err != nil && ctx.Err() == nil {
		s.t.Error(err)
	}
	return conn
}

// attack lasts until ctx ends. The flooding client joins again whenever it is sent away.
func (s *siege) attack(ctx context.Context, attackers *sync.WaitGroup) {
	socket, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(s.host.UDPAddr()))
	check(s.t, err)
	silent, flooder := s.open(ctx), s.open(ctx)
	if silent == nil || flooder == nil {
		s.t.FailNow()
	}
	attackers.Go(func() {
		defer socket.Close()
		defer silent.Close()
		junk := make([]byte, 1200)
		repeat(ctx, &s.junk, func() {
			rand.Read(junk[:32])
			_, _ = socket.Write(junk[:1+int(junk[1])*len(junk)/256]) // a full buffer is no fault
		})
	})
	attackers.Go(func() {
		repeat(ctx, &s.flooded, func() {
			flooder.Send(emptyReport)
			if _, _, err := flooder.Receive(); err != nil && ctx.Err() == nil {
				if fresh := s.open(ctx); fresh != nil {
					flooder.Close()
					flooder = fresh
				}
			}
		})
		flooder.Close()
	})
}

// watch returns, in order, how long after each tick began the honest player drew it.
func (s *siege) watch(ticks int) (delays []time.Duration) {
	last := int(s.honest.RenderTime())
	for deadline := time.Now().Add(*floodFor + 20*second); len(delays) < ticks; time.Sleep(2 * ms) {
		check(s.t, s.honest.Update(time.Now()))
		_, newest, _ := s.kind.View(s.honest).Newest(1)
		s.mu.Lock()
		for ; last < min(int(s.honest.RenderTime()), int(newest)); last++ {
			delays = append(delays, time.Since(s.ticked[last]))
		}
		s.mu.Unlock()
		between(s.t, "time left", time.Until(deadline), 0, time.Hour)
	}
	slices.Sort(delays)
	return delays
}

// By default this checks only that the honest player goes on getting ticks, since delay depends on the machine.
// TestFloodingAndSilentClientsDelayNoOneElse checks delay in virtual time.
func TestPlayGoesOnUnderAFloodOverUDP(t *testing.T) {
	s := &siege{game: newGame[Dot](t, setup{tickRate: floodTickRate})}
	stir(s.game, 200, 50)
	var err error
	s.host, err = host.Listen(s.Server, host.Config{Addr: "127.0.0.1:0"})
	check(t, err)
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	running.Go(func() {
		_ = s.host.Run(ctx, func(step *afterimage.Step) { // a failure shows in the player's Update
			s.mu.Lock()
			defer s.mu.Unlock()
			s.ticked = append(s.ticked, time.Now())
			s.network.Step(step)
		})
	})
	s.honest, err = connect.Dial(ctx, s.host.URL(), s.schema)
	check(t, err)
	defer s.honest.Close()

	ticks := max(int(floodFor.Seconds()*floodTickRate), 1)
	s.watch(ticks/4 + 1)
	calm := s.watch(ticks)
	s.attack(ctx, &running)
	besieged := s.watch(ticks)
	for s.junk.Load() < 5000 || s.flooded.Load() < 5000 {
		besieged = s.watch(ticks)
	}
	t.Logf("%d junk and %d flooded datagrams", s.junk.Load(), s.flooded.Load())
	for _, percent := range []int{50, 99} {
		before, during := calm[len(calm)*percent/100], besieged[len(besieged)*percent/100]
		if t.Logf("delay at %d%%: %v, then %v", percent, before, during); *floodFor > 0 {
			between(t, "the rise in delay", during-before, -second, second/floodTickRate)
		}
	}
}

func TestHonestClientIsNoFloodAtAnyRate(t *testing.T) {
	for _, c := range []struct{ tickRate, frameRate int }{{1, 144}, {1, 3000}, {20, 3000}, {128, 10}, {128, 5000}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			g := newPost(t, setup{tickRate: c.tickRate, profile: nettest.Clean}, unreliable)
			r, told, packets := g.reader(), 0, 0
			r.SetFrameRate(c.frameRate)
			tap(r.Up, func([]byte) { packets++ })
			r.OnFrame = func() {
				check(t, g.notes[0].Tell(r.Client, Note{}))
				told++
			}
			g.run(7 * second)
			r.OnFrame = nil
			between(t, "packets a second", packets/7, 1, 260)
			g.run(2 * second)
			check(t, r.Peer().Err())
			if c.frameRate/c.tickRate <= 2048 { // a tick handles no more
				equal(t, "messages", len(g.got[0]), told)
			}
		})
	}
}

func TestBacklogOfASlowServerIsReadAtOnce(t *testing.T) {
	t.Parallel()
	g := newPost(t, setup{profile: nettest.Clean}, reliable)
	r, told := g.reader(), 0
	r.SetFrameRate(1000)
	r.OnFrame = func() {
		check(t, g.notes[0].Tell(r.Client, Note{}))
		told++
	}
	g.run(second)
	g.network.SetTickTime(500 * ms)
	g.run(60 * second)
	between(t, "messages under way", told-len(g.got[0]), 0, 700)
	g.network.SetTickTime(0)
	g.network.Stall(20 * second)
	g.run(25 * second) // the messages of those 20 s go 1,024 to a round trip
	check(t, r.Peer().Err())
	between(t, "messages under way after a stall", told-len(g.got[0]), 0, 200)
}
