package main

import (
	"context"
	"os"

	"github.com/afterimage/afterimage/internal/tools/demo"
)

type demoCommand struct {
	demo.Config
	Member bool `hidden:"" help:"Be one of the processes of --servers."`
}

func (d *demoCommand) Run(ctx context.Context, c console) error {
	if d.Member {
		return demo.RunMember(ctx, os.Stdin, c.out, c.err)
	}
	return demo.Run(ctx, d.Config, c.out)
}
