package main

import (
	"testing"

	"github.com/afterimage/afterimage/lockstep"
)

// make portable builds this file with game.go alone, which spares it the network's packages.

const goldenTicks, goldenChecksum = 1200, uint64(0x8237c445a6592a5e)

// playAlone returns the bots' inputs for each tick, and the checksum after the last.
func playAlone() (script [goldenTicks + 1][2]Stick, checksum uint64) {
	game := newDuel()
	for tick := int64(1); tick <= goldenTicks; tick++ {
		script[tick] = [2]Stick{game.bot(0), game.bot(1)}
		inputs := []lockstep.Input[Stick]{{Value: script[tick][0]}, {Value: script[tick][1]}}
		game.Step(&lockstep.Step[Stick]{Tick: tick, Inputs: inputs})
	}
	return script, game.Checksum()
}

func TestGoldenChecksum(t *testing.T) {
	if _, got := playAlone(); got != goldenChecksum {
		t.Errorf("the checksum is %#x, want %#x", got, goldenChecksum)
	}
}
