package test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// Every field of a cursor follows from N, so the server can check each one that it runs.
type cursor struct {
	N     uint16
	Aim   geom.Vec2
	Label string `net:"len=40"`
	Over  afterimage.Entity
}

func cursorAt(n uint16, target afterimage.Entity) cursor {
	c := cursor{N: n, Aim: geom.Vec2{X: float32(math.Sin(float64(n) / 50)), Y: 3}, Label: fmt.Sprint("slot ", n/7)}
	if n/5%2 == 1 {
		c.Over = target
	}
	return c
}

func TestInputsRebuiltFromRepeatsAreExact(t *testing.T) {
	type marker struct{ On bool }
	for _, inputRate := range []int{0, 20} {
		game := afterimage.NewSchema("cursors", 60)
		markers, cursors := afterimage.Entities[marker](game), afterimage.Inputs[cursor](game)
		server, err := afterimage.NewServer(game, afterimage.ServerConfig{})
		check(t, err)
		target := markers.Table(server).Spawn(marker{})
		network := nettest.New(game, server, nettest.Config{Profile: nettest.Clean})
		p, err := network.Join(nil, afterimage.ClientConfig{InputRate: inputRate})
		check(t, err)
		check(t, network.Run(second))

		var frame uint16
		p.OnFrame = func() {
			frame++
			for e := range markers.View(p.Client).All() {
				cursors.Outbox(p.Client).Set(cursorAt(frame, e))
			}
		}
		// Two packets in three are lost, so most inputs are read from their differences.
		packets := 0
		p.Up.Intercept(func(payload []byte) (time.Duration, bool) {
			const longestAck = 8
			if len(payload) <= longestAck {
				return 0, false
			}
			packets++
			return 0, packets%3 != 0
		})
		check(t, network.Run(10*second))
		onTime := 0
		network.Step = func(*afterimage.Step) {
			in := cursors.Inbox(server).From(p.Peer())
			if equal(t, "input", in.Value, cursorAt(in.Value.N, target)); !in.Guessed {
				onTime++
			}
		}
		check(t, network.Run(5*second))
		between(t, "inputs on time in 300 ticks", onTime, 270, 300)
	}
}

func TestRepeatsOfAHeldInputCostLittle(t *testing.T) {
	type keyboard struct{ Keys [50]uint8 }
	game := afterimage.NewSchema("keys", 60)
	keyboards := afterimage.Inputs[keyboard](game)
	server, err := afterimage.NewServer(game, afterimage.ServerConfig{})
	check(t, err)
	network := nettest.New(game, server, nettest.Config{Profile: nettest.Clean})
	p, err := network.Join(nil, afterimage.ClientConfig{})
	check(t, err)
	keyboards.Outbox(p.Client).Set(keyboard{Keys: [50]uint8{3: 1, 40: 200}})
	check(t, network.Run(5*second))
	before := p.Up.BytesSent()
	check(t, network.Run(5*second))
	const heads = 13 // the ack, the section's head, the view time and the length
	between(t, "bytes a tick", int(p.Up.BytesSent()-before)/300, 50+heads+1, 50+heads+3)
}
