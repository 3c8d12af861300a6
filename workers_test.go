package afterimage_test

import (
	"reflect"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

func payloadsWith(t *testing.T, workers int) [][]string {
	server := afterimage.ServerConfig{Workers: workers, ViewRadius: 20}
	g := newGame[Unit](t, setup{server: server, profile: nettest.Bad})
	for i := range 560 {
		g.Spawn(Unit{Tag: int32(i), Pos: g.somewhere(100)})
	}
	payloads := make([][]string, 18)
	for i := range payloads {
		tap(g.connect(afterimage.ClientConfig{}).Down, func(p []byte) { payloads[i] = append(payloads[i], string(p)) })
	}
	g.network.Step = func(*afterimage.Step) {
		for peer := range g.Joined() {
			g.SpawnFor(peer, Unit{Pos: g.somewhere(30), Ammo: uint16(g.random.Uint32())})
			peer.SetBudget(g.random.IntN(2) * 2000)
		}
		for _, u := range g.All() {
			u.Pos = u.Pos.Add(g.somewhere(0.2))
		}
	}
	g.run(second)
	g.settle()
	return payloads
}

func TestEachClientGetsTheSameBytesWithAnyNumberOfWorkers(t *testing.T) {
	t.Parallel()
	alone := payloadsWith(t, 1)
	equal(t, "payloads are identical", reflect.DeepEqual(payloadsWith(t, 3), alone), true)
}
