package fuzz_test

import (
	"encoding/binary"
	"errors"
	"testing"
	"time"

	"github.com/afterimage/afterimage/lockstep"
)

type Pad struct{ Buttons uint16 }

// A sum is a game whose state depends on every input.
type sum struct{ total uint64 }

func (s *sum) Step(step *lockstep.Step[Pad]) {
	for _, in := range step.Inputs {
		s.total = 31*s.total + uint64(in.Value.Buttons)
	}
}

func (s *sum) Save(dst []byte) []byte { return binary.LittleEndian.AppendUint64(dst, s.total) }
func (s *sum) Checksum() uint64       { return s.total }

func (s *sum) Load(state []byte) error {
	if len(state) != 8 {
		return errors.New("the state has the wrong size")
	}
	s.total = binary.LittleEndian.Uint64(state)
	return nil
}

// FuzzLockstep damages the packets between a relay and one player, both ways. That player first joins late, and so
// loads a snapshot, and may then be asked for one. The connection of the player who was there first must last.
func FuzzLockstep(f *testing.F) {
	pads := lockstep.NewSchema[Pad]("fuzz", tickRate)
	addScripts(f)
	f.Fuzz(func(t *testing.T, down, up []byte) {
		relay, now := must(lockstep.NewRelay(pads, lockstep.RelayConfig{Seats: 3, StartWith: 1})), time.Unix(0, 0)
		var clients []*lockstep.Client
		join := func(down, up []byte) {
			c := must(lockstep.NewClient(pads, new(sum), lockstep.ClientConfig[Pad]{
				MaxPrediction: 4, Input: func(tick int64) Pad { return Pad{uint16(tick / 3)} },
			}))
			relayEnd, clientEnd := connect(&now, down, up)
			if err := c.Start(clientEnd, must(relay.Greet(c.Hello()))); err != nil {
				t.Fatal(err)
			}
			relay.Accept(relayEnd, nil)
			clients = append(clients, c)
		}
		for tick := range 4 * tickRate {
			switch tick {
			case 0, 2 * tickRate:
				join(nil, nil)
			case tickRate / 2:
				join(down, up)
			}
			now = now.Add(time.Second / tickRate)
			relay.Tick(now, nil)
			for i, c := range clients {
				if err := c.Update(now); err != nil && i == 0 {
					t.Fatalf("the honest player failed: %v", err)
				}
			}
		}
		if len(down)+len(up) == 0 && (!clients[1].Live() || !clients[2].Live()) {
			t.Fatal("in a clean match, a late player did not catch up")
		}
	})
}
