package checkpoint

import (
	"log/slog"
	"reflect"
	"testing"
	"unsafe"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/server/world"
)

func TestANewOwnerCannotTellThatThereWasAnother(t *testing.T) {
	type ref uint64
	type chest struct {
		Pos  geom.Vec3 `net:"position"`
		Gold int32     `net:"owner"`
	}
	binding, err := bind.Compile[chest](bind.Options{Ref: reflect.TypeFor[ref]()})
	if err != nil {
		t.Fatal(err)
	}
	firstRowSeen := func(formerOwner uint64) []int32 {
		w := world.New(world.Config{
			Cadence: clock.Cadence{TickRate: 20, SendRate: 20}, HistoryFrames: 30, Log: slog.New(slog.DiscardHandler),
		})
		value := new(chest)
		e := w.Spawn(w.AddKind(binding, world.Settings{}), unsafe.Pointer(value))
		(&Facts{Owner: formerOwner}).Apply(w, e)
		for frame := range int64(5) {
			value.Pos.X++
			if frame == 4 {
				(&Facts{Owner: 2}).Apply(w, e)
			}
			new(world.Capturer).Capture(w, e, frame+1)
			w.EndFrame(frame + 1)
		}
		state := e.For(schema.Owner)
		return state.Row(state.Newest())
	}
	if second, first := firstRowSeen(1), firstRowSeen(0); !reflect.DeepEqual(first, second) {
		t.Errorf("a first owner gets %v, and a second %v", first, second)
	}
}
