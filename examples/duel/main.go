// Command duel has two bots fight with rollback, through a relay.
//
//	go run ./examples/duel                              a minute on a bad virtual network, at once
//	go run ./examples/duel -serve localhost:7777        a relay
//	go run ./examples/duel -join http://localhost:7777  a bot, or a spectator if both seats are taken
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/lockstep"
	"github.com/afterimage/afterimage/nettest"
)

func main() {
	addr := flag.String("serve", "", "run a relay at this `address`")
	url := flag.String("join", "", "join the relay at this `URL`")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	switch {
	case *addr != "":
		err = serve(ctx, *addr)
	case *url != "":
		err = join(ctx, *url, os.Stdout)
	default:
		err = simulate(os.Stdout)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// A player is one machine's copy of the game, with a bot at the stick.
type player struct {
	game   *Duel
	client *lockstep.Client
}

func newPlayer(config lockstep.ClientConfig[Stick]) (p *player, err error) {
	p = &player{game: newDuel()}
	config.Input = func(int64) Stick { return p.game.bot(p.client.Seat()) }
	p.client, err = lockstep.NewClient(schema, p.game, config)
	return p, err
}

var rollback = lockstep.ClientConfig[Stick]{InputDelay: 2, MaxPrediction: 20}

func (p *player) report(out io.Writer) {
	stats := p.client.Stats()
	fmt.Fprintf(out, "seat %d, tick %d: score %d:%d, input delay %d, %d rollbacks\n", p.client.Seat(), p.client.Tick(),
		p.game.Ships[0].Score, p.game.Ships[1].Score, stats.InputDelay, stats.Rollbacks)
}

func serve(ctx context.Context, addr string) error {
	relay, err := lockstep.NewRelay(schema, lockstep.RelayConfig{})
	if err != nil {
		return err
	}
	return host.ListenAndServe(ctx, addr, relay, func(*afterimage.Step) {
		for desync := range relay.Desyncs() {
			log.Print(desync)
		}
	})
}

func join(ctx context.Context, url string, out io.Writer) error {
	p, err := newPlayer(rollback)
	if err != nil {
		return err
	}
	conn, welcome, err := connect.Dialer{}.Open(ctx, url, p.client.Hello())
	if err != nil {
		return err
	}
	if err := p.client.Start(conn, welcome); err != nil {
		return err
	}
	defer p.client.Close()
	frames, reports := time.Tick(time.Second/tickRate), time.Tick(time.Second)
	for err == nil {
		select {
		case <-frames:
			err = p.client.Update(time.Now())
		case <-reports:
			p.report(out)
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

func simulate(out io.Writer) error {
	relay, err := lockstep.NewRelay(schema, lockstep.RelayConfig{})
	if err != nil {
		return err
	}
	match := nettest.NewMatch(relay, nettest.Config{Profile: nettest.Bad})
	var players [2]*player
	for seat := range players {
		if players[seat], err = newPlayer(rollback); err != nil {
			return err
		}
		if _, err := match.Join(players[seat].client, nil); err != nil {
			return err
		}
	}
	for range 6 {
		if err := match.Run(10 * time.Second); err != nil { // a desync would show here
			return err
		}
		for _, p := range players {
			p.report(out)
		}
	}
	return nil
}
