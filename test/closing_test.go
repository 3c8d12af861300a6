package test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/nettest"
	"github.com/afterimage/afterimage/transport"
)

// A Result is sent just before the end.
type Result struct {
	N      int32
	Winner afterimage.Entity
	Data   []byte `net:"len=20000"`
}

type finale struct {
	*game[Dot]
	results afterimage.MessageType[Result]
}

func newFinale(t *testing.T, s setup) *finale {
	f := &finale{}
	s.declare = func(schema *afterimage.Schema) { f.results = afterimage.Messages[Result](schema) }
	f.game = newGame[Dot](t, s)
	return f
}

func TestReliableMessagesArriveBeforeAKickOrAClose(t *testing.T) {
	for seed := range uint64(24) {
		f := newFinale(t, setup{profile: []nettest.Profile{nettest.Clean, nettest.Bad}[seed%2], seed: seed})
		p, winner := f.join(), f.Spawn(Dot{})
		f.run(2 * second)
		var heard []int32
		p.OnFrame = func() {
			for r := range f.results.Heard(p.Client) {
				equal(t, "an error beside a message", p.Err(), nil)
				equal(t, "the winner is named", p.ServerEntity(r.Winner), winner)
				heard = append(heard, r.N)
			}
		}
		check(t, f.results.Send(f.Everyone(), Result{N: 1, Winner: winner, Data: f.noise(20000)}))
		f.run(time.Duration(seed/4) * 30 * ms)
		check(t, f.results.Send(f.ViewersOf(winner), Result{N: 2, Winner: winner}))
		check(t, f.results.Send(p.Peer().Only(), Result{N: 3, Winner: winner}))
		if seed/2%2 == 0 {
			p.Peer().Kick("over")
		} else {
			f.Close("over", nil)
		}
		f.run(4 * second)
		equal(t, fmt.Sprint("heard, with seed ", seed), heard, []int32{1, 2, 3})
		if seed%2 == 0 { // the reason itself can be lost
			mentions(t, p.Err(), "over")
		}
	}
}

func TestWaitForTheLastMessagesIsBounded(t *testing.T) {
	f := newFinale(t, setup{profile: nettest.Clean})
	p := f.join()
	f.run(second)
	p.Up.SetOutage(true)
	check(t, f.results.Send(f.Everyone(), Result{}))
	p.Peer().Kick("over")
	f.tick()
	equal(t, "peers", len(slices.Collect(f.Peers())), 0)
	f.until(3500*ms, "the disconnect", func() bool { return p.Err() != nil })
	mentions(t, p.Err(), "over")
}

func TestHostWaitsForTheLastMessagesOnEachTransport(t *testing.T) {
	for _, kind := range []transport.Kind{transport.UDP, transport.WebSocket} {
		f := newFinale(t, setup{tickRate: 60})
		h, err := host.Listen(f.Server, host.Config{Addr: "127.0.0.1:0"})
		check(t, err)
		ctx, stop := context.WithCancel(t.Context())
		served, data := make(chan error, 1), f.noise(20000)
		client, err := connect.Dialer{Transport: kind}.Dial(ctx, h.URL(), f.schema)
		check(t, err)
		go func() {
			served <- h.Run(ctx, func(*afterimage.Step) {
				for peer := range f.Joined() {
					_ = f.results.Send(peer.Only(), Result{Data: data})
					f.Close("over", nil)
					stop()
				}
			})
		}()
		var heard []Result
		eventually(t, "the end", func() bool {
			if err = client.Update(time.Now()); err == nil {
				heard = slices.AppendSeq(heard, f.results.Heard(client))
			}
			return err != nil
		})
		stop()
		check(t, <-served)
		mentions(t, err, "over")
		equal(t, "heard", heard, []Result{{Data: data}})
	}
}

func TestLocalClientHearsTheLastMessage(t *testing.T) {
	f := newFinale(t, setup{})
	client, err := connect.Local(f.Server, f.schema, nil, afterimage.ClientConfig{})
	check(t, err)
	f.tick()
	check(t, f.results.Send(f.Everyone(), Result{N: 7}))
	f.Close("over", nil)
	check(t, client.Update(time.Now()))
	equal(t, "heard", slices.Collect(f.results.Heard(client)), []Result{{N: 7}})
	mentions(t, client.Update(time.Now()), "over")
}
