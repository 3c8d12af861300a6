// Command crates has bots push some of 500 crates, with a physics engine on the server and in each bot's prediction.
// It runs them all in one process, over real UDP, and prints what each bot saw.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"strings"
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
)

func main() {
	bots := flag.Uint("bots", 3, "how many bots play")
	duration := flag.Duration("for", 10*time.Second, "how long they play")
	flag.Parse()
	report, err := run(*bots, *duration)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(report)
}

func run(bots uint, duration time.Duration) (report string, err error) {
	g := newGame(afterimage.PredictedByAll)
	server, tick, err := g.newServer()
	if err != nil {
		return "", err
	}
	listener, err := host.Listen(server, host.Config{Addr: "localhost:0"})
	if err != nil {
		return "", err
	}
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- listener.Run(ctx, tick) }()

	lines, errs := make([]string, bots), make([]error, bots)
	var playing sync.WaitGroup
	for i := range uint64(bots) {
		playing.Go(func() { lines[i], errs[i] = g.play(ctx, listener.URL(), i, duration) })
	}
	playing.Wait()
	stop()
	return strings.Join(lines, ""), errors.Join(append(errs, <-served)...)
}

// play runs one bot, and returns its line of the report.
func (g game) play(ctx context.Context, url string, bot uint64, duration time.Duration) (string, error) {
	client, err := connect.Dial(ctx, url, g.schema)
	if err != nil {
		return "", err
	}
	defer client.Close()
	g.predict(client)
	steer, most := g.newBot(client, bot), 0
	frames := time.Tick(time.Second / 60)
	for start := time.Now(); time.Since(start) < duration; steer() {
		if err := client.Update(<-frames); err != nil {
			return "", err
		}
		most = max(most, g.countNear(client))
	}
	stats := client.Stats()
	return fmt.Sprintf("bot %d predicted up to %d of %d crates, received %.1f kB/s, and had %d corrections of %.2f m in all\n",
		bot, most, g.crates.View(client).Len(), float64(stats.BytesReceived)/1000/duration.Seconds(),
		stats.Corrections, stats.CorrectedDistance), nil
}
