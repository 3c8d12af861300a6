package test

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/nettest"
)

func TestThreeResumesKeepIdentityEntitiesAndMail(t *testing.T) {
	g := newPost(t, setup{profile: nettest.Bad}, reliable)
	r := g.reader()
	own, sent := g.SpawnFor(r.Peer(), Dot{}), int32(0)
	g.run(2 * second)
	name := r.nameOf(own)
	for range 3 {
		doomed := g.Spawn(Dot{})
		for tick := range 40 {
			if g.exchange(r, 0, Note{N: sent}); tick == 20 {
				r.Drop()
				g.Destroy(doomed)
				g.Spawn(Dot{})
			}
			sent++
			if g.tick(); tick == 25 {
				equal(t, "away", r.Peer().Stats().Away, true)
			}
		}
		g.run(4 * second)
		check(t, g.network.Settle())
		equal(t, "its entity", r.nameOf(own), name)
		equal(t, "entities", r.Len(), g.Len())
	}
	equal(t, "peers", len(slices.Collect(g.Peers())), 1)
	equal(t, "mail", [][]int32{numbers(g.got[0]), numbers(r.got[0])}, [][]int32{upTo(sent), upTo(sent)})
}

func TestSessionEndsAfterItsGrace(t *testing.T) {
	for _, grace := range []time.Duration{2 * second, -1} {
		g := newGame[Dot](t, setup{profile: nettest.Clean, server: afterimage.ServerConfig{ResumeGrace: grace}})
		p := g.join()
		e := g.SpawnFor(p.Peer(), Dot{})
		g.run(second)
		p.Up.SetOutage(true)
		p.Drop()
		g.run(second)
		equal(t, "kept for a second", g.Exists(e), grace > 0)
		g.run(2 * second)
		equal(t, "kept for three", g.Exists(e), false)
		fails(t, p.Peer().Err(), nettest.ErrDropped)
		fails(t, p.Err(), nettest.ErrDropped)
	}
}

func TestKickedClientCannotResume(t *testing.T) {
	g := newGame[Dot](t, setup{profile: nettest.Clean})
	p := g.join()
	g.run(second)
	p.Drop()
	p.Peer().Kick("banned")
	g.run(second)
	mentions(t, p.Err(), "the session has ended")
}

func TestPauseStopsPredictionAndLetsPeersJoin(t *testing.T) {
	y := newYard(t, setup{profile: nettest.Clean})
	p := y.enter(afterimage.ClientConfig{})
	p.Set(Pad{X: 3})
	y.run(second)
	y.SetPaused(true)
	stopped, late := y.edit(p.pawn).Pos.X, y.join()
	y.run(2 * second)
	equal(t, "places", []float32{y.edit(p.pawn).Pos.X, p.x()}, []float32{stopped, stopped})
	equal(t, "told", []bool{p.Client.Paused(), late.Client.Paused(), late.Len() == 1}, []bool{true, true, true})
	y.SetPaused(false)
	y.run(second)
	between(t, "moved on", p.x()-stopped, 3, 3.6)
}

func TestNewRoundReplacesTheWorldAndDropsNoOne(t *testing.T) {
	y := newYard(t, setup{profile: nettest.Bad, server: afterimage.ServerConfig{Budget: 3000}})
	p := y.enter(afterimage.ClientConfig{})
	for round := range int32(3) {
		y.NewRound()
		p.pawn = y.SpawnFor(p.Peer(), Pawn{Shots: round})
		for range 300 {
			y.Sleep(y.shells.Table(y.Server).Spawn(Shell{Pos: y.somewhere(50), Age: uint8(round)}))
		}
		y.until(second, "the news", func() bool { return !p.Client.Loaded() })
		y.until(10*second, "loading", p.Client.Loaded)
		equal(t, "on screen", []int{p.Len(), p.shells.Len(), int(p.find(p.pawn).Shots)}, []int{1, 300, int(round)})
	}
	y.settle()
}

// A router stands between clients and a server on loopback, as a NAT does.
type router struct {
	inside  *net.UDPConn
	outside atomic.Pointer[net.UDPConn]
	client  atomic.Pointer[net.UDPAddr]
	running sync.WaitGroup
}

// rebind has packets reach the server from a new address, and loses those sent to the old one.
func (r *router) rebind(t *testing.T, server string) {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.MustParseAddrPort(server)))
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	r.outside.Store(conn)
	r.running.Go(func() {
		for packet := make([]byte, 1500); ; {
			n, err := conn.Read(packet)
			if err != nil || r.outside.Load() != conn {
				return
			}
			_, _ = r.inside.WriteToUDP(packet[:n], r.client.Load()) // a router may lose packets
		}
	})
}

// newRouter gives each socket of a client an address of its own, and serves the newest.
func newRouter(t *testing.T, server string) *router {
	inside, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	r, seen := &router{inside: inside}, map[int]bool{}
	t.Cleanup(r.running.Wait)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for packet := make([]byte, 1500); ; {
			n, from, err := inside.ReadFromUDP(packet)
			if err != nil {
				return
			}
			if !seen[from.Port] {
				seen[from.Port] = true
				r.client.Store(from)
				r.rebind(t, server)
			}
			if from.Port == r.client.Load().Port {
				_, _ = r.outside.Load().Write(packet[:n])
			}
		}
	}()
	context.AfterFunc(t.Context(), func() { inside.Close() })
	t.Cleanup(func() { <-stopped })
	return r
}

func TestClientResumesOverUDPFromANewAddress(t *testing.T) {
	t.Parallel()
	g, address := newPost(t, setup{tickRate: 60}, reliable), freeAddress(t)
	nat := newRouter(t, address)
	public := []netip.AddrPort{netip.MustParseAddrPort(nat.inside.LocalAddr().String())}
	h, err := host.Listen(g.Server, host.Config{Addr: address, PublicAddrs: public})
	check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	served, joins := make(chan error, 1), 0
	go func() {
		served <- h.Run(ctx, func(*afterimage.Step) {
			for peer := range g.Joined() {
				g.SpawnFor(peer, Dot{})
				joins++
			}
			for peer, note := range g.notes[0].Received(g.Server) {
				if err := g.notes[0].Send(peer.Only(), note); err != nil {
					t.Error(err)
				}
			}
		})
	}()
	client, err := connect.Dial(ctx, h.URL(), g.schema)
	check(t, err)
	defer client.Close()

	const total = 100
	var sent, spawns int32
	var heard []Note
	first, moved := nat.client.Load().Port, false
	eventually(t, "every note to come back", func() bool {
		if sent < total && (sent < total/2 || moved) {
			check(t, g.notes[0].Tell(client, Note{N: sent}))
			sent++
		}
		check(t, client.Update(time.Now()))
		for range g.kind.View(client).Spawned() {
			spawns++
		}
		if heard = slices.AppendSeq(heard, g.notes[0].Heard(client)); !moved && len(heard) >= total/4 {
			nat.rebind(t, address)
			moved = true
		}
		return len(heard) >= total
	})
	stop()
	check(t, <-served)
	equal(t, "notes", numbers(heard), upTo(total))
	equal(t, "joins, spawns, dialled again", []any{joins, spawns, nat.client.Load().Port != first},
		[]any{1, int32(1), true})
}

func TestMailCrossesAnOutageOfAnyLength(t *testing.T) {
	for _, outage := range []time.Duration{second, 3200 * ms, 8 * second} {
		g := newPost(t, setup{tickRate: 60}, reliable)
		r := g.reader()
		for n := range int32(50) {
			g.exchange(r, 0, Note{N: n})
			g.tick()
			r.Up.SetOutage(n >= 25)
			r.Down.SetOutage(n >= 25)
		}
		g.run(outage)
		r.Up.SetOutage(false)
		r.Down.SetOutage(false)
		g.run(4 * second)
		check(t, r.Err())
		equal(t, "mail", [][]int32{numbers(g.got[0]), numbers(r.got[0])}, [][]int32{upTo(50), upTo(50)})
	}
}
