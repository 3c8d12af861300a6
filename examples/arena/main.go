// Command arena hosts a team shooter over UDP, or joins one, and fills it with bots. It prints the chat and the
// scores. The rules are in package game.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/examples/arena/game"
	"github.com/afterimage/afterimage/host"
)

func main() {
	addr := flag.String("addr", "localhost:7777", "where to host")
	join := flag.String("join", "", "the URL of an arena to join, in place of hosting")
	bots := flag.Int("bots", 8, "how many bots to add")
	length := flag.Duration("for", 30*time.Second, "how long to play")
	flag.Parse()

	interrupted, stopWatching := signal.NotifyContext(context.Background(), os.Interrupt)
	ctx, stop := context.WithTimeout(interrupted, *length)
	var err error
	if *join != "" {
		err = play(ctx, *join, *bots, os.Stdout)
	} else {
		err = hostAndPlay(ctx, *addr, *bots, os.Stdout)
	}
	stop()
	stopWatching()
	if err != nil {
		log.Fatal(err)
	}
}

func hostAndPlay(ctx context.Context, addr string, bots int, out io.Writer) error {
	match, err := game.NewMatch(afterimage.ServerConfig{})
	if err != nil {
		return err
	}
	h, err := host.Listen(match.Server, host.Config{Addr: addr})
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "hosting at", h.URL())
	// The server outlasts the bots, so that they leave before it closes.
	serving, stop := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- h.Run(serving, match.Step) }()
	err = play(ctx, h.URL(), bots, out)
	stop()
	return errors.Join(err, <-served)
}

// play runs bots until the context ends, and reports what the first of them sees.
func play(ctx context.Context, url string, count int, out io.Writer) error {
	var bots []*game.Bot
	for seed := range uint64(max(count, 0)) {
		client, err := connect.Dialer{Config: game.ClientConfig}.Dial(ctx, url, game.Schema)
		if err != nil {
			return err
		}
		defer client.Close()
		bots = append(bots, game.NewBot(game.NewPlayer(client), seed))
	}
	if len(bots) == 0 {
		<-ctx.Done()
		return nil
	}
	for frames := time.Tick(time.Second / 60); ctx.Err() == nil; <-frames {
		for _, bot := range bots {
			now := time.Now()
			if err := errors.Join(bot.Think(), bot.Client.Update(now), bot.Watch(now)); err != nil {
				return err
			}
		}
		for line := range game.Chat.Heard(bots[0].Client) {
			fmt.Fprintf(out, "<%s> %q\n", line.Name, line.Text)
		}
	}
	for _, score := range game.Scores.View(bots[0].Client).All() {
		fmt.Fprintf(out, "%s: kills %d, deaths %d\n", score.Name, score.Kills, score.Deaths)
	}
	return nil
}
