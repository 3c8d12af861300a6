// Command afterimage has the demo, the benchmarks, load bots, the soak, and the tools for recordings and typings.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

type commands struct {
	Demo    demoCommand    `cmd:"" help:"Serve a game to play in a browser, with bots and live figures."`
	Replay  replayCommand  `cmd:"" help:"Replicate a recorded trace, and report its bytes, error and delay."`
	Export  exportCommand  `cmd:"" help:"Turn a recorded match into a trace for replay."`
	Bench   benchCommand   `cmd:"" help:"Replicate a crowd to many clients, and report the server's cost too."`
	Bots    botsCommand    `cmd:"" help:"Load a server with bots, and report what players would experience."`
	Soak    soakCommand    `cmd:"" help:"Play random games over faulty networks, and check the nine guarantees."`
	Compare compareCommand `cmd:"" help:"Say whether a client with one schema can play on a server with another."`
	Gen     genCommand     `cmd:"" help:"Generate code from a running server."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	os.Exit(run(ctx, os.Args[1:], console{os.Stdout, os.Stderr}))
}

func run(ctx context.Context, args []string, c console) (status int) {
	helped := false
	parser := kong.Must(&commands{},
		kong.Name("afterimage"), kong.Description("Tools for games that replicate their world with Afterimage."),
		kong.Writers(c.out, c.err), kong.Exit(func(int) { helped = true }), kong.WithHyphenPrefixedParameters(true),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(c))
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if helped {
		return 0
	}
	if err != nil {
		fmt.Fprintf(c.err, "afterimage: %v\nSee afterimage --help.\n", err)
		return exitUsage
	}
	switch err := command.Run(); {
	case err != nil && ctx.Err() != nil:
		fmt.Fprintln(c.err, "afterimage: interrupted")
		return exitInterrupted
	case err != nil:
		fmt.Fprintln(c.err, "afterimage:", err)
		return exitFailure
	}
	return 0
}
