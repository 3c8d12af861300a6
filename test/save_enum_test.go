package test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/registry"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/checkpoint"
)

// A kit has an enum in every place that one can be. The next version has reordered it, inserted axe, and widened some.
type (
	kit struct {
		Hand, Back uint8           `net:"enum=fist|sword|bow"`
		Belt       [2]int8         `net:"enum=fist|sword|bow"`
		Bag        []uint8         `net:"len=4,enum=fist|sword|bow"`
		Sack       []uint8         `net:"len=4,enum=fist|sword|bow"`
		Rack       map[uint8]int16 `net:"len=4,enum=fist|sword|bow"`
		Spare      kitSlot
		Slots      []kitSlot `net:"len=4"`
		Count      uint8
	}
	kitSlot struct {
		Holds [1]uint8 `net:"enum=fist|sword|bow"`
	}
	nextKit struct {
		Hand, Back uint8           `net:"enum=bow|axe|fist|sword"`
		Belt       [2]int8         `net:"enum=bow|axe|fist|sword"`
		Bag        []uint8         `net:"len=4, enum = bow | axe | fist | sword"`
		Sack       []uint16        `net:"len=4,enum=bow|axe|fist|sword"`
		Rack       map[uint8]int16 `net:"len=4,enum=bow|axe|fist|sword"`
		Spare      nextKitSlot
		Slots      []nextKitSlot `net:"len=4"`
		Count      uint8
	}
	nextKitSlot struct {
		Holds [1]uint8 `net:"enum=bow|axe|fist|sword"`
	}
)

var kits = setup{entity: afterimage.EntityConfig{Name: "Kit"}}

var (
	fullKit = kit{
		Hand: 2, Belt: [2]int8{0, 1}, Bag: []uint8{1, 0, 2}, Sack: []uint8{2, 0}, Rack: map[uint8]int16{0: 0, 1: 2},
		Slots: []kitSlot{{}, {[1]uint8{1}}}, Count: 1,
	}
	fullNextKit = nextKit{
		Hand: 0, Back: 2, Belt: [2]int8{2, 3}, Bag: []uint8{3, 2, 0}, Sack: []uint16{0, 2}, Rack: map[uint8]int16{0: 2, 1: 0},
		Spare: nextKitSlot{[1]uint8{2}}, Slots: []nextKitSlot{{[1]uint8{2}}, {[1]uint8{3}}}, Count: 1,
	}
)

func savedAlone[T any](t *testing.T, value T) []byte {
	g := newGame[T](t, kits)
	g.Spawn(value)
	return written(t, g.Save())
}

func loadedAlone[T any](t *testing.T, file []byte) T { return *loaded[T](t, kits, file).Single() }

func TestSavedEnumsGoByName(t *testing.T) {
	file := savedAlone(t, fullKit)
	equal(t, "in the same game", loadedAlone[kit](t, file), fullKit)
	equal(t, "in the next", loadedAlone[nextKit](t, file), fullNextKit)
	equal(t, "a zero value", loadedAlone[nextKit](t, savedAlone(t, kit{})),
		nextKit{Hand: 2, Back: 2, Belt: [2]int8{2, 2}, Spare: nextKitSlot{[1]uint8{2}}})
	equal(t, "as a plain number", loadedAlone[struct{ Hand int32 }](t, file).Hand, 2)
}

// Both files hold fullKit. The first is from before saves had the names.
func TestStoredSavesOpenWithAndWithoutTheNamesOfEnums(t *testing.T) {
	numbered, err := os.ReadFile("testdata/save-1-enum-numbers")
	check(t, err)
	equal(t, "without names", loadedAlone[kit](t, numbered), fullKit)
	equal(t, "by number", loadedAlone[struct {
		Hand uint8 `net:"enum=a|b|c"`
	}](t, numbered).Hand, 2)
	named, err := os.ReadFile("testdata/save-1-enum-names")
	check(t, err)
	equal(t, "with names", loadedAlone[nextKit](t, named), fullNextKit)
}

func TestASaveIsRefusedOnlyIfItHoldsAnEnumValueThatIsGone(t *testing.T) {
	type noSword struct {
		Hand uint8 `net:"enum=fist|bow"`
	}
	type noBow struct {
		Hand uint8 `net:"enum=fist|sword"`
	}
	sword, bow := savedAlone(t, kit{Hand: 1}), savedAlone(t, kit{Hand: 2})
	expectRefused(t, newGame[noSword](t, kits), bytes.NewReader(sword), "Kit", "Hand", `"sword"`)
	expectRefused(t, newGame[noBow](t, kits), bytes.NewReader(bow), "Kit", "Hand", `"bow"`)
	equal(t, "a bow", loadedAlone[noSword](t, bow).Hand, 1)
	equal(t, "a sword", loadedAlone[noBow](t, sword).Hand, 1)
}

func TestATransferInASaveKeepsItsEnumsByName(t *testing.T) {
	var sent afterimage.TransferType[kit]
	var received afterimage.TransferType[nextKit]
	name := afterimage.TransferConfig{Name: "Gift"}
	before := newGame[Dot](t, setup{declare: func(s *afterimage.Schema) { sent = afterimage.Transfers[kit](s, name) }})
	check(t, sent.Send(before.Server, 0, before.Spawn(Dot{}), fullKit))
	after := loaded[Dot](t, setup{declare: func(s *afterimage.Schema) { received = afterimage.Transfers[nextKit](s, name) }},
		written(t, before.Save()))
	after.tick()
	gifts := slices.Collect(received.Received(after.Server))
	equal(t, "gifts", len(gifts), 1)
	equal(t, "the gift", gifts[0].Value, fullNextKit)
}

func TestADescribedGameSavesItsEnumsByName(t *testing.T) {
	var described schema.Schema
	check(t, json.Unmarshal([]byte(`{"name": "test", "tickRate": 20, "channels": [""], "entities": [{"name": "Kit", "fields": [
		{"name": "Hand", "kind": "int", "unsigned": true, "max": "2", "names": ["sword", "bow", "sling, of \"David|s\""]},
		{"name": "Belt", "kind": "array", "len": 2, "elem": {"kind": "int", "max": "1", "names": ["axe", "bow"]}}
	]}]}`), &described))
	types, err := registry.FromDescription(&described, registry.ServerSettings{})
	check(t, err)
	core, err := server.New(types, server.Config{})
	check(t, err)
	core.Table(types.Types().Entities[0]).Single()
	got := loadedAlone[nextKit](t, written(t, checkpoint.Take(core)))
	equal(t, "the kit", got, nextKit{Hand: 3, Belt: [2]int8{1, 1}})
}
