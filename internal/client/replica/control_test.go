package replica

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
)

func TestOrderRanksSlotsAsAListWould(t *testing.T) {
	for seed := range uint64(50) {
		var order Order
		var list []int
		random := rand.New(rand.NewPCG(seed, 0))
		for range 60 {
			slot, before := random.IntN(12), random.IntN(14)-1
			order.place(slot, before)
			list = slices.DeleteFunc(list, func(s int) bool { return s == slot })
			if i := slices.Index(list, before); i >= 0 {
				list = slices.Insert(list, i, slot)
			} else {
				list = append(list, slot)
			}
			for slot := range 20 {
				want := int32(slices.Index(list, slot)) & math.MaxInt32
				if got := order.Rank(slot); got != want {
					t.Fatalf("seed %d: slot %d has rank %d in %v", seed, slot, got, list)
				}
			}
		}
	}
}

func TestDamagedControlMessagesAreRefused(t *testing.T) {
	f := newFixture(t, schema.PredictedByNone)
	for name, m := range map[string]wire.Message{
		"half a pair":            {Type: wire.OrderChanged, Body: wire.AppendNumbers(nil, 3)},
		"no such slot":           {Type: wire.OrderChanged, Body: wire.AppendNumbers(nil, wire.LiveSlots, 0)},
		"a change before time":   {Type: wire.Receipt, Frame: 5, Refs: []wire.NetID{{Born: 1}}, Body: wire.AppendNumbers(nil, 6)},
		"a receipt with no body": {Type: wire.Receipt, Frame: 5, Refs: []wire.NetID{{Born: 1}}},
	} {
		if err := f.replica.readControl(append(m.AppendHead(nil), m.Body...)); !errors.Is(err, wire.ErrDamaged) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}
