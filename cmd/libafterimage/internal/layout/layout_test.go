package layout

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cmd/libafterimage/internal/describe"
)

// A heap keeps what it gives out, since spans hide it from the collector.
type heap struct{ blocks [][]uint64 }

func (h *heap) Alloc(size uintptr) unsafe.Pointer {
	h.blocks = append(h.blocks, make([]uint64, size/8+1))
	return unsafe.Pointer(&h.blocks[len(h.blocks)-1][0])
}

type (
	part struct {
		On    bool
		Names []string `net:"len=3|4"`
	}
	everything struct {
		Small  int8
		Wide   uint64
		Scalar float64
		When   time.Time
		Never  time.Time
		Data   []byte
		Parts  [2]part
		Scores map[string]int16 `net:"len=4"`
		Target afterimage.Entity
	}
)

func layOut(t *testing.T, game describe.Game, err error) *Field {
	if err != nil {
		t.Fatal(err)
	}
	return Of(game.Registry.Types().Entities[0].Binding, game.IntBytes)
}

func layOutEverything(t *testing.T) *Field {
	inGo := afterimage.NewSchema("game", 30)
	afterimage.Entities[everything](inGo)
	exported, _ := json.Marshal(inGo)
	game, err := describe.Import(string(exported))
	return layOut(t, game, err)
}

func TestEveryKindComesBackAsItWent(t *testing.T) {
	f, memory := layOutEverything(t), new(heap)
	sent := &everything{
		Small: -7, Wide: 1<<64 - 1, Scalar: 0.1, When: time.Unix(5, 6).UTC(), Data: []byte{0, 1}, Target: 9,
		Parts:  [2]part{{true, []string{"a", "é"}}, {false, []string{}}},
		Scores: map[string]int16{"b": -2, "a": 1},
	}
	record, got := memory.Alloc(f.Size), new(everything) // the built struct has the same layout
	f.Store(record, unsafe.Pointer(sent), memory)
	if err := f.Check(record); err != nil {
		t.Fatal(err)
	}
	f.Load(unsafe.Pointer(got), record)
	for _, block := range memory.blocks {
		clear(block)
	}
	if !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, want %+v", got, sent)
	}
}

func TestCheckNamesASpanThatIsTooLong(t *testing.T) {
	f, memory := layOutEverything(t), new(heap)
	record := memory.Alloc(f.Size)
	f.Store(record, unsafe.Pointer(&everything{Parts: [2]part{1: {Names: []string{"", "fives"}}}}), memory)
	if err := f.Check(record); !errors.Is(err, ErrTooLong) || !strings.HasPrefix(err.Error(), "everything: Parts: Names:") {
		t.Errorf("got %v", err)
	}
}

func TestAnIntegerKeepsItsDeclaredSizeAndNeverWraps(t *testing.T) {
	game, err := describe.Read(`{"tickRate": 30, "entities": [{"name": "a", "fields": [{"name": "on", "type": "bool"},
		{"name": "signed", "type": "int64", "net": "min=-5,max=5"}, {"name": "unsigned", "type": "uint32", "net": "max=9"}]}]}`)
	f := layOut(t, game, err)
	type inC struct {
		on       byte
		signed   int64
		unsigned uint32
	}
	if f.Size != unsafe.Sizeof(inC{}) {
		t.Fatalf("a record takes %d bytes", f.Size)
	}
	for given, want := range map[inC]inC{{0, -3, 7}: {0, -3, 7}, {2, -1000, 256}: {1, -128, 255}, {1, 1 << 40, 0}: {1, 127, 0}} {
		value, got := reflect.New(f.goType).UnsafePointer(), inC{}
		f.Load(value, unsafe.Pointer(&given))
		if f.Store(unsafe.Pointer(&got), value, nil); got != want {
			t.Errorf("%v came back as %v, want %v", given, got, want)
		}
	}
}
