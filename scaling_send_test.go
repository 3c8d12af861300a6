package afterimage_test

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
