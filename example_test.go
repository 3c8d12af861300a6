package afterimage_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// start stands in for host.Listen and connect.Dial. It returns a server, and a player who has joined it.
func start(
	schema *afterimage.Schema, config afterimage.ServerConfig,
) (*afterimage.Server, *nettest.Player, func(time.Duration)) {
	server, err := afterimage.NewServer(schema, config)
	if err != nil {
		log.Fatal(err)
	}
	network := nettest.New(schema, server, nettest.Config{Profile: nettest.Clean})
	player, err := network.Join(nil, afterimage.ClientConfig{})
	run := func(d time.Duration) {
		if err := errors.Join(err, network.Run(d)); err != nil {
			log.Fatal(err)
		}
	}
	run(time.Second)
	return server, player, run
}

func Example() {
	type Ship struct {
		Pos  geom.Vec2 `net:"position,step=0.01"`
		Ammo uint8     `net:"owner"`
	}
	game := afterimage.NewSchema("example", 30)
	ships := afterimage.Entities[Ship](game)
	server, player, run := start(game, afterimage.ServerConfig{ViewRadius: 50})

	ships.Table(server).SpawnFor(player.Peer(), Ship{Ammo: 9})
	ships.Table(server).Spawn(Ship{Pos: geom.Vec2{X: 20}, Ammo: 9})
	ships.Table(server).Spawn(Ship{Pos: geom.Vec2{X: 80}, Ammo: 9})
	run(time.Second)

	for _, ship := range ships.View(player.Client).All() {
		fmt.Println(ship.Pos.X, ship.Ammo)
	}
	// Output:
	// 0 9
	// 20 0
}

func ExamplePredict() {
	type Cart struct{ X float32 }
	type Pedal struct{ Down bool }
	game := afterimage.NewSchema("example", 30)
	carts := afterimage.Entities[Cart](game, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	pedals := afterimage.Inputs[Pedal](game)
	drive := func(step *afterimage.Step, _ afterimage.Entity, cart *Cart, pedal Pedal) { // the server runs it too
		if pedal.Down {
			cart.X += 10 * step.Dt
		}
	}
	server, player, run := start(game, afterimage.ServerConfig{})
	carts.Table(server).SpawnFor(player.Peer(), Cart{})

	view, outbox := carts.View(player.Client), pedals.Outbox(player.Client)
	afterimage.Predict(view, outbox, drive)
	run(time.Second)
	outbox.Set(Pedal{Down: true})
	run(40 * time.Millisecond) // less than the way to the server

	cart, _ := view.Single()
	fmt.Println("moving:", cart.X > 0)
	// Output: moving: true
}

func ExampleNewRule() {
	type Figure struct {
		Name  string
		Ghost bool `net:"server"`
	}
	game := afterimage.NewSchema("example", 30)
	figures := afterimage.Entities[Figure](game)
	server, player, run := start(game, afterimage.ServerConfig{})
	table := figures.Table(server)
	table.Spawn(Figure{Name: "the butler"})
	table.Spawn(Figure{Name: "the late earl", Ghost: true})

	mediums := afterimage.NewRule(table,
		func(f *Figure) bool { return f.Ghost },
		func(isMedium, isGhost bool) bool { return isMedium || !isGhost })
	for _, isMedium := range []bool{false, true} {
		mediums.Assign(player.Peer(), isMedium)
		run(time.Second)
		fmt.Println(figures.View(player.Client).Len())
	}
	// Output:
	// 1
	// 2
}

func ExampleMessages() {
	type Line struct{ Text string }
	game := afterimage.NewSchema("example", 30)
	chat := afterimage.Messages[Line](game)
	server, player, run := start(game, afterimage.ServerConfig{})

	player.OnFrame = func() {
		for line := range chat.Heard(player.Client) {
			fmt.Println(line.Text)
		}
	}
	if err := chat.Send(server.Everyone(), Line{"the gates are open"}); err != nil {
		log.Fatal(err)
	}
	run(time.Second)
	// Output: the gates are open
}

func ExampleRequests() {
	type Order struct{ Item string }
	type Receipt struct{ Price int32 }
	game := afterimage.NewSchema("example", 30)
	buy := afterimage.Requests[Order, Receipt](game)
	server, player, run := start(game, afterimage.ServerConfig{})

	buy.Handle(server, func(_ *afterimage.Peer, order Order, reply func(Receipt, error)) {
		if order.Item == "rope" {
			reply(Receipt{Price: 3}, nil)
		} else {
			reply(Receipt{}, errors.New("sold out"))
		}
	})
	for _, item := range []string{"rope", "boat"} {
		err := buy.Ask(player.Client, Order{item}, 5*time.Second, func(receipt Receipt, err error) {
			fmt.Println(item, receipt.Price, err)
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	run(time.Second)
	// Output:
	// rope 3 <nil>
	// boat 0 sold out
}
