package main

import (
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

func TestAPlayerTakesCoinsOnABadNetwork(t *testing.T) {
	server, err := newServer()
	if err != nil {
		t.Fatal(err)
	}
	network := nettest.New(game, server, nettest.Config{Profile: nettest.Bad})
	network.Step = tick
	player, err := network.Join(nil, afterimage.ClientConfig{})
	if err != nil {
		t.Fatal(err)
	}
	predict(player.Client)
	taken := uint16(0)
	player.OnFrame = func() {
		frame(player.Client)
		for _, runner := range runners.View(player.Client).Owned() {
			taken = runner.Coins
		}
	}
	if err := network.Run(time.Minute); err != nil || taken < 10 {
		t.Errorf("took %d coins: %v", taken, err)
	}
}
