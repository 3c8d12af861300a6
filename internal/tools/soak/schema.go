package soak

import (
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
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

// An encoding is one way for a field to travel. tolerance is how far its rounding can move a value.
type encoding struct {
	tag       string
	tolerance float64
}

const notSent = "-"

// Fields that are not listed here are untagged or not sent.
var encodings = map[string][]encoding{
	"Parent": {{tag: "parent"}, {tag: notSent}},
	"Serial": {{tag: "min=-1,max=9999"}, {}, {tag: "spawn"}},
	"Pos":    {{"position,step=0.01", 0.009}, {"position,step=0.001,teleport=40", 0.001}, {"position", 1e-5}},
	"Vel":    {{"velocity,step=0.1", 0.09}, {tag: notSent}, {tag: notSent}},
	"Rot":    {{"orientation,bits=10", 0.005}, {"bits=7", 0.04}, {"", 1e-3}, {tag: notSent}},
	"Yaw":    {{"angle,bits=8", 0.013}, {"angle", 1e-5}, {tag: notSent}},
	"Heat":   {{"min=-10,max=10,bits=12", 0.0025}, {"step=0.5,snap", 0.25}, {}, {tag: notSent}},
	"Health": {{tag: "max=100"}, {}},
	"Stage":  {{tag: "reliable"}, {tag: notSent}},
	"Colour": {{tag: "enum=red|blue"}, {tag: "table=colours"}, {tag: notSent}},
	"Items":  {{tag: "len=4,max=500"}, {tag: notSent}, {tag: notSent}},
	"Stock":  {{tag: "len=3"}, {tag: notSent}, {tag: notSent}},
	"Data":   {{tag: "len=2500"}, {tag: notSent}, {tag: notSent}},
	"Mark":   {{tag: "spawn"}, {tag: notSent}},
	"Cheat":  {{tag: "server"}},
}

var alwaysPublic = map[string]bool{"Parent": true, "Serial": true, "Pos": true, "Rot": true, "Stage": true}

type field struct {
	encoding
	name, audience string
}

// An entityType is drawn from the seed.
type entityType struct {
	afterimage.EntityType[state]
	number int
	config afterimage.EntityConfig
	fields []field
	large  bool // whether it sends Data, and so may not fit in a packet

	table  *afterimage.Table[state]
	ghosts *afterimage.Rule[bool]
}

func drawEntityType(r rng, s *afterimage.Schema, number int) *entityType {
	const byOwner = afterimage.PredictedByOwner
	k := &entityType{number: number, config: afterimage.EntityConfig{
		Name: fmt.Sprint("state", number), Smoothing: afterimage.Smoothing(r.IntN(3)),
		Prediction: pick(r, 0, 0, 0, byOwner, byOwner, afterimage.PredictedByAll),
		ViewRadius: pick[float32](r, 0, 0, 0, 20), AlwaysVisible: r.oneIn(8), Private: r.oneIn(12),
		Interval: pick(r, 0, 0, 0, 200*ms), Heartbeat: pick(r, 0, 0, 0, 0, 4*time.Second),
		Priority: pick[float32](r, 0, 0.2, 5),
	}}
	for f := range reflect.TypeFor[state]().Fields() {
		drawn := drawField(r, f.Name)
		k.fields = append(k.fields, drawn)
		k.large = k.large || f.Name == "Data" && drawn.tag != notSent
	}
	k.EntityType = declareEntity(s, k.config, k.fields)
	return k
}

func drawField(r rng, name string) field {
	choices := encodings[name]
	if choices == nil {
		choices = []encoding{{}, {tag: notSent}}
	}
	f := field{encoding: pick(r, choices...), name: name}
	if f.tag != notSent && f.tag != "server" && !alwaysPublic[name] {
		f.audience = pick(r, "", "", "", "", "owner", "others", "team")
	}
	return f
}

// reaches follows the table of audiences in docs/visibility.md.
func (f *field) reaches(v relation) bool {
	switch f.audience {
	case "owner":
		return v.owner
	case "others":
		return !v.owner
	case "team":
		return v.owner || v.teammate
	}
	return f.tag != notSent && f.tag != "server"
}

// matches compares two pointers to the field, allowing for its rounding.
func (f *field) matches(got, want any) bool {
	switch a := got.(type) {
	case *geom.Vec3:
		return float64(a.Distance(*want.(*geom.Vec3))) <= f.tolerance
	case *geom.Quat:
		return quatDistance(*a, *want.(*geom.Quat)) <= f.tolerance
	case *float32:
		return math.Abs(math.Remainder(float64(*a)-float64(*want.(*float32)), 2*math.Pi)) <= f.tolerance
	case *float64:
		return math.Abs(*a-*want.(*float64)) <= f.tolerance
	}
	return reflect.DeepEqual(got, want)
}

func quatDistance(a, b geom.Quat) float64 {
	apart := func(sign float32) float64 {
		x, y, z, w := a.X-sign*b.X, a.Y-sign*b.Y, a.Z-sign*b.Z, a.W-sign*b.W
		return math.Sqrt(float64(x*x + y*y + z*z + w*w))
	}
	return min(apart(1), apart(-1))
}

func drawServerConfig(r rng, tickRate int) afterimage.ServerConfig {
	return afterimage.ServerConfig{
		ViewRadius: pick[float32](r, 30, 30, 0), IgnoreHeight: r.oneIn(4), Hysteresis: pick[float32](r, 0, -1),
		SendRate:    pick(r, 0, 0, tickRate/2, tickRate*4/5),
		MaxDatagram: pick(r, 0, 512, 1200),
		Budget:      pick(r, 0, 0, 3000, 12000),
		Tiers:       pick(r, nil, []afterimage.Tier{{Beyond: 15, Interval: 300 * ms}}),
		Slowdowns:   pick(r, nil, nil, []afterimage.Slowdown{{InView: 8, Factor: 3}}),
		Tolerance:   pick(r, afterimage.Tolerance{}, afterimage.Tolerance{Distance: 0.2, Degrees: 5, GrowsEvery: 20}),
		ResumeGrace: pick(r, time.Minute, time.Minute, time.Minute, -1),
		Workers:     1,
	}
}
