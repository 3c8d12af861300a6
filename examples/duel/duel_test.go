package main

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage/lockstep"
	"github.com/afterimage/afterimage/nettest"
)

func TestBothBotsScoreAndRollBackWithNoDesync(t *testing.T) {
	var out strings.Builder
	if err := simulate(&out); err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`score [1-9]\d*:[1-9]\d*, input delay \d+, [1-9]\d* rollbacks\n$`).MatchString(out.String()) {
		t.Errorf("the duel went:\n%s", &out)
	}
}

// A recorder notes the game's checksum after one tick.
type recorder struct {
	*Duel
	tick     int64
	checksum uint64
}

func (r *recorder) Step(step *lockstep.Step[Stick]) {
	r.Duel.Step(step)
	if step.Tick == r.tick {
		r.checksum = r.Checksum()
	}
}

// The inputs depend only on the tick, so the result does not depend on the network's timing.
func TestGoldenChecksumWithRollback(t *testing.T) {
	const ticks, want = goldenTicks, goldenChecksum
	script, _ := playAlone()
	relay, err := lockstep.NewRelay(schema, lockstep.RelayConfig{})
	if err != nil {
		t.Fatal(err)
	}
	match := nettest.NewMatch(relay, nettest.Config{Profile: nettest.Average})
	games := [2]*recorder{{Duel: newDuel(), tick: ticks}, {Duel: newDuel(), tick: ticks}}
	for seat, game := range games {
		input := func(tick int64) Stick { return script[min(tick, ticks)][seat] }
		config := lockstep.ClientConfig[Stick]{Input: input, MaxPrediction: 8, SelfTest: 2}
		client, err := lockstep.NewClient(schema, game, config)
		if err == nil {
			_, err = match.Join(client, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := match.Run((ticks/tickRate + 2) * time.Second); err != nil {
		t.Fatal(err)
	}
	for seat, game := range games {
		if game.checksum != want {
			t.Errorf("in seat %d, the checksum is %#x, want %#x", seat, game.checksum, want)
		}
	}
}
