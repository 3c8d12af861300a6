package schema_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

type ref uint64

// withField describes a game whose one type has a position, and a field F.
func withField(t *testing.T, use schema.Use, zero any, tag string) *schema.Schema {
	t.Helper()
	fields := []reflect.StructField{{Name: "Pos", Type: reflect.TypeFor[geom.Vec3](), Tag: `net:"position"`}}
	if use == schema.ForInput {
		fields[0].Tag = ""
	}
	if zero != nil {
		fields = append(fields, reflect.StructField{Name: "F", Type: reflect.TypeOf(zero), Tag: reflect.StructTag(`net:"` + tag + `"`)})
	}
	described, err := bind.Describe(reflect.StructOf(fields), bind.Options{Name: "T", Ref: reflect.TypeFor[ref](), Use: use})
	if err != nil {
		t.Fatal(err)
	}
	if use == schema.ForInput {
		return &schema.Schema{TickRate: 20, Inputs: []*schema.Type{described}}
	}
	return &schema.Schema{TickRate: 20, Entities: []*schema.Type{described}}
}

func TestWhatCanBeBridged(t *testing.T) {
	type one struct{ A int8 }
	type more struct {
		A int8
		B []ref `net:"len=2"`
	}
	for _, c := range []struct {
		server, client       any
		serverTag, clientTag string
		use                  schema.Use
		refusal              string
	}{
		{server: int8(0)},
		{server: float32(0), serverTag: "step=0.1", client: float32(0), clientTag: "step=1"},
		{server: uint8(0), client: int16(0)},
		{server: uint8(0), client: uint8(0), clientTag: "max=100"},
		{server: "", serverTag: "enum=a|b", client: ""},
		{server: uint8(0), serverTag: "enum=b", client: uint8(0), clientTag: "enum=a|b"},
		{server: int8(0), client: int8(0), clientTag: "owner"},
		{server: "", serverTag: "server", client: int8(0), clientTag: "server"},
		{client: int8(0), clientTag: "server"},
		{client: int8(0), refusal: "T.F: only the client has it"},
		{server: float32(0), client: int8(0), refusal: "T.F: the kind"},
		{server: uint8(0), client: int8(0), refusal: "T.F: the server's values do not fit"},
		{server: int8(0), client: uint64(0), refusal: "T.F: the server's values do not fit"},
		{server: uint64(0), client: int64(0), refusal: "T.F: the server's values do not fit"},
		{server: float64(0), client: float32(0), refusal: "T.F: the float size"},
		{server: geom.Vec3{}, client: geom.Vec2{}, refusal: "T.F: the number of components"},
		{server: map[uint8]bool{}, serverTag: "len=2", client: map[int32]bool{}, clientTag: "len=2", refusal: "T.F: its keys"},
		{server: [3]int8{}, client: [2]int8{}, refusal: "T.F: the length"},
		{server: int8(0), serverTag: "owner", client: int8(0), refusal: "T.F: the audience"},
		{server: uint8(0), client: uint8(0), clientTag: "enum=a|b", refusal: "T.F: it is an enum only"},
		{server: ref(0), serverTag: "parent", refusal: "T.F: the client lacks this parent"},
		{server: []more{}, serverTag: "len=2", client: []one{}, clientTag: "len=2", refusal: "T.F.B: the client cannot skip"},
		{server: true, serverTag: "press", client: true, use: schema.ForInput, refusal: "T.F: press"},
		{server: "", serverTag: "enum=b", client: "", clientTag: "enum=a|b", use: schema.ForInput, refusal: "T.F.a: only the client has it"},
	} {
		changes, err := schema.Compare(withField(t, c.use, c.server, c.serverTag), withField(t, c.use, c.client, c.clientTag))
		refusal := schema.Refusal(changes, false)
		if err != nil || len(changes) == 0 || (refusal == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(refusal), c.refusal) {
			t.Errorf("%+v: %v, %v", c, changes, err)
		}
	}
}

func TestAnInvalidSchemaIsNotCompared(t *testing.T) {
	forged := withField(t, schema.ForEntity, uint8(0), "enum=a|b")
	forged.Entities[0].Fields[1].Max = 9
	if _, err := schema.Compare(forged, withField(t, schema.ForEntity, nil, "")); err == nil {
		t.Error("an enum with more values than names was accepted")
	}
}

func TestLongListOfChangesKeepsThoseThatBreakAndCountsTheRest(t *testing.T) {
	server, client := withField(t, schema.ForEntity, "", "enum=a"), withField(t, schema.ForEntity, "", "enum=a")
	enum := &server.Entities[0].Fields[1]
	for i := range 1500 {
		enum.Names, enum.Max = append(enum.Names, fmt.Sprint("b", i)), enum.Max+1
	}
	for _, name := range []string{"Mine", "Flag"} {
		own := *client.Entities[0]
		own.Name = name
		client.Entities = append(client.Entities, &own)
	}
	changes, err := schema.Compare(server, client)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(changes[0].Path, " ", changes[1].Path, " ", changes[len(changes)-1]); got != "Mine Flag and 500 more" {
		t.Errorf("got %s", got)
	}
}
