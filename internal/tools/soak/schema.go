package soak

import (
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// A state is the memory of every entity type. Which of its fields travel, how precisely and to whom, is drawn for
// each type. Its slices and map are replaced, never changed, so a copy of it stays as it was.
type state struct {
	Parent   afterimage.Entity
	Serial   int32
	Pos, Vel geom.Vec3
	Rot      geom.Quat
	Yaw      float32
	Heat     float64
	Health   uint8
	Score    int64
	Stage    uint16 // only ever counts up by one
	Ghost    bool
	Colour   string
	Name     string
	Items    []uint16
	Grid     [20]int8
	Stock    map[uint8]int16
	Data     []byte
	Friend   afterimage.Entity
	Mark     int32 // never changes
	Cheat    int32
}

const maxDataBytes = 2500

// A form is one way for a field to travel. slack is how far its rounding can move a value.
type form struct {
	tag   string
	slack float64
}

const absent = "-"

// Fields that are not listed here are plain or absent.
var forms = map[string][]form{
	"Parent": {{tag: "parent"}, {tag: absent}},
	"Serial": {{tag: "min=-1,max=9999"}, {}, {tag: "spawn"}},
	"Pos":    {{"position,step=0.01", 0.009}, {"position,step=0.001,teleport=40", 0.001}, {"position", 1e-5}},
	"Vel":    {{"velocity,step=0.1", 0.09}, {tag: absent}, {tag: absent}},
	"Rot":    {{"orientation,bits=10", 0.005}, {"bits=7", 0.04}, {"", 1e-3}, {tag: absent}},
	"Yaw":    {{"angle,bits=8", 0.013}, {"angle", 1e-5}, {tag: absent}},
	"Heat":   {{"min=-10,max=10,bits=12", 0.0025}, {"step=0.5,snap", 0.25}, {}, {tag: absent}},
	"Health": {{tag: "max=100"}, {}},
	"Stage":  {{tag: "reliable"}, {tag: absent}},
	"Colour": {{tag: "enum=red|blue"}, {tag: "table=colours"}, {tag: absent}},
	"Items":  {{tag: "len=4,max=500"}, {tag: absent}, {tag: absent}},
	"Stock":  {{tag: "len=3"}, {tag: absent}, {tag: absent}},
	"Data":   {{tag: "len=2500"}, {tag: absent}, {tag: absent}},
	"Mark":   {{tag: "spawn"}, {tag: absent}},
	"Cheat":  {{tag: "server"}},
}

var alwaysPublic = map[string]bool{"Parent": true, "Serial": true, "Pos": true, "Rot": true, "Stage": true}

type field struct {
	form
	name, audience string
}

// A kind is a drawn entity type.
type kind struct {
	afterimage.EntityType[state]
	config            afterimage.EntityConfig
	fields            []field
	large, attachable bool

	table  *afterimage.Table[state]
	ghosts *afterimage.Rule[bool]
}

func drawKind(d dice, s *afterimage.Schema, number int) *kind {
	const byOwner = afterimage.PredictedByOwner
	k := &kind{config: afterimage.EntityConfig{
		Name: fmt.Sprint("state", number), Smoothing: afterimage.Smoothing(d.IntN(3)),
		Prediction: pick(d, 0, 0, 0, byOwner, byOwner, afterimage.PredictedByAll),
		ViewRadius: pick[float32](d, 0, 0, 0, 20), AlwaysVisible: d.oneIn(8), Private: d.oneIn(12),
		Interval: pick(d, 0, 0, 0, 200*ms), Heartbeat: pick(d, 0, 0, 0, 0, 4*time.Second),
		Priority: pick[float32](d, 0, 0.2, 5),
	}}
	var twin []reflect.StructField
	for f := range reflect.TypeFor[state]().Fields() {
		drawn := drawField(d, f.Name)
		tag := drawn.tag
		if drawn.audience != "" {
			tag += "," + drawn.audience
		}
		twin = append(twin, reflect.StructField{Name: f.Name, Type: f.Type, Tag: reflect.StructTag(`net:"` + tag + `"`)})
		k.fields = append(k.fields, drawn)
		k.large = k.large || f.Name == "Data" && tag != absent
		k.attachable = k.attachable || tag == "parent"
	}
	k.EntityType = afterimage.Entities[state](s, k.config)
	// The twin differs from the type in nothing but its tags.
	declared := (*registry.Registry)(s).Types().Entities
	declared[len(declared)-1].Go = reflect.StructOf(twin)
	return k
}

func drawField(d dice, name string) field {
	choices := forms[name]
	if choices == nil {
		choices = []form{{}, {tag: absent}}
	}
	f := field{form: pick(d, choices...), name: name}
	if f.tag != absent && f.tag != "server" && !alwaysPublic[name] {
		f.audience = pick(d, "", "", "", "", "owner", "others", "team")
	}
	return f
}

// reaches follows the table of audiences in docs/visibility.md.
func (f *field) reaches(v view) bool {
	switch f.audience {
	case "owner":
		return v.owner
	case "others":
		return !v.owner
	case "team":
		return v.owner || v.teammate
	}
	return f.tag != absent && f.tag != "server"
}

// matches compares two pointers to the field, allowing for its rounding.
func (f *field) matches(got, want any) bool {
	switch a := got.(type) {
	case *geom.Vec3:
		return float64(a.Distance(*want.(*geom.Vec3))) <= f.slack
	case *geom.Quat:
		return turnBetween(*a, *want.(*geom.Quat)) <= f.slack
	case *float32:
		return math.Abs(math.Remainder(float64(*a)-float64(*want.(*float32)), 2*math.Pi)) <= f.slack
	case *float64:
		return math.Abs(*a-*want.(*float64)) <= f.slack
	}
	return reflect.DeepEqual(got, want)
}

func turnBetween(a, b geom.Quat) float64 {
	apart := func(sign float32) float64 {
		x, y, z, w := a.X-sign*b.X, a.Y-sign*b.Y, a.Z-sign*b.Z, a.W-sign*b.W
		return math.Sqrt(float64(x*x + y*y + z*z + w*w))
	}
	return min(apart(1), apart(-1))
}

func drawServerConfig(d dice, tickRate int) afterimage.ServerConfig {
	return afterimage.ServerConfig{
		ViewRadius: pick[float32](d, 30, 30, 0), IgnoreHeight: d.oneIn(4), Hysteresis: pick[float32](d, 0, -1),
		SendRate:    pick(d, 0, 0, tickRate/2, tickRate*4/5),
		MaxDatagram: pick(d, 0, 512, 1200),
		Budget:      pick(d, 0, 0, 3000, 12000),
		Tiers:       pick(d, nil, []afterimage.Tier{{Beyond: 15, Interval: 300 * ms}}),
		Slowdowns:   pick(d, nil, nil, []afterimage.Slowdown{{InView: 8, Factor: 3}}),
		Tolerance:   pick(d, afterimage.Tolerance{}, afterimage.Tolerance{Distance: 0.2, Degrees: 5, GrowsEvery: 20}),
		ResumeGrace: pick(d, time.Minute, time.Minute, time.Minute, -1),
		Workers:     1,
	}
}
