package soak

import (
	"math"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/tools/fuzz"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

const mostVandals = 3

// intruders are what must leave no trace in an honest player's packets: entities and fields that none may see, and a
// vandal, which is a real client on a connection that damages packets.
type intruders struct {
	game    *game
	dice    dice
	secrets []afterimage.Entity

	now     time.Time
	vandal  *afterimage.Client
	vandals int
}

func newIntruders(g *game) *intruders {
	return &intruders{game: g, dice: newDice(g.seed, math.MaxUint64)}
}

// scheme runs in the server's step.
func (in *intruders) scheme() {
	g, d := in.game, in.dice
	if d.oneIn(3) {
		e := pick(d, g.kinds...).table.Spawn(state{Serial: -1, Pos: d.point(worldReach)})
		pick(d, func() { g.server.SetPrivate(e, true) }, func() { g.server.SetZones(e, "vault") })()
		_ = g.server.Attach(e, pick(d, e, pick(d, g.things...).id)) // it may well refuse
		in.secrets = append(in.secrets, e)
	}
	if len(in.secrets) > d.IntN(8) {
		g.server.Destroy(in.secrets[0])
		in.secrets = in.secrets[1:]
	}
	for _, s := range pick(d, g.kinds...).table.All() {
		if s.Cheat = d.Int32(); s.Serial < 0 {
			s.Pos = s.Pos.Add(d.point(1))
		}
	}
}

// vandalise runs after each tick. Errors are what a vandal should get, so only a panic or a hang is a failure here.
func (in *intruders) vandalise() {
	g, d := in.game, in.dice
	if in.now = g.network.Now(); in.vandal == nil {
		if in.vandals < mostVandals && d.oneIn(10) {
			in.connect()
		}
		return
	}
	g.sticks.Outbox(in.vandal).Set(stick{X: 1, Fire: d.oneIn(3)})
	kind, body := drawLetter(d)
	_ = g.letters[kind].Tell(in.vandal, letter{Body: body})
	if in.vandal.Update(in.now) != nil {
		in.vandal = nil
	}
}

func (in *intruders) connect() {
	g, d := in.game, in.dice
	in.vandals++
	up, down := netsim.NewLink(netsim.Profile{}, 1), netsim.NewLink(netsim.Profile{}, 2)
	up.SetBlackout(d.oneIn(5)) // one that never acknowledges
	serverEnd, clientEnd := netsim.Connect(&in.now, up, down)
	ends := [...]*fuzz.Conn{{Conn: serverEnd}, {Conn: clientEnd}}
	pick(d, ends[:]...).Script = d.bytes(600)

	var err error
	in.vandal, err = afterimage.NewClient(g.schema, afterimage.ClientConfig{})
	g.must(Containment, err)
	g.predict(in.vandal)
	welcome, err := g.server.Greet(in.vandal.Hello())
	g.must(Containment, err)
	g.must(Containment, in.vandal.Start(ends[1], welcome))
	g.server.Accept(ends[0], nil)
}

func (in *intruders) dismiss() {
	for peer := range in.game.server.Peers() {
		if playerOf(peer) == nil {
			peer.Kick("the storm is over")
		}
	}
}
