package test

import (
	"context"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
)

// freeAddress returns a loopback address that nothing listens on.
func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * second); !done(); time.Sleep(5 * ms) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestRemoteAndLocalPlayersShareAHostedGame(t *testing.T) {
	t.Parallel()
	g, address := newGame[Dot](t, setup{tickRate: 60}), freeAddress(t)
	g.crates.Spawn(Crate{Data: g.noise(15000)})
	ctx, stop := context.WithCancel(t.Context())
	served, leaves := make(chan error, 1), 0
	go func() {
		served <- host.ListenAndServe(ctx, address, g.Server, func(s *afterimage.Step) {
			for peer := range g.Joined() {
				g.SpawnFor(peer, Dot{})
			}
			for _, d := range g.All() {
				d.Pos.X += s.Dt
			}
			leaves += len(slices.Collect(g.Left()))
		})
	}()
	var remote *afterimage.Client
	eventually(t, "the server to listen", func() bool {
		remote, _ = connect.Dial(ctx, "http://"+address, g.schema)
		return remote != nil
	})
	defer remote.Close()
	_, err := connect.Dial(ctx, "http://"+address, newGame[Unit](t, setup{tickRate: 60}).schema)
	mentions(t, err, "schema differs", "Unit")
	local, err := connect.Local(g.Server, g.schema, nil, afterimage.ClientConfig{})
	check(t, err)

	eventually(t, "both players to see everything move", func() bool {
		moved := 0
		for _, client := range []*afterimage.Client{remote, local} {
			check(t, client.Update(time.Now()))
			for _, d := range g.kind.View(client).All() {
				if d.Pos.X > 0.2 && client.Loaded() && g.crateKind.View(client).Len() == 1 {
					moved++
				}
			}
		}
		return moved == 4
	})
	stop()
	check(t, <-served)
	equal(t, "leaves", leaves, 2)
	for _, client := range []*afterimage.Client{remote, local} {
		eventually(t, "the goodbye", func() bool { err = client.Update(time.Now()); return err != nil })
		equal(t, "reason", reasonOf(err), "the server is shutting down")
	}
}
