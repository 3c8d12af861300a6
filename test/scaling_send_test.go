package test

import (
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

func TestSendingStaysLinear(t *testing.T) {
	oneWorker := setup{server: afterimage.ServerConfig{Workers: 1}}
	t.Run("delegating an army", func(t *testing.T) {
		staysLinear(t, 60_000, func(t *testing.T, n int) func() {
			g := newGame[Dot](t, oneWorker)
			all, p := field(g, n), mutePeers(g, 1)[0]
			for _, e := range all {
				for range 3 {
					check(t, g.Delegate(e, p, nil))
				}
			}
			return g.tick
		})
	})
	t.Run("last changes of reliable fields", func(t *testing.T) {
		type Door struct {
			Open bool `net:"reliable"`
		}
		staysLinear(t, 60_000, func(t *testing.T, n int) func() {
			g := newGame[Door](t, oneWorker)
			var all []afterimage.Entity
			for range n {
				all = append(all, g.Spawn(Door{}))
			}
			mutePeers(g, 1)
			g.network.Step = func(*afterimage.Step) {
				for _, e := range all {
					g.edit(e).Open = true
					g.Destroy(e)
				}
			}
			return g.tick
		})
	})
	t.Run("replies while a crowd leaves", func(t *testing.T) {
		staysLinear(t, 25_000, func(t *testing.T, n int) func() {
			var asks afterimage.RequestType[Shell, Shell]
			s := oneWorker
			s.profile, s.declare = nettest.Perfect, func(s *afterimage.Schema) { asks = afterimage.Requests[Shell, Shell](s) }
			g := newGame[Dot](t, s)
			var replies []func(Shell, error)
			asks.Handle(g.Server, func(_ *afterimage.Peer, _ Shell, reply func(Shell, error)) { replies = append(replies, reply) })
			p := g.join()
			for range n / 50 {
				check(t, asks.Ask(p.Client, Shell{}, 0, nil))
			}
			g.until(5*second, "asking", func() bool { return len(replies) == n/50 })
			all := field(g, n)
			g.tick()
			g.network.Step = func(*afterimage.Step) {
				for _, e := range all {
					g.Destroy(e)
				}
				for _, reply := range replies {
					reply(Shell{}, nil)
				}
			}
			return g.tick
		})
	})
}

func TestMessagesStayLinear(t *testing.T) {
	type Wave struct{ By afterimage.Entity }
	var waves afterimage.MessageType[Wave]
	start := func(t *testing.T, delivery afterimage.Delivery) *game[Dot] {
		s := shortView
		s.declare = func(s *afterimage.Schema) {
			waves = afterimage.Messages[Wave](s, afterimage.MessageConfig{Delivery: delivery})
		}
		return newGame[Dot](t, s)
	}
	t.Run("to viewers", func(t *testing.T) {
		staysLinear(t, 3000, func(t *testing.T, n int) func() {
			g := start(t, afterimage.Reliable)
			all, waves := field(g, n), waves
			for i, p := range mutePeers(g, n) {
				p.Follow(all[i])
			}
			g.tick()
			return func() {
				for _, e := range all {
					check(t, waves.Send(g.ViewersOf(e), Wave{e}))
				}
				g.tick()
			}
		})
	})
	t.Run("newest only", func(t *testing.T) {
		staysLinear(t, 20_000, func(t *testing.T, n int) func() {
			g := start(t, afterimage.NewestOnly)
			all, p, waves := field(g, n), mutePeers(g, 1)[0], waves
			return func() {
				for _, e := range all {
					check(t, waves.Send(p.Only(), Wave{e}))
				}
			}
		})
	})
}

func TestMessageToViewersSparesTheQueuesOfOthers(t *testing.T) {
	var shots afterimage.MessageType[Shell]
	g := newGame[Dot](t, setup{
		server:  afterimage.ServerConfig{MaxQueuedBytes: 1 << 16},
		declare: func(s *afterimage.Schema) { shots = afterimage.Messages[Shell](s) },
	})
	viewer, other, e := g.join().Peer(), g.join().Peer(), g.Spawn(Dot{})
	other.Hide(e)
	for range 5000 {
		check(t, shots.Send(g.ViewersOf(e), Shell{}))
	}
	g.run(100 * ms)
	mentions(t, viewer.Err(), "too many messages")
	check(t, other.Err())
}
