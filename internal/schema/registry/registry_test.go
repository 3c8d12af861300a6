package registry_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

func fromJSON(t *testing.T, text string) (*registry.Registry, error) {
	t.Helper()
	var described schema.Schema
	if err := json.Unmarshal([]byte(text), &described); err != nil {
		t.Fatal(err)
	}
	return registry.FromDescription(&described, registry.ServerSettings{})
}

func withFields(fields string) string {
	return `{"name": "game", "tickRate": 20, "entities": [{"name": "Unit", "fields": [` + fields + `]}]}`
}

type ref uint64

type everything struct {
	Parent ref       `net:"parent"`
	Pos    geom.Vec3 `net:"position,step=0.01"`
	Rot    geom.Quat `net:"bits=10,orientation"`
	Yaw    float64   `net:"angle,bits=9"`
	On     bool
	Small  int8
	Ranged int `net:"min=-300,max=70000"`
	Word   uint32
	Huge   uint64
	Mood   uint8  `net:"enum=calm|wild"`
	Gun    string `net:"table=guns"`
	When   time.Time
	Data   []byte
	Grid   [40]uint16 `net:"max=9"`
	Bag    map[string]struct {
		Count  int16
		Holder ref
	} `net:"len=4"`
	local int
}

func TestABuiltTypeHoldsWhatItsGoTypeDoes(t *testing.T) {
	typed := registry.New("game", 20, reflect.TypeFor[ref]())
	declared := typed.AddEntity(bind.ValueTypeFor[everything](), schema.Type{}, registry.Settings{})
	typed.AddTable("guns", []string{"bow", "rifle"})
	types, err := typed.Compile()
	if err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(types.Described)
	described, err := fromJSON(t, string(text))
	if err != nil {
		t.Fatal(err)
	}
	if difference := schema.Difference(&types.Described, &described.Types().Described); difference != "" {
		t.Fatal(difference)
	}

	value := everything{
		Parent: 3, Pos: geom.Vec3{X: 1.5, Y: -2, Z: 900}, Rot: geom.Quat{Y: 1}, Yaw: -1, On: true, Small: -128, Ranged: 70000,
		Word: 1<<32 - 1, Huge: 1<<64 - 1, Mood: 1, Gun: "rifle", When: time.Unix(5, 6), Data: []byte{1, 2}, Grid: [40]uint16{39: 9},
		Bag: map[string]struct {
			Count  int16
			Holder ref
		}{"rope": {-2, 8}},
		local: 1,
	}
	packed, refs := declared.Marshal(nil, nil, unsafe.Pointer(&value), nil)
	built := described.Types().Entities[0]
	first, second := built.New(1), built.New(1)
	if err := built.Unmarshal(first, packed, refs); err != nil {
		t.Fatal(err)
	}
	built.Copy(second, first)
	built.Zero(first)
	again, refsAgain := built.Marshal(nil, nil, second, nil)
	if !bytes.Equal(again, packed) || !slices.Equal(refsAgain, []uint64{3, 8}) {
		t.Errorf("it packs to %x with %v, want %x", again, refsAgain, packed)
	}
	if !reflect.NewAt(built.Go, first).Elem().IsZero() {
		t.Error("Zero left something")
	}
}

func TestAnyNameCanBeAField(t *testing.T) {
	names := []string{"hit_points", "HP", "hp", "2nd wind", "生命", "_", "Hex_6870"}
	var fields []string
	for _, name := range names {
		fields = append(fields, fmt.Sprintf(`{"name": %q, "kind": "int", "unsigned": true, "max": "255"}`, name))
	}
	r, err := fromJSON(t, withFields(strings.Join(fields, ",")))
	if err != nil {
		t.Fatal(err)
	}
	unit, want := r.Types().Entities[0], []byte{1, 2, 3, 4, 5, 6, 7}
	value := unit.New(1)
	for i, n := range want {
		reflect.NewAt(unit.Go, value).Elem().Field(i).SetUint(uint64(n))
	}
	if packed, _ := unit.Marshal(nil, nil, value, nil); !bytes.Equal(packed, want) || unit.LocalFields() != nil {
		t.Errorf("it packs to %v, and has the local fields %v", packed, unit.LocalFields())
	}
}

func TestADescriptionIsHeldToTheRulesOfTags(t *testing.T) {
	const vector, flag = `"kind": "float", "dims": 3, "precision": 32`, `"kind": "bool", "max": "1"`
	// A choice of one string takes no bits.
	const idle = `{"name": "A", "kind": "choice"}, {"name": "B", "kind": "choice"}, {"name": "C", "kind": "choice"}, {"name": "D", "kind": "choice"}`
	message := func(rest string) string {
		return `{"tickRate": 20, "channels": [""], "messages": [{"body": {"name": "Ping"}, ` + rest + `}]}`
	}
	for want, text := range map[string]string{
		"Unit.Pos: whoever sees":     withFields(`{"name": "Pos", "role": "position", "audience": "owner", ` + vector + `}`),
		"Unit.Vel: a velocity needs": withFields(`{"name": "Vel", "role": "velocity", ` + vector + `}`),
		"Unit.Go: only an input":     withFields(`{"name": "Go", "press": true, ` + flag + `}`),
		`"On" is empty or repeated`:  withFields(`{"name": "On", ` + flag + `}, {"name": "On", ` + flag + `}`),
		`audience "owners"`:          withFields(`{"name": "On", "audience": "owners", ` + flag + `}`),
		"Unit.On: this bool":         withFields(`{"name": "On", "kind": "bool", "max": "7"}`),
		"a max of 1":                 withFields(`{"name": "Gun", "kind": "choice", "names": ["bow"], "max": "5"}`),
		`no string table "guns"`:     withFields(`{"name": "Gun", "kind": "choice", "tables": ["guns"]}`),
		"a map's key":                withFields(`{"name": "M", "kind": "map", "len": 2, "key": {"kind": "bytes", "len": 2}, "elem": {` + flag + `}}`),
		`Unit.\x1b[2J: the kind`:     withFields(`{"name": "\u001b[2J", "kind": "colour"}`),
		"MiB in memory":              withFields(`{"name": "A", "kind": "array", "len": 100000000, "elem": {"kind": "choice", "names": ["a"], "max": "1"}}`),
		`Ping: the Delivery "fast"`:  message(`"delivery": "fast", "sender": "server"`),
		"Ping: it is FromOwner":      message(`"delivery": "reliable", "sender": "owner"`),
		"a request is always":        message(`"delivery": "newest", "sender": "anyone", "reply": {"name": "Pong"}`),
		"two types are named Unit":   `{"tickRate": 20, "entities": [{"name": "Unit"}, {"name": "Unit"}]}`,
		"Pad: as an input, it can":   `{"tickRate": 20, "inputs": [{"name": "Pad", "fields": [{"name": "Text", "kind": "string", "len": 255}]}]}`,
		"over 1048576 strings": `{"tickRate": 20, "tables": [{"name": "t", "entries": [""` + strings.Repeat(`,""`, 1999) + `]}],
			"entities": [{"name": "Unit", "fields": [{"name": "C", "kind": "choice", "max": "2000000", "tables": ["t"` + strings.Repeat(`,"t"`, 999) + `]}]}]}`,
		"KiB in memory": `{"tickRate": 20, "inputs": [{"name": "Pad", "fields": [{"name": "A", "kind": "array", "len": 1000,
			"elem": {"kind": "struct", "fields": [{"name": "On", ` + flag + `}, ` + idle + `]}}]}]}`,
		"Unit: the Prediction must": `{"tickRate": 20, "entities": [{"name": "Unit", "prediction": "some"}]}`,
	} {
		if _, err := fromJSON(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestDescribedTypesTakeCheckedSettings(t *testing.T) {
	fields := []schema.Field{{Name: "On", Kind: schema.KindBool, Max: 1}}
	build := func(settings registry.ServerSettings) (*registry.Registry, error) {
		return registry.FromDescription(&schema.Schema{
			TickRate: 20, Entities: []*schema.Type{{Name: "Door", Fields: fields}}, Inputs: []*schema.Type{{Name: "Pad", Fields: fields}},
		}, settings)
	}
	r, err := build(registry.ServerSettings{
		Entities: map[string]registry.Settings{"Door": {Private: true}},
		Inputs:   map[string]registry.InputSettings{"Pad": {RepeatFor: time.Second}},
	})
	if err != nil || !r.Types().Entities[0].Private || r.Types().InputSettings[0].RepeatFor != time.Second {
		t.Fatalf("the settings were not taken: %v", err)
	}
	for want, settings := range map[string]map[string]registry.Settings{"Dor": {"Dor": {}}, "Door": {"Door": {Priority: -1}}} {
		if _, err := build(registry.ServerSettings{Entities: settings}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that names %s", err, want)
		}
	}
}
