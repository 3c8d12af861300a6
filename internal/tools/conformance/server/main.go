// Command server runs the conformance game for the tests of the TypeScript and C# clients, until its input ends.
//
// With -listen or -rooms it is a real host on loopback, and prints its URL. With -lease it is one server of the small
// world in world.go. Otherwise it serves its clients in virtual time: it prints the welcome, and then runs one tick for
// each line that it reads. With -scene it does that for the game in feel.go or yard.go. With -geom it only prints calls
// of that package, and with -schema a game's schema. With -crowd it also times a Go client, as crowd.go says.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/tools/conformance"
)

func main() {
	var config afterimage.ServerConfig
	listen, seed := flag.Bool("listen", false, "open real sockets"), flag.Uint64("seed", 1, "of the game's random draws")
	flag.Func("config", "an afterimage.ServerConfig, as JSON", func(text string) error {
		return json.Unmarshal([]byte(text), &config)
	})
	lease := flag.Duration("lease", 0, "serve a share of a world, under this lease")
	nats := flag.String("nats", "", "the URL of the world's NATS; the default embeds one")
	build := flag.Int("build", 0, "with -lease, serve this build of the game in relay.go")
	rooms := flag.Bool("rooms", false, "open real sockets, and a game for each room")
	scene := flag.String("scene", "", "play this scene of feel.go, or the yard, with two clients")
	calls := flag.Bool("geom", false, "print calls of package geom")
	described := flag.String("schema", "", "print the schema of this game")
	size := flag.Int("crowd", 0, "play a crowd of this size")
	flag.Parse()
	game, err := conformance.New(*seed, config)
	switch {
	case err != nil:
	case *build > 0:
		err = serveRelay(*build, *nats, *lease)
	case *lease > 0:
		err = serveWorld(*nats, *lease)
	case *rooms:
		err = serveRooms(*seed, config)
	case *listen:
		err = serve(game)
	case *described != "":
		err = printSchema(*described)
	case *size > 0:
		err = playCrowd(*size)
	case *calls:
		err = printGeom()
	case *scene == "yard":
		err = playYard(config)
	case *scene != "":
		err = playScene(*scene, config)
	default:
		err = simulate(game.Server, 1, game.Step, func() any { return game.Truth() })
	}
	if err != nil && !errors.Is(err, io.EOF) {
		log.Fatal(err)
	}
}

func printSchema(name string) error {
	relay1, _, _ := declareRelay(1)
	relay2, _, _ := declareRelay(2)
	s := map[string]*afterimage.Schema{
		"Specimen": conformance.Schema, "Feel": feel, "Yard": yardSchema, "Halves": halves, "Crowd": crowdSchema,
		"Relay1": relay1, "Relay2": relay2,
	}[name]
	if s == nil {
		return fmt.Errorf("there is no game called %s", name)
	}
	return json.NewEncoder(os.Stdout).Encode(s)
}

func serve(game *conformance.Game) error {
	h, err := host.Listen(game.Server, host.Config{Addr: "127.0.0.1:0", Authenticate: func(r *http.Request) (any, error) {
		if r.Header.Get("Authorization") == "stale" {
			return nil, errors.New("please sign in again")
		}
		return "player", nil
	}})
	if err != nil {
		return err
	}
	fmt.Printf("%q\n", h.URL())
	return h.Run(untilInputEnds(), game.Step)
}

func serveRooms(seed uint64, config afterimage.ServerConfig) error {
	rooms, err := host.ListenRooms(func(string) (host.Room, error) {
		game, err := conformance.New(seed, config)
		if err != nil {
			return host.Room{}, err
		}
		return host.Room{Server: game.Server, Step: game.Step}, nil
	}, host.Config{Addr: "127.0.0.1:0"})
	if err != nil {
		return err
	}
	fmt.Printf("%q\n", rooms.URL())
	return rooms.Run(untilInputEnds())
}

func untilInputEnds() context.Context {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		_, _ = io.Copy(io.Discard, os.Stdin) // however it ends, the test has gone
	}()
	return ctx
}

type datagram struct {
	Client int
	Millis float64
	Data   []byte
}

// A stdioConn is a Conn whose datagrams go by the standard streams.
type stdioConn struct {
	link.NoConn
	in  []datagram
	out [][]byte
}

func instant(millis float64) time.Time {
	return time.Unix(1e9, 0).Add(time.Duration(millis * float64(time.Millisecond)))
}

func (c *stdioConn) Send(payload []byte) { c.out = append(c.out, slices.Clone(payload)) }

func (c *stdioConn) Receive() ([]byte, time.Time, error) {
	if len(c.in) == 0 {
		return nil, time.Time{}, nil
	}
	next := c.in[0]
	c.in = c.in[1:]
	return next.Data, instant(next.Millis), nil
}

func simulate(server *afterimage.Server, clients int, step func(*afterimage.Step), truth func() any) error {
	welcome, err := server.Greet(fmt.Appendf(nil, `{"protocol":%d}`, wire.Version))
	if err != nil {
		return err
	}
	conns, in, out := make([]stdioConn, clients), json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for i := range conns {
		server.Accept(&conns[i], nil)
	}
	for err = out.Encode(json.RawMessage(welcome)); err == nil; {
		var tick struct {
			Millis    float64
			Datagrams []datagram
			Truth     bool
		}
		if err := in.Decode(&tick); err != nil {
			return err
		}
		for _, d := range tick.Datagrams {
			conns[d.Client].in = append(conns[d.Client].in, d)
		}
		server.Tick(instant(tick.Millis), step)
		sent := make([][][]byte, clients)
		for i := range conns {
			sent[i], conns[i].out = conns[i].out, nil
		}
		reply := map[string]any{"datagrams": sent}
		if tick.Truth {
			reply["truth"] = truth()
		}
		err = out.Encode(reply)
	}
	return err
}
