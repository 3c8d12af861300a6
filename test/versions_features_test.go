package test

import (
	"errors"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

type (
	OldDoor struct {
		Pos   geom.Vec3 `net:"position,step=0.1"`
		Open  bool
		Stage uint8 `net:"reliable,enum=shut|ajar|wide"`
		Knock int16
	}
	NewDoor struct {
		Rust  int32 `net:"reliable"`
		Glow  float32
		Knock int16
		Stage uint8 `net:"reliable,enum=wide|stuck|shut|ajar"`
		Name  string
		Open  bool
		Pos   geom.Vec3 `net:"position,step=0.01"`
	}
	OldHand struct {
		Door afterimage.Entity
		Pull bool `net:"press"`
	}
	NewHand struct {
		Kick bool `net:"press"`
		Tool afterimage.Entity
		Pull bool `net:"press"`
		Door afterimage.Entity
	}
)

// A lobby is one version of a game of doors.
type lobby[Door, Hand, Item any] struct {
	*afterimage.Schema
	doors   afterimage.EntityType[Door]
	players afterimage.EntityType[Dot]
	hands   afterimage.InputType[Hand]
	asks    afterimage.RequestType[Item, Item]
}

func declareLobby[Door, Hand, Item any](s *afterimage.Schema) lobby[Door, Hand, Item] {
	return lobby[Door, Hand, Item]{
		s, afterimage.Entities[Door](s, afterimage.EntityConfig{Name: "Door"}), afterimage.Entities[Dot](s, ownerPredicts),
		afterimage.Inputs[Hand](s, afterimage.InputConfig{Name: "Hand"}),
		afterimage.Requests[Item, Item](s, afterimage.RequestConfig{Name: "Ask"}),
	}
}

// A visit is an older player at a newer server's door, whose unknown fields change in every tick.
type visit struct {
	*nettest.Player
	old     lobby[OldDoor, OldHand, OldSlot]
	new     lobby[NewDoor, NewHand, NewSlot]
	server  *afterimage.Server
	network *nettest.Network
	door    afterimage.Entity
	seen    afterimage.Entity // the door, on the client
	step    func(*afterimage.Step, *NewDoor)
}

func newVisit(t *testing.T) *visit {
	s, old := afterimage.NewSchema("g", 20).Strings("items", "key", "kit"), afterimage.NewSchema("g", 20).Strings("items", "kit")
	afterimage.Entities[Unit](s)
	v := &visit{old: declareLobby[OldDoor, OldHand, OldSlot](old), new: declareLobby[NewDoor, NewHand, NewSlot](s)}
	var err error
	v.server, err = afterimage.NewServer(s, afterimage.ServerConfig{})
	check(t, err)
	v.door = v.new.doors.Table(v.server).Spawn(NewDoor{Stage: 2, Name: "hall"})
	v.network = nettest.New(v.old.Schema, v.server, nettest.Config{Profile: nettest.Average})
	v.Player, err = v.network.Join(nil, afterimage.ClientConfig{})
	check(t, err)
	v.network.Step = func(s *afterimage.Step) {
		for p := range v.server.Joined() {
			v.new.players.Table(v.server).SpawnFor(p, Dot{})
		}
		door, _ := v.new.doors.In(s).Get(v.door)
		door.Rust++
		if door.Glow++; v.step != nil {
			v.step(s, door)
		}
	}
	v.old.hands.Outbox(v.Client).Set(OldHand{})
	check(t, v.network.Run(2*second))
	for e := range v.old.doors.View(v.Client).All() {
		v.seen = e
	}
	return v
}

func TestOlderClientsEditHoldsAndCountsWhenRewound(t *testing.T) {
	v := newVisit(t)
	v.old.players.View(v.Client).Simulate(nil)
	v.Client.PredictWorld(func(s *afterimage.Step) {
		for e := range v.old.players.In(s).Simulated() {
			if hand := v.old.hands.In(s).For(e).Value; hand.Pull {
				door, _ := v.old.doors.In(s).Get(hand.Door)
				door.Open = true
			}
		}
	}, nil)
	var rewound []bool
	v.step = func(s *afterimage.Step, door *NewDoor) {
		if in := v.new.hands.In(s).From(v.Peer()); in.Value.Pull {
			equal(t, "the press", in.Value, NewHand{Pull: true, Door: v.door})
			then, _ := v.new.doors.Table(v.server).Rewound(in.Rewind, v.door)
			rewound, door.Open = append(rewound, then.Open), true
		}
	}
	check(t, v.network.Run(second))
	shown := []bool{false}
	v.OnFrame = func() {
		if door, _ := v.old.doors.View(v.Client).Get(v.seen); door.Open != shown[len(shown)-1] {
			shown = append(shown, door.Open)
		}
	}
	for range 2 {
		v.old.hands.Outbox(v.Client).Set(OldHand{v.seen, true})
		check(t, v.network.Run(100*ms))
	}
	check(t, v.network.Run(2*second))
	equal(t, "shown, and rewound", [][]bool{shown, rewound}, [][]bool{{false, true}, {false, true}})
	equal(t, "corrections", v.Client.Stats().Corrections, 0)
}

func TestOlderClientGetsEveryValueOfAReliableFieldByName(t *testing.T) {
	v := newVisit(t)
	next := []uint8{3, 0, 1, 2}
	v.step = func(_ *afterimage.Step, door *NewDoor) {
		if len(next) > 0 {
			door.Stage, next = next[0], next[1:]
		}
	}
	var stages []uint8
	v.OnFrame = func() {
		for _, change := range v.old.doors.View(v.Client).Changed() {
			if change.New.Stage != change.Old.Stage {
				stages = append(stages, change.New.Stage)
			}
		}
	}
	check(t, v.network.Run(2*second))
	equal(t, "stages", stages, []uint8{1, 2, 3, 0})
}

func TestOlderClientsRequestAndItsReplyGoByName(t *testing.T) {
	v := newVisit(t)
	v.new.asks.Handle(v.server, func(_ *afterimage.Peer, asked NewSlot, reply func(NewSlot, error)) {
		equal(t, "the request", asked, NewSlot{Wear: 1, Count: 2, Item: "kit"})
		reply(NewSlot{3, 4, v.door, "worn", "key"}, nil)
	})
	var answer OldSlot
	err := errors.New("no answer")
	check(t, v.old.asks.Ask(v.Client, OldSlot{"kit", 2}, 0, func(a OldSlot, failure error) { answer, err = a, failure }))
	check(t, v.network.Run(2*second))
	check(t, err)
	equal(t, "the reply", answer, OldSlot{"key", 4})
}
