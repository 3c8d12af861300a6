package main

import (
	"fmt"
	"slices"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// The game of yard.ts, in which a shared step changes the world.
type (
	// A Hero is a player.
	Hero struct {
		Parent afterimage.Entity `net:"parent"`
		Pos    geom.Vec3         `net:"position,step=0.01"`
		Heat   float32           `net:"step=0.01,threshold=0.5"`
		Coins  int16
		Guns   [2]struct{ Ammo int8 }
		Clock  float32 `net:"step=0.5,snap,unpredicted"`
		Secret int8    `net:"owner"`
	}
	// An Item is predicted only once it has been claimed.
	Item struct {
		Parent afterimage.Entity `net:"parent"`
		Pos    geom.Vec3         `net:"position,step=0.01"`
		Tag    int8
		Paint  struct{ A, B, C, D, E [16]int8 } // more fields than one request for receipts can name
		Taken  bool
		Tiles  []int8 `net:"len=8"`
		Stage  int16  `net:"reliable"`
		Next   afterimage.Entity
	}
	// A Crate slides when it is pushed, and then sleeps.
	Crate struct {
		Pos   geom.Vec3 `net:"position,step=0.01"`
		Tag   int8
		Speed int8
		Turns int16
		Stage int16 `net:"reliable,unpredicted"`
	}
	// An Act is what a player does.
	Act struct {
		Speed  int8
		Do     string `net:"enum=take|open|dig|destroy|carry|drop|board|push|spoil|move|claim|abandon|paint"`
		Target afterimage.Entity
		Press  bool `net:"press"`
	}
	// A Cue has the server do what no client predicts.
	Cue struct{ Do string }
	// An Order asks for crates, over a slow link.
	Order struct{ Count int16 }
)

var (
	yardSchema = afterimage.NewSchema("yard", 30)
	heroes     = afterimage.Entities[Hero](yardSchema, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	items      = afterimage.Entities[Item](yardSchema, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	crates     = afterimage.Entities[Crate](yardSchema, afterimage.EntityConfig{Prediction: afterimage.PredictedByAll})
	acts       = afterimage.Inputs[Act](yardSchema)
	cues       = afterimage.Messages[Cue](yardSchema, afterimage.MessageConfig{Sender: afterimage.FromAnyone})
	orders     = afterimage.Requests[Order, Order](yardSchema)
)

// A yard's exported fields go to the test after each tick.
type yard struct {
	// Eyes are where the last press had each hero.
	Eyes [2]geom.Vec3
	// Seen is the second item, as the last press had it.
	Seen string
	// Stats are the first peer's.
	Stats afterimage.PeerStats

	server                *afterimage.Server
	peers                 []*afterimage.Peer
	heroes, items, crates []afterimage.Entity
	refusing, staging     bool
}

func (y *yard) step(step *afterimage.Step) {
	for peer := range y.server.Joined() {
		n := len(y.peers)
		hero := heroes.Table(y.server).Spawn(Hero{Pos: geom.Vec3{Z: float32(n)}, Secret: int8(n + 1)})
		y.server.SetOwner(hero, peer)
		peer.SetViewRadius(500)
		y.peers, y.heroes = append(y.peers, peer), append(y.heroes, hero)
	}
	for _, cue := range cues.Received(y.server) {
		y.obey(cue.Do)
	}
	for e, hero := range heroes.In(step).Simulated() {
		act := acts.In(step).For(e)
		hero.Pos.X += float32(float32(act.Value.Speed) * step.Dt)
		hero.Clock = float32(step.Tick/10) + 0.1
		if act.Value.Press && !y.refusing {
			perform(step, e, hero, act.Value)
			item, there := items.Table(y.server).Rewound(act.Rewind, y.items[1])
			y.Seen = fmt.Sprint(there, item.Taken)
			for i, seen := range y.heroes {
				place, _ := act.Rewind.Transform(seen)
				y.Eyes[i] = place.Pos
			}
		}
	}
	for e, crate := range crates.In(step).Simulated() {
		crate.Pos.X += float32(float32(crate.Speed) * step.Dt)
		crate.Speed, crate.Turns = max(crate.Speed-1, 0), crate.Turns+1
		if crate.Speed == 0 {
			step.Sleep(e)
		}
	}
	if y.staging {
		item, _ := items.In(step).Get(y.items[2])
		crate, _ := crates.In(step).Get(y.crates[2])
		item.Stage++
		crate.Stage++
	}
	y.Stats = y.peers[0].Stats()
}

func perform(step *afterimage.Step, e afterimage.Entity, hero *Hero, act Act) {
	switch act.Do {
	case "take", "open", "dig":
		item, ok := items.In(step).Get(act.Target)
		switch {
		case !ok || item.Taken:
		case act.Do == "dig":
			item.Tiles[2]++
		case act.Do == "take":
			item.Taken, hero.Coins = true, hero.Coins+1
		default:
			item.Taken = true
		}
	case "paint":
		item, _ := items.In(step).Get(act.Target)
		paint := &item.Paint
		paint.A = [16]int8(slices.Repeat([]int8{1}, 16))
		paint.B, paint.C, paint.D, paint.E, item.Taken = paint.A, paint.A, paint.A, paint.A, true
	case "destroy":
		step.Destroy(act.Target)
	case "carry":
		_ = step.Attach(act.Target, e) // the other player may have destroyed it
	case "drop":
		step.Detach(act.Target)
	case "board":
		must(step.Attach(e, act.Target))
	case "move":
		item, _ := items.In(step).Get(act.Target)
		item.Pos.X = 7
	case "claim":
		must(step.Attach(act.Target, e))
		step.Server().SetOwner(act.Target, step.Server().Owner(e))
	case "abandon":
		step.Detach(act.Target)
		step.Server().SetOwner(act.Target, nil)
	case "push":
		if crate, ok := crates.In(step).Get(act.Target); ok {
			crate.Speed = 20
		}
	}
}

func (y *yard) obey(cue string) {
	hero, _ := heroes.Table(y.server).Get(y.heroes[0])
	switch cue {
	case "refuse", "allow":
		y.refusing = cue == "refuse"
	case "restock":
		items.Table(y.server).Spawn(Item{Tiles: make([]int8, 4)})
	case "stage":
		y.staging = true
	case "gather":
		item, _ := items.Table(y.server).Get(y.items[0])
		crate, _ := crates.Table(y.server).Get(y.crates[0])
		item.Pos.X, crate.Pos.X = 1, 1
	case "link":
		item, _ := items.Table(y.server).Get(y.items[2])
		item.Next = y.items[1]
	case "delegate":
		must(items.Table(y.server).Delegate(y.items[1], y.peers[0], func(_, _ *Item) bool { return true }))
	case "warm":
		hero.Heat += 0.3
	case "reload":
		hero.Guns[1].Ammo = 6
	case "shove":
		hero.Pos.Y = 0.1
	case "spectate":
		y.peers[0].Spectate(y.peers[1])
	case "return":
		y.peers[0].Spectate(nil)
	case "replace":
		y.server.Destroy(y.items[2])
		y.items[2] = items.Table(y.server).Spawn(Item{Tag: 9})
	}
}

func playYard(config afterimage.ServerConfig) error {
	server, err := afterimage.NewServer(yardSchema, config)
	if err != nil {
		return err
	}
	y := &yard{server: server}
	orders.Handle(server, func(peer *afterimage.Peer, order Order, reply func(Order, error)) {
		peer.SetBudget(2000)
		for i := range order.Count {
			crates.Table(server).Spawn(Crate{Pos: geom.Vec3{X: float32(i)}})
		}
		reply(order, nil)
	})
	for i, x := range []float32{1000, 2, 3} { // the oldest start out of view
		y.items = append(y.items, items.Table(server).Spawn(Item{Pos: geom.Vec3{X: x}, Tag: int8(i + 1), Tiles: make([]int8, 4)}))
		y.crates = append(y.crates, crates.Table(server).Spawn(Crate{Pos: geom.Vec3{X: x, Y: 0.123}, Tag: int8(i + 1)}))
	}
	return simulate(server, 2, y.step, func() any { return y })
}
