package main

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/host"
)

func TestBotsJoinWithAHeaderAndReport(t *testing.T) {
	server, err := afterimage.NewServer(afterimage.NewSchema("lobby", 20), afterimage.ServerConfig{})
	if err != nil {
		t.Fatal(err)
	}
	h, err := host.Listen(server, host.Config{Addr: "127.0.0.1:0", Authenticate: func(r *http.Request) (any, error) {
		if r.Header.Get("Ticket") != "a, b" {
			return nil, errors.New("no ticket")
		}
		return nil, nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- h.Run(ctx, nil) }()
	defer func() {
		stop()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	}()

	out, _ := command(t, 0, "bots", h.URL(), "-n", "3", "--duration", "2s", "--header", "Ticket: a, b")
	contains(t, out, "3 joins, 0 refused", "join (ms)")
	out, errOut := command(t, exitFailure, "bots", h.URL(), "-n", "1", "--duration", "1s", "--json")
	contains(t, out+errOut, "no ticket", "no bot got into the game")

	for want, args := range map[string][]string{
		"URL": {}, "not a server's URL": {"127.0.0.1"}, "number of bots": {h.URL(), "-n", "0"},
		"colon": {h.URL(), "--header", "x"}, "ramp": {h.URL(), "--ramp", "1h"},
	} {
		_, errOut := command(t, exitUsage, append([]string{"bots"}, args...)...)
		contains(t, errOut, want)
	}
}
