package soak

import (
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/tools/fuzz"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

const maxFuzzers = 3

// An adversary makes what must leave no trace in an honest player's packets: entities and fields that none may see,
// and a fuzzer, which is a real client on a connection that damages packets.
type adversary struct {
	game   *game
	rng    rng
	hidden []afterimage.Entity

	now     time.Time
	fuzzer  *afterimage.Client
	fuzzers int
}

// changeHiddenState runs in the server's step.
func (a *adversary) changeHiddenState() {
	g, r := a.game, a.rng
	if r.oneIn(3) {
		e := pick(r, g.types...).table.Spawn(state{Serial: -1, Pos: r.point(worldExtent)})
		pick(r, func() { g.server.SetPrivate(e, true) }, func() { g.server.SetZones(e, "vault") })()
		_ = g.server.Attach(e, pick(r, e, pick(r, g.entities...).id)) // it may well refuse
		a.hidden = append(a.hidden, e)
	}
	if len(a.hidden) > r.IntN(8) {
		g.server.Destroy(a.hidden[0])
		a.hidden = a.hidden[1:]
	}
	for _, s := range pick(r, g.types...).table.All() {
		s.Cheat = r.Int32()
		if s.Serial < 0 {
			s.Pos = s.Pos.Add(r.point(1))
		}
	}
}

// updateFuzzer runs after each tick. Errors are what a fuzzer should get, so only a panic or a hang is a failure here.
func (a *adversary) updateFuzzer() {
	g, r := a.game, a.rng
	a.now = g.network.Now()
	if a.fuzzer == nil {
		if a.fuzzers < maxFuzzers && r.oneIn(10) {
			a.connect()
		}
		return
	}
	g.sticks.Outbox(a.fuzzer).Set(stick{X: 1, Fire: r.oneIn(3)})
	kind, body := drawMessage(r)
	_ = g.messages[kind].Tell(a.fuzzer, messageBody{Body: body})
	if a.fuzzer.Update(a.now) != nil {
		a.fuzzer = nil
	}
}

func (a *adversary) connect() {
	g, r := a.game, a.rng
	a.fuzzers++
	up, down := netsim.NewLink(netsim.Profile{}, 1), netsim.NewLink(netsim.Profile{}, 2)
	up.SetBlackout(r.oneIn(5)) // one that never acknowledges
	serverEnd, clientEnd := netsim.Connect(&a.now, up, down)
	ends := [...]*fuzz.Conn{{Conn: serverEnd}, {Conn: clientEnd}}
	pick(r, ends[:]...).Script = r.bytes(600)

	var err error
	a.fuzzer, err = afterimage.NewClient(g.schema, afterimage.ClientConfig{})
	g.must(Containment, err)
	g.predict(&g.release, a.fuzzer)
	welcome, err := g.server.Greet(a.fuzzer.Hello())
	g.must(Containment, err)
	g.must(Containment, a.fuzzer.Start(ends[1], welcome))
	g.server.Accept(ends[0], nil)
}

func (a *adversary) disconnect() {
	for peer := range a.game.server.Peers() {
		if playerOf(peer) == nil {
			peer.Kick("the run is ending")
		}
	}
}
