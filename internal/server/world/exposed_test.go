package world

import (
	"math"
	"testing"
	"unsafe"
)

func TestALargeEntityThatLeftWhileItWaitedIsCheckedOnItsReturn(t *testing.T) {
	type chunk struct {
		Tiles []byte `net:"len=60000"`
	}
	f := newFixture(t)
	chunks := addKind[chunk](t, f)
	f.BecomeRegion(1)
	admit := func(id uint64) *Entity {
		e := f.Admit(chunks, unsafe.Pointer(&chunk{make([]byte, 60000)}), id)
		e.Asleep = true
		return e
	}
	expose := func(ticks int) {
		f.Expose(chunks)
		chunks.Exposed(math.MaxUint64)
		for range ticks {
			f.FindExposedWrites(f.frame)
			f.run(1)
		}
	}
	var last *Entity
	for range 2 * largeCostPerTick / 60000 {
		last = admit(0)
	}
	f.run(2)
	expose(1)
	id := last.ID
	f.Withdraw(last)
	expose(5)
	last = admit(id)
	f.run(2)
	(*chunk)(last.Value).Tiles[0] = 1
	written := f.frame
	if expose(5); last.Public.Changed <= written {
		t.Error("the write was not captured")
	}
}
