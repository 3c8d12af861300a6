package test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/transport/netsim"
	"github.com/afterimage/afterimage/nettest"
)

// Two versions of one game.
type (
	OldSlot struct {
		Item  string `net:"table=items"`
		Count uint8
	}
	OldTank struct {
		Pos   geom.Vec3 `net:"position,step=0.1"`
		Mode  uint8     `net:"enum=idle|drive"`
		Armor int16     `net:"min=0,max=1000"`
		Slots []OldSlot `net:"len=2"`
		Foe   afterimage.Entity
		Seed  string `net:"server"`
	}
	OldLever struct {
		Push int8
		Gear uint8 `net:"enum=low|high"`
		Honk bool  `net:"press"`
	}
	OldRadio struct{ Text string }

	NewSlot struct {
		Wear  uint8 `net:"min=1,max=9"`
		Count uint8
		From  afterimage.Entity
		Note  string `net:"len=8"`
		Item  string `net:"table=items"`
	}
	NewTank struct {
		Heat  float32
		Pal   afterimage.Entity
		Slots []NewSlot `net:"len=4"`
		Armor uint16    `net:"max=5000"`
		Mode  int32     `net:"enum=burn|drive|idle"`
		Pos   geom.Vec3 `net:"position,step=0.01"`
		Log   []byte    `net:"len=8"`
		Foe   afterimage.Entity
		Seed  int64 `net:"server"`
	}
	NewLever struct {
		Jump bool    `net:"press"`
		Zoom float32 `net:"min=1,max=4,step=0.5,default=2"`
		Gear uint8   `net:"enum=high|back|low"`
		Honk bool    `net:"press"`
		Push int8
	}
	NewRadio struct {
		Band uint8 `net:"min=1,default=7"`
		Text string
	}
)

// An edition is the handles of one version.
type edition[Tank, Lever, Radio any] struct {
	*afterimage.Schema
	tanks  afterimage.EntityType[Tank]
	levers afterimage.InputType[Lever]
	radios afterimage.MessageType[Radio]
}

func declareEdition[Tank, Lever, Radio any](s *afterimage.Schema) edition[Tank, Lever, Radio] {
	return edition[Tank, Lever, Radio]{
		s, afterimage.Entities[Tank](s, afterimage.EntityConfig{Name: "Tank", Prediction: afterimage.PredictedByOwner}),
		afterimage.Inputs[Lever](s, afterimage.InputConfig{Name: "Lever"}),
		afterimage.Messages[Radio](s, afterimage.MessageConfig{Name: "Radio", Sender: afterimage.FromAnyone, Echo: true}),
	}
}

// An update is a server of the new version, and a player of the old.
type update struct {
	edition[NewTank, NewLever, NewRadio]
	*nettest.Player
	old     edition[OldTank, OldLever, OldRadio]
	server  *afterimage.Server
	network *nettest.Network
	mine    afterimage.Entity
	flares  afterimage.MessageType[Dot]
}

func newUpdate(t *testing.T) *update {
	u, s := &update{}, afterimage.NewSchema("tanks", 20).Version(2).Strings("items", "mine", "shell", "kit")
	mines := afterimage.Entities[Dot](s)
	afterimage.Inputs[Deed](s)
	u.flares = afterimage.Messages[Dot](s, afterimage.MessageConfig{Channel: "effects"})
	u.edition = declareEdition[NewTank, NewLever, NewRadio](s)
	u.old = declareEdition[OldTank, OldLever, OldRadio](afterimage.NewSchema("tanks", 20).Version(1).Strings("items", "kit", "shell"))
	var err error
	u.server, err = afterimage.NewServer(s, afterimage.ServerConfig{})
	check(t, err)
	u.mine = mines.Table(u.server).Spawn(Dot{})
	u.network = nettest.New(u.old.Schema, u.server, nettest.Config{Profile: nettest.Average})
	u.Player, err = u.network.Join(nil, afterimage.ClientConfig{PlaybackWindow: second})
	check(t, err)
	check(t, u.network.Tick())
	return u
}

func (u *update) newTank() NewTank {
	return NewTank{
		Heat: 9, Pal: u.mine, Armor: 4000, Mode: 2, Pos: at(1.23), Log: []byte{1},
		Slots: []NewSlot{{3, 1, u.mine, "a", "kit"}, {4, 2, 0, "bb", "mine"}, {5, 3, u.mine, "", "shell"}},
	}
}

func TestOlderClientSeesWhatItKnowsByName(t *testing.T) {
	u := newUpdate(t)
	tanks := u.tanks.Table(u.server)
	e := tanks.Spawn(u.newTank())
	tank, _ := tanks.Get(e)
	tank.Foe = e
	for mode, want := range []uint8{2, 1, 0} { // an unknown value follows the client's own
		tank.Mode = int32(mode)
		check(t, errors.Join(u.network.Settle(), u.network.Run(second)))
		playback, err := u.Client.Playback(200 * ms)
		check(t, err)
		check(t, playback.Update(u.network.Now()))
		view := u.old.tanks.View(u.Client)
		for name, drawn := range view.All() {
			newest, _, _ := view.Newest(name)
			replayed, _ := u.old.tanks.View(playback).Get(name)
			whole := OldTank{at(1.23), want, 4000, []OldSlot{{"kit", 1}, {"mine", 2}, {"shell", 3}}, name, ""}
			equal(t, "drawn, newest and replayed", []OldTank{*drawn, newest, *replayed}, []OldTank{whole, whole, whole})
		}
		equal(t, "tanks", view.Len(), 1)
		u.Drop()
	}
	listed := fmt.Sprint(u.Client.Differences())
	for _, want := range []string{"Tank.Heat: only the server", "Tank.Mode.burn", "Tank.Slots.Wear", "items.mine", "Dot:", "the version is 2"} {
		equal(t, want+" in "+listed, strings.Contains(listed, want), true)
	}
}

func TestOlderClientPredictsAndSendsWithTheServersDefaults(t *testing.T) {
	u := newUpdate(t)
	e, out := u.tanks.Table(u.server).SpawnFor(u.Peer(), u.newTank()), u.old.levers.Outbox(u.Client)
	afterimage.Predict(u.old.tanks.View(u.Client), out, func(s *afterimage.Step, _ afterimage.Entity, tank *OldTank, in OldLever) {
		tank.Pos.X += float32(in.Push) * s.Dt
	})
	var pressed []NewLever
	var told []NewRadio
	var heard []OldRadio
	u.network.Step = func(s *afterimage.Step) {
		tank, _ := u.tanks.In(s).Get(e)
		in := u.levers.In(s).For(e).Value
		tank.Pos.X, tank.Heat, tank.Slots[0].Wear = tank.Pos.X+float32(in.Push)*s.Dt, tank.Heat+1, uint8(1+s.Tick%9)
		if in.Honk {
			pressed = append(pressed, in)
		}
		for from, m := range u.radios.Received(u.server) {
			if from == nil {
				continue // the server's own echo
			}
			told = append(told, m)
			check(t, errors.Join(u.flares.Send(u.server.Everyone(), Dot{}), u.radios.Send(u.server.Everyone(), NewRadio{2, "roger"})))
		}
	}
	u.OnFrame = func() { heard = slices.AppendSeq(heard, u.old.radios.Heard(u.Client)) }
	out.Set(OldLever{Push: 3})
	check(t, u.network.Run(2*second))
	before := u.Client.Stats().Corrections
	out.Set(OldLever{Push: 3, Gear: 0, Honk: true})
	check(t, u.old.radios.Tell(u.Client, OldRadio{"hello"}))
	check(t, u.network.Run(2*second))
	equal(t, "presses", pressed, []NewLever{{Zoom: 2, Gear: 2, Honk: true, Push: 3}})
	equal(t, "told", told, []NewRadio{{7, "hello"}})
	equal(t, "heard", heard, []OldRadio{{"hello"}, {"roger"}})
	equal(t, "corrections", u.Client.Stats().Corrections, before)
}

func TestOlderClientsDelegatedUpdateKeepsWhatItDoesNotKnow(t *testing.T) {
	u := newUpdate(t)
	tanks, want := u.tanks.Table(u.server), u.newTank()
	want.Mode = 0
	e := tanks.Spawn(want)
	check(t, tanks.Delegate(e, u.Peer(), nil))
	u.OnFrame = func() {
		for _, tank := range u.old.tanks.View(u.Client).Delegated() {
			*tank = OldTank{Pos: at(7), Mode: tank.Mode, Armor: 5, Slots: tank.Slots[:1]}
		}
	}
	check(t, u.network.Run(2*second))
	got, _ := tanks.Peek(e)
	want.Pos, want.Armor = at(7), 5
	equal(t, "on the server", got, want)
}

func TestNewerClientJoinsOnlyIfWhatTheServerLacksIsDeclared(t *testing.T) {
	type Fuelled struct {
		Pos  geom.Vec3 `net:"position,step=0.01"`
		Fuel uint8
		Tag  int32
	}
	lacking := []string{"Dot.Fuel", "Crate", "Deed", "OldRadio"}
	for _, declared := range []string{"", "retired", "optional"} {
		served, own := afterimage.NewSchema("g", 20), afterimage.NewSchema("g", 20)
		dots, crates := afterimage.Entities[Dot](served), afterimage.Entities[Crate](own, ownerPredicts)
		fuelled, deeds := afterimage.Entities[Fuelled](own, afterimage.EntityConfig{Name: "Dot"}), afterimage.Inputs[Deed](own)
		radios := afterimage.Messages[OldRadio](own, afterimage.MessageConfig{Sender: afterimage.FromAnyone})
		questions := afterimage.Requests[Dot, Dot](own)
		served.Retire(map[string][]string{"retired": lacking}[declared]...)
		own.Optional(map[string][]string{"optional": lacking}[declared]...)
		server, err := afterimage.NewServer(served, afterimage.ServerConfig{})
		check(t, err)
		dots.Table(server).Spawn(Dot{Tag: 4})
		network := nettest.New(own, server, nettest.Config{})
		p, err := network.Join(nil, afterimage.ClientConfig{})
		if declared == "" {
			equal(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), "Dot.Fuel: only the client has it"), true)
			continue
		}
		check(t, err)
		crates.View(p.Client).Simulate(nil)
		p.Client.PredictWorld(func(s *afterimage.Step) {
			for range crates.In(s).All() {
				t.Error("there is a crate")
			}
		}, nil)
		deeds.Outbox(p.Client).Set(Deed{Do: true})
		check(t, network.Settle())
		dot, _ := fuelled.View(p.Client).Single()
		equal(t, "dot", *dot, Fuelled{Tag: 4})
		equal(t, "telling", fmt.Sprint(radios.Tell(p.Client, OldRadio{})), "afterimage: the server does not know OldRadio")
		equal(t, "asking", fmt.Sprint(questions.Ask(p.Client, Dot{}, 0, nil)), "afterimage: the server does not know Dot")
	}
}

func TestViewsAndOutboxesFromBeforeStartFollowTheServersOrder(t *testing.T) {
	u := newUpdate(t)
	client, err := afterimage.NewClient(u.old.Schema, afterimage.ClientConfig{})
	check(t, err)
	view, out, steps := u.old.tanks.View(client), u.old.levers.Outbox(client), 0
	afterimage.Predict(view, out, func(_ *afterimage.Step, _ afterimage.Entity, _ *OldTank, in OldLever) { steps += int(in.Push) })
	out.Set(OldLever{Push: 1})
	welcome, err := u.server.Greet(client.Hello())
	check(t, err)
	now := u.network.Now()
	serverEnd, clientEnd := netsim.Connect(&now, netsim.NewLink(netsim.Profile{}, 1), netsim.NewLink(netsim.Profile{}, 2))
	check(t, client.Start(clientEnd, welcome))
	u.server.Accept(serverEnd, nil)
	u.network.Step = func(*afterimage.Step) {
		for peer := range u.server.Joined() {
			u.tanks.Table(u.server).SpawnFor(peer, u.newTank())
		}
	}
	u.OnFrame = func() {
		now = u.network.Now()
		check(t, client.Update(now))
	}
	check(t, u.network.Run(2*second))
	equal(t, "tanks, and whether one is predicted", []any{view.Len(), steps > 0}, []any{1, true})
}

func TestGameCanDemandAVersionOrAnExactMatch(t *testing.T) {
	own := afterimage.NewSchema("g", 20).Version(3)
	for want, c := range map[string]struct {
		server afterimage.ServerConfig
		client afterimage.ClientConfig
	}{
		"<nil>":                       {server: afterimage.ServerConfig{MinVersion: 3}},
		"needs at least 4":            {server: afterimage.ServerConfig{MinVersion: 4}},
		"Dot: only the server has it": {server: afterimage.ServerConfig{ExactSchema: true}},
		"the version is 4":            {client: afterimage.ClientConfig{ExactSchema: true}},
		"3 has 2": {server: afterimage.ServerConfig{CheckClient: func(version int, list []afterimage.Difference) error {
			return fmt.Errorf("%d has %d", version, len(list))
		}}},
	} {
		served := afterimage.NewSchema("g", 20).Version(4)
		afterimage.Messages[Dot](served)
		server, err := afterimage.NewServer(served, c.server)
		check(t, err)
		_, err = nettest.New(own, server, nettest.Config{}).Join(nil, c.client)
		equal(t, fmt.Sprint(want, " in ", err), strings.Contains(fmt.Sprint(err), want), true)
	}
}
