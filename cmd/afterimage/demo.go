package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/afterimage/afterimage/internal/tools/demo"
)

const demoColumns = "  time  people  in view  kB/s per bot  20-byte scheme"

type demoCommand struct {
	Duration time.Duration `help:"Stop after this long, such as 5s. By default it runs until Ctrl-C."`
	Walkers  int           `default:"2000" help:"Size of the crowd."`
	Port     uint16        `help:"Port of the page, on loopback. By default any that is free."`
	Servers  int           `default:"1" help:"Share one seamless world among this many processes, up to 8."`
	NATS     string        `placeholder:"URL" help:"NATS with JetStream, for --servers. By default it is embedded."`
	Member   bool          `hidden:"" help:"Be one of the processes of --servers."`
}

func (d *demoCommand) Validate() error {
	switch {
	case d.Duration < 0:
		return fmt.Errorf("--duration cannot be negative, as %v is", d.Duration)
	case d.Walkers < 1 || d.Walkers > demo.MaxWalkers:
		return fmt.Errorf("--walkers must be from 1 to %d, not %d", demo.MaxWalkers, d.Walkers)
	case d.Servers < 1 || d.Servers > demo.MaxServers:
		return fmt.Errorf("--servers must be from 1 to %d, not %d", demo.MaxServers, d.Servers)
	case d.NATS != "" && d.Servers == 1:
		return errors.New("a lone server needs no --nats; add --servers 3")
	}
	return nil
}

func (d *demoCommand) Run(ctx context.Context, c console) error {
	config := demo.Config{Walkers: d.Walkers, Port: int(d.Port), Duration: d.Duration}
	switch {
	case d.Member:
		return demo.RunMember(ctx, os.Stdin, c.out, c.err)
	case d.Servers > 1:
		return d.runWorld(ctx, c, config)
	}
	config.Ready = func(url string) {
		d.invite(c, url)
		fmt.Fprintln(c.out, demoColumns+"  server tick  missed ticks")
	}
	config.Report = func(f demo.Figures) {
		fmt.Fprintf(c.out, "%s %9.2f ms %13d\n", demoRow(f), f.TickMillis, f.MissedTicks)
	}
	return demo.Run(ctx, config)
}

func (d *demoCommand) runWorld(ctx context.Context, c console, config demo.Config) error {
	config.Ready = func(url string) {
		d.invite(c, url)
		fmt.Fprintln(c.out, "Kill a server, and the others take over its part of the world.")
	}
	config.Report = func(f demo.Figures) {
		fmt.Fprintf(c.out, "%s %10d  %5d\n", demoRow(f), f.Crossings, f.Walkers)
	}
	return demo.RunWorld(ctx, demo.WorldConfig{
		Config: config, Servers: d.Servers, NATS: d.NATS, MemberArgs: []string{"demo", "--member"}, Log: c.err,
		Started: func(server, processID int) {
			if fmt.Fprintf(c.out, "  Server %d is process %d\n", server, processID); server == d.Servers {
				fmt.Fprintln(c.out, "\n"+demoColumns+"  crossings  walkers on each server")
			}
		},
		Ended: func(server int, how string) { fmt.Fprintf(c.out, "Server %d has ended (%s).\n", server, how) },
	})
}

func (d *demoCommand) invite(c console, url string) {
	fmt.Fprintf(c.out, "Play at %s\n\n", url)
	fmt.Fprintf(c.out, "%d walkers, and %d bots over encrypted UDP. Ctrl-C stops.\n\n", d.Walkers, demo.Bots)
}

func demoRow(f demo.Figures) string {
	return fmt.Sprintf("%4d s %7d %8d %13.2f %15.2f",
		f.Seconds, f.People, f.InView, float64(f.Ours)/1000, float64(f.Plain)/1000)
}
