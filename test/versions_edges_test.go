package test

import (
	"math"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

// A pairing is a server that has S for its entities and inputs, and a player who has C.
type pairing[S, C any] struct {
	*nettest.Player
	served  edition[S, S, Dot]
	own     edition[C, C, Dot]
	table   *afterimage.Table[S]
	network *nettest.Network
}

func newPairing[S, C any](t *testing.T, retired ...string) *pairing[S, C] {
	p := &pairing[S, C]{served: declareEdition[S, S, Dot](afterimage.NewSchema("g", 20).Retire(retired...))}
	p.own = declareEdition[C, C, Dot](afterimage.NewSchema("g", 20))
	server, err := afterimage.NewServer(p.served.Schema, afterimage.ServerConfig{})
	check(t, err)
	p.table, p.network = p.served.tanks.Table(server), nettest.New(p.own.Schema, server, nettest.Config{Profile: nettest.Clean})
	p.Player, err = p.network.Join(nil, afterimage.ClientConfig{})
	check(t, err)
	check(t, p.network.Tick())
	return p
}

func TestMembersThatAClientSkipsAreNotCompared(t *testing.T) {
	type own struct {
		List []struct {
			Heat float32 `net:"step=1"`
		} `net:"len=1"`
	}
	type element struct {
		Mods []int16 `net:"len=2"`
		Wear int32
		Heat float32 `net:"step=1"`
	}
	type served struct {
		List []element `net:"len=1"`
	}
	p := newPairing[served, own](t)
	e, out := p.table.SpawnFor(p.Peer(), served{[]element{{}}}), p.own.levers.Outbox(p.Client)
	afterimage.Predict(p.own.tanks.View(p.Client), out, func(_ *afterimage.Step, _ afterimage.Entity, v *own, _ own) {
		v.List[0].Heat += 0.011
	})
	p.network.Step = func(*afterimage.Step) {
		v, _ := p.table.Get(e)
		v.List[0].Heat += 0.01
	}
	out.Set(own{})
	check(t, p.network.Run(3*second))
	equal(t, "corrections", p.Client.Stats().Corrections, 0)
}

func TestWhatTheServerCannotHoldDoesNotBecomeAnotherValue(t *testing.T) {
	type served struct {
		Gear uint8 `net:"enum=park|high|low"`
		Gold int32 `net:"min=0,max=100"`
	}
	type own struct {
		Gear uint8 `net:"enum=low|high|back"`
		Gold uint64
	}
	p := newPairing[served, own](t, "Lever.Gear.back")
	e := p.table.Spawn(served{Gear: 1})
	check(t, p.table.Delegate(e, p.Peer(), nil))
	var input served
	p.network.Step = func(s *afterimage.Step) { input = p.served.levers.In(s).From(p.Peer()).Value }
	p.OnFrame = func() {
		p.own.levers.Outbox(p.Client).Set(own{2, math.MaxUint64})
		for _, v := range p.own.tanks.View(p.Client).Delegated() {
			*v = own{2, math.MaxUint64}
		}
	}
	check(t, p.network.Run(2*second))
	delegated, _ := p.table.Peek(e)
	equal(t, "the input, and the delegated entity", []served{input, delegated}, []served{{0, 100}, {1, 100}})
}
