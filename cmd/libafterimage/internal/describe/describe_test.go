package describe

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

func TestADescriptionGivesTheSchemaThatTagsDo(t *testing.T) {
	type Gun struct {
		Ammo int32 `net:"min=0,max=99"`
	}
	type Ship struct {
		Pos   geom.Vec3 `net:"position,step=0.01"`
		Tint  geom.Quat `net:"vector"`
		Model string    `net:"table=models,spawn"`
		Guns  [2]Gun    `net:"owner"`
		Cargo []uint16  `net:"len=8"`
	}
	type Stick struct {
		Fire bool `net:"press"`
	}
	type Buy struct{ For afterimage.Entity }
	inGo := afterimage.NewSchema("game", 30).Strings("models", "a", "b").Version(2)
	afterimage.Entities[Ship](inGo, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner, Smoothing: afterimage.Snap})
	afterimage.Inputs[Stick](inGo)
	afterimage.Requests[Buy, Buy](inGo, afterimage.RequestConfig{Channel: "shop"})
	want, _ := json.Marshal(inGo)

	described, err := Read("\ufeff" + `{"name": "game", "tickRate": 30, "version": 2, "strings": {"models": ["a", "b"]},` + "\r\n" + `
		"entities": [{"name": "Ship", "prediction": "owner", "smoothing": "snap", "fields": [
			{"name": "Pos", "type": "vec3", "net": "position,step=0.01"},
			{"name": "Tint", "type": "vec4"},
			{"name": "Model", "type": "string", "net": "table=models,spawn"},
			{"name": "Guns", "count": 2, "net": "owner", "fields": [{"name": "Ammo", "type": "int32", "net": "min=0,max=99"}]},
			{"name": "Cargo", "type": "uint16", "list": true, "net": "len=8"}]}],
		"inputs": [{"name": "Stick", "fields": [{"name": "Fire", "type": "bool", "net": "press"}]}],
		"messages": [{"name": "Buy", "channel": "shop",
			"fields": [{"name": "For", "type": "entity"}], "reply": [{"name": "For", "type": "entity"}]}]}`)
	if err != nil {
		t.Fatal(err)
	}
	imported, err := Import(string(want))
	if err != nil {
		t.Fatal(err)
	}
	for _, g := range []Game{described, imported} {
		if got, _ := json.Marshal((*afterimage.Schema)(g.Registry)); string(got) != string(want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAMistakeIsNamed(t *testing.T) {
	ship := func(fields string) string {
		return `{"tickRate": 30, "entities": [{"name": "ship", "fields": [` + fields + `]}]}`
	}
	for text, want := range map[string]string{
		``:                    "not valid",
		"{\n\n,}":             "line 3",
		`{"tickRate": 30} {}`: "more follows",
		`{"tickRat": 30}`:     `"tickRat"`,
		`{"tickRate": 0}`:     "tick rate",
		`{"tickRate": 30, "entities": [{"name": "a", "smoothing": "soft"}]}`: `a: the smoothing "soft"`,
		`{"tickRate": 30, "entities": [{"name": "a", "interval": -1}]}`:      "negative",
		`{"tickRate": 30, "inputs": [{}]}`:                                   "no name",

		ship(`{"name": "hp", "type": "integer"}`):                                           `ship.hp: the type is "integer"`,
		ship(`{"name": "hp", "type": "bool"}, {"name": "hp", "type": "bool"}`):              "repeated name",
		ship(`{"name": "hp", "type": "bool", "net": "-"}`):                                  "ship.hp: every field",
		ship(`{"name": "hp", "type": "int64", "count": 1000000000000}`):                     "ship.hp: a count",
		ship(`{"name": "gun", "fields": [{"name": "hp", "type": "int8", "net": "stp=1"}]}`): `ship.gun.hp: unknown option "stp"`,
		ship(`{"name": "speed", "type": "vec3", "net": "velocity"}`):                        "ship.speed: a velocity needs",
	} {
		if _, err := Read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
