package fixed_test

import (
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/fixed"
	"github.com/afterimage/afterimage/nettest"
)

type Unit struct {
	Pos    fixed.Vec2
	Any    fixed.Num
	Health fixed.Num `net:"min=0,max=6553600"`
	Luck   fixed.Rand
}

func TestNumbersReplicateExactlyAndCompactly(t *testing.T) {
	const count, rate, seconds = 50, 30, 10
	game := afterimage.NewSchema("fixed", rate)
	units := afterimage.Entities[Unit](game)
	server, err := afterimage.NewServer(game, afterimage.ServerConfig{})
	if err != nil {
		t.Fatal(err)
	}
	network := nettest.New(game, server, nettest.Config{Profile: nettest.Average})
	player, err := network.Join(nil, afterimage.ClientConfig{})
	if err != nil {
		t.Fatal(err)
	}
	r, table := &fixed.Rand{State: 4}, units.Table(server)
	for range count {
		table.Spawn(Unit{Any: anyNum(r), Health: r.Range(0, 100*fixed.One), Luck: fixed.Rand{State: r.Uint64()}})
	}
	// Each unit walks a circle around the origin, so both coordinates keep changing sign.
	network.Step = func(step *afterimage.Step) {
		for _, u := range table.All() {
			u.Pos = fixed.Vec2{X: 10 * fixed.One}.Rotate(u.Health + fixed.Ratio(step.Tick, 2*rate))
		}
	}
	if err := network.Run(seconds * time.Second); err != nil {
		t.Fatal(err)
	}
	bits := float64(8*player.Down.BytesSent()) / (count * rate * seconds)
	t.Logf("%.1f bits per moving Vec2 per tick", bits)
	if bits > 64 {
		t.Errorf("a moving Vec2 of 128 bits took %.1f a tick", bits)
	}

	network.Step = nil
	if err := network.Settle(); err != nil {
		t.Fatal(err)
	}
	seen := 0
	for e, got := range units.View(player.Client).All() {
		seen++
		if want, ok := table.Get(player.ServerEntity(e)); !ok || *got != *want {
			t.Errorf("the client has %+v, the server %+v", got, want)
		}
	}
	if seen != count {
		t.Errorf("the client sees %d of %d units", seen, count)
	}
}
