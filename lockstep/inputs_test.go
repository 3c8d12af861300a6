package lockstep_test

import (
	"fmt"
	"hash/fnv"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage/fixed"
	"github.com/afterimage/afterimage/lockstep"
	"github.com/afterimage/afterimage/nettest"
)

type Order struct {
	Units  []uint16 `net:"len=60"`
	Target fixed.Vec2
	Haste  float64 `net:"min=0,max=1,bits=5"`
}

// An army's state is a hash of all its orders.
type army struct {
	ledger
	orders int
}

func (a *army) Step(step *lockstep.Step[Order]) {
	hash := fnv.New64a()
	for _, in := range step.Inputs {
		fmt.Fprint(hash, in.Value.Haste, in.Value.Target)
		for _, unit := range in.Value.Units {
			a.sum = mix(a.sum, uint64(unit))
		}
		if in.Status == lockstep.Playing && !step.Replay {
			a.orders++
		}
	}
	a.sum = mix(a.sum, hash.Sum64())
}

// Large inputs that change on every tick need several packets a tick, and a player must see its own rounded too.
func TestLargeVariableAndRoundedInputsAgree(t *testing.T) {
	orders := lockstep.NewSchema[Order]("army", 30)
	relay := must(lockstep.NewRelay(orders, lockstep.RelayConfig{Seats: 4}))
	m := nettest.NewMatch(relay, nettest.Config{Profile: nettest.Bad})
	var games [4]army
	for seat := range games {
		r, next := fixed.Rand{State: uint64(seat)}, int64(1)
		input := func(tick int64) Order {
			if tick != next {
				t.Errorf("asked for the input of tick %d, not %d", tick, next)
			}
			next++
			return Order{slices.Repeat([]uint16{uint16(tick)}, r.IntN(60)), fixed.Vec2{X: fixed.Num(r.Uint64())}, 0.123}
		}
		c := lockstep.ClientConfig[Order]{Input: input, MaxPrediction: seat}
		client := must(lockstep.NewClient(orders, &games[seat], c))
		must(m.Join(client, nil)).Down.Intercept(func(payload []byte) (time.Duration, bool) {
			if len(payload) > 1200 {
				t.Errorf("a packet has %d bytes", len(payload))
			}
			return 0, false
		})
	}
	if err := m.Run(10 * time.Second); err != nil || games[0].orders < 4*8*30 {
		t.Errorf("%d orders ran, with error %v", games[0].orders, err)
	}
}
