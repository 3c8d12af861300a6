package bench

import (
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/tools/crowd"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

// BenchmarkClientFrame times Client.Update, decoding included, at 60 frames a second with over 5,000 moving entities.
func BenchmarkClientFrame(b *testing.B) {
	const walkers, framesPerTick, warmupTicks = 7000, frameRate / crowd.DefaultRate, 200 // a quarter are at rest
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	schema := afterimage.NewSchema("client", crowd.DefaultRate)
	kind := afterimage.Entities[walker](schema)
	server, err := afterimage.NewServer(schema, afterimage.ServerConfig{Workers: 1})
	check(err)
	client, err := afterimage.NewClient(schema, afterimage.ClientConfig{})
	check(err)
	welcome, err := server.Greet(client.Hello())
	check(err)
	now, network := time.Unix(0, 0), netsim.Profile{RoundTrip: 100 * time.Millisecond}
	serverEnd, clientEnd := netsim.Connect(&now, netsim.NewLink(network, 1), netsim.NewLink(network, 2))
	server.Accept(serverEnd, nil)
	check(client.Start(clientEnd, welcome))

	next, states, table := walk(crowd.New(walkers, 1)), make([]walker, walkers), kind.Table(server)
	for range walkers {
		table.Spawn(walker{})
	}
	step := func(*afterimage.Step) {
		next(states)
		rest := states
		for _, w := range table.All() {
			*w, rest = rest[0], rest[1:]
		}
	}
	frames, moved := 0, 0
	frame := func() {
		now = timeOf(time.Unix(0, 0), int64(frames), frameRate)
		if frames%framesPerTick == 0 {
			b.StopTimer()
			server.Tick(now, step)
			b.StartTimer()
		}
		frames++
		check(client.Update(now))
	}
	for range warmupTicks * framesPerTick {
		frame()
	}
	b.ReportAllocs()
	for b.Loop() {
		frame()
		for range kind.View(client).Moved() {
			moved++
		}
	}
	b.ReportMetric(float64(moved)/float64(b.N), "moved/op")
}
