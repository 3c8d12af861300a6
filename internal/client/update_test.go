package client_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/unwrap"
	"github.com/afterimage/afterimage/nettest"
)

type remark struct{ Tick int64 }

// playUntilKicked plays a seeded game in which runners come and go, and one is predicted and pushed. It returns a line
// for each frame and for each packet that the client sends, and a count of the packets that it decoded ahead.
func playUntilKicked(t *testing.T, profile nettest.Profile, decodeAhead bool) (lines []string, ahead int) {
	game := afterimage.NewSchema("run", 60)
	runners := afterimage.Entities[runner](game, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	pads, remarks := afterimage.Inputs[struct{ Go bool }](game), afterimage.Messages[remark](game)
	server, _ := afterimage.NewServer(game, afterimage.ServerConfig{Workers: 1})
	network, random := nettest.New(game, server, nettest.Config{Profile: profile, Seed: 1}), rand.New(rand.NewPCG(1, 2))
	player, err := network.Join(nil, afterimage.ClientConfig{})
	if err != nil {
		t.Fatal(err)
	}
	client, table, view := player.Client, runners.Table(server), runners.View(player.Client)
	afterimage.Predict(view, pads.Outbox(client), func(_ *afterimage.Step, _ afterimage.Entity, v *runner, _ struct{ Go bool }) { v.Pos.X++ })

	picture := func() string {
		var text strings.Builder
		for _, list := range []func(func(afterimage.Entity, *runner) bool){view.All(), view.Spawned(), view.Moved()} {
			for e, v := range list {
				fmt.Fprint(&text, e, *v)
			}
			text.WriteString("; ")
		}
		for m := range remarks.Heard(client) {
			fmt.Fprint(&text, m)
		}
		return text.String()
	}
	player.SetFrameRate(23)
	player.OnFrame = func() { lines = append(lines, fmt.Sprint(picture(), client.RenderTime(), client.Stats())) }
	player.Up.Intercept(func(payload []byte) (time.Duration, bool) {
		lines = append(lines, fmt.Sprint("sent ", len(payload), " at ", network.Now()))
		return 0, false
	})
	network.Step = func(step *afterimage.Step) {
		for p := range server.Joined() {
			table.SpawnFor(p, runner{})
		}
		table.Spawn(runner{})
		for e, v := range table.All() {
			v.Pos.X++
			v.Pos.Y += float32(random.IntN(50) / 49)
			if server.Owner(e) == nil && random.IntN(30) == 0 {
				server.Destroy(e)
			}
		}
		_ = remarks.Send(server.Everyone(), remark{step.Tick}) // one that is refused would be so in both games
	}
	for tick := 0; player.Err() == nil && tick < 1000; tick++ {
		if tick == 300 {
			player.Peer().Kick("bye")
		}
		_ = network.Tick() // the kick is checked below
		before := picture()
		for decodeAhead && unwrap.Client(client).DecodeAhead() {
			ahead++
		}
		if after := picture(); after != before {
			t.Fatalf("between frames, the picture went from\n%s to\n%s", before, after)
		}
	}
	if err := player.Err(); err == nil || !strings.Contains(err.Error(), "bye") {
		t.Fatalf("the game ended with %v", err)
	}
	return lines, ahead
}

func TestDecodingAheadChangesNoFrameAndNoAcknowledgement(t *testing.T) {
	for name, profile := range map[string]nettest.Profile{"clean": nettest.Clean, "bad": nettest.Bad} {
		t.Run(name, func(t *testing.T) {
			want, _ := playUntilKicked(t, profile, false)
			got, ahead := playUntilKicked(t, profile, true)
			for i := range min(len(got), len(want)) {
				if got[i] != want[i] {
					t.Fatalf("line %d is\n%s, want\n%s", i, got[i], want[i])
				}
			}
			if len(got) != len(want) || ahead < 100 {
				t.Errorf("%d lines, want %d, with %d packets decoded ahead", len(got), len(want), ahead)
			}
		})
	}
}

func TestAClientWithNoInputsSendsOnlyInFramesThatHadAPacket(t *testing.T) {
	game := afterimage.NewSchema("run", 10)
	runners := afterimage.Entities[runner](game)
	server, _ := afterimage.NewServer(game, afterimage.ServerConfig{Workers: 1})
	runners.Table(server).Spawn(runner{})
	network := nettest.New(game, server, nettest.Config{Profile: nettest.Clean})
	network.Step = func(*afterimage.Step) {
		for _, v := range runners.Table(server).All() {
			v.Pos.X++
		}
	}
	player, err := network.Join(nil, afterimage.ClientConfig{})
	if err != nil {
		t.Fatal(err)
	}
	var up, down int
	for link, count := range map[*nettest.Link]*int{player.Up: &up, player.Down: &down} {
		link.Intercept(func([]byte) (time.Duration, bool) {
			*count++
			return 0, false
		})
	}
	if err := network.Run(5 * time.Second); err != nil || up == 0 || up > down {
		t.Errorf("it answered %d packets with %d, and the game ended with %v", down, up, err)
	}
}
