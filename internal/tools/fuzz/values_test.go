package fuzz_test

import (
	"bytes"
	"math"
	"reflect"
	"testing"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/bitpack"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/files/trace"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/tools/bvh"
	"github.com/afterimage/afterimage/internal/transport/netsim"
	"github.com/afterimage/afterimage/lockstep"
)

// Everything has a field of each kind that packs.
type Everything struct {
	On     bool
	Small  int8 `net:"min=-3,max=90"`
	Wide   uint64
	Word   string  `net:"table=words"`
	Text   string  `net:"len=20"`
	Level  float32 `net:"min=-1,max=1,bits=7"`
	Exact  float64
	When   time.Time
	Grid   [20]uint8                     `net:"max=5"`
	Nested [][]geom.Vec2                 `net:"len=3|3,step=0.5"`
	Named  map[string]int16              `net:"len=3"`
	Others map[uint8][]afterimage.Entity `net:"len=2|2"`
}

var (
	everything = Everything{
		Word: "b", Text: "é", Nested: [][]geom.Vec2{{{X: 1}}}, Named: map[string]int16{"x": 1},
		Others: map[uint8][]afterimage.Entity{3: {0}},
	}
	welcome []byte
)

func TestMain(m *testing.M) {
	welcome = must(newServer().Greet(must(afterimage.NewClient(game, afterimage.ClientConfig{})).Hello()))
	m.Run()
}

const (
	csvSeed = "sep=;\nt;id;x;y;z;yaw\ns;;m;m;m;deg\n0;\"a\";1,5;1 000;0;90\n1;a;2;0;0;0\n"
	bvhSeed = "HIERARCHY ROOT A { OFFSET 1 2 3 CHANNELS 2 Xposition Zrotation JOINT B { OFFSET 0 2 0 CHANNELS 1 Yrotation " +
		"End Site { OFFSET 0 3 0 } } }\nMOTION\nFrames: 2\nFrame Time: .5\n1 90 0\n2 45 1e-3\n"
)

// FuzzDocuments covers the parsers that take their input whole. Its first argument chooses one.
func FuzzDocuments(f *testing.F) {
	tables := []schema.Table{{Name: "words", Entries: []string{"a", "b"}}}
	options := bind.Options{Ref: reflect.TypeFor[afterimage.Entity](), Tables: tables}
	b := must(bind.Compile[Everything](options))
	packed, _ := b.Marshal(nil, nil, unsafe.Pointer(&everything), nil)
	server, pads := newServer(), lockstep.NewSchema[Pad]("fuzz", tickRate)
	relay := must(lockstep.NewRelay(pads, lockstep.RelayConfig{Seats: 2}))
	newPlayer := func() *lockstep.Client {
		return must(lockstep.NewClient(pads, new(sum), lockstep.ClientConfig[Pad]{Input: func(int64) Pad { return Pad{} }}))
	}
	parsers := []struct {
		seed  []byte
		parse func(*testing.T, []byte)
	}{
		{welcome, func(t *testing.T, data []byte) { greet(t, server, data) }},
		{must(relay.Greet(newPlayer().Hello())), func(_ *testing.T, data []byte) {
			_, _ = relay.Greet(data)
			_ = newPlayer().Start(deadEnd(), data)
		}},
		{packed, func(t *testing.T, data []byte) { unpack(t, b, data) }},
		{packed, readBits},
		{[]byte(csvSeed), readTrace},
		{[]byte(bvhSeed), readClip},
	}
	for i, p := range parsers {
		f.Add(uint8(i), p.seed)
	}
	f.Add(uint8(4), []byte("t,id,x,y,z,qx,qy,qz,qw\n0,José,1200.5,0,-3.25,0,0,0,1\n"))
	f.Fuzz(func(t *testing.T, which uint8, data []byte) { parsers[int(which)%len(parsers)].parse(t, data) })
}

func deadEnd() afterimage.Conn {
	conn, _ := netsim.Connect(new(time.Time), netsim.NewLink(netsim.Profile{}, 1), netsim.NewLink(netsim.Profile{}, 2))
	return conn
}

// greet tries data as a hello, as a welcome, and as the schema that a tool takes on trust once it is valid.
func greet(t *testing.T, server *afterimage.Server, data []byte) {
	const longestReason = 4096
	if _, err := server.Greet(data); err != nil && len(err.Error()) > longestReason+len(data) {
		t.Errorf("the refusal takes %d bytes", len(err.Error()))
	}
	g, err := wire.ParseHandshake(data, "server")
	if err != nil {
		return
	}
	_ = must(afterimage.NewClient(game, afterimage.ClientConfig{})).Start(deadEnd(), data)
	if schema.Validate(g.Schema) == nil {
		r := replica.New(g.Schema, clock.Cadence{TickRate: tickRate, SendRate: tickRate}, 0)
		if len(r.Types) != len(g.Schema.Entities) {
			t.Error("a valid schema lost a type")
		}
	}
}

// unpack demands that whatever unpacks is a value that packs, and then comes back the same.
func unpack(t *testing.T, b *bind.Binding, data []byte) {
	var first, second Everything
	if b.Unmarshal(unsafe.Pointer(&first), data, nil) != nil {
		return
	}
	packed, refs := b.Marshal(nil, nil, unsafe.Pointer(&first), nil)
	err := b.Unmarshal(unsafe.Pointer(&second), packed, refs)
	if again, _ := b.Marshal(nil, nil, unsafe.Pointer(&second), nil); err != nil || !bytes.Equal(packed, again) {
		t.Errorf("%+v came back as %+v: %v", first, second, err)
	}
}

// readBits lets the data choose each read, and demands values within their bounds.
func readBits(t *testing.T, data []byte) {
	r, scale := bitpack.NewReader(data), bitpack.RangeStep(-5, 5, 0.3)
	for r.Err() == nil {
		size, ok := int(r.Bits(4))+2, true
		switch r.Bits(3) {
		case 0:
			ok = r.Int(-3, int64(size)) <= int64(size)
		case 1:
			ok = math.Abs(r.Float(scale)) <= 5 && math.Abs(float64(r.Vec2(scale).X+r.Vec3(scale).Z)) <= 10
		case 2:
			ok = math.Abs(r.Angle(size)) <= math.Pi
		case 3:
			q := r.Quat(size)
			ok = r.Err() != nil || math.Abs(float64(q.X*q.X+q.Y*q.Y+q.Z*q.Z+q.W*q.W)-1) < 1e-3
		case 4:
			ok = len(r.Bytes(size))+len(r.String(size)) <= 2*size
		case 5:
			r.Float32()
			r.Float64()
		default:
			r.Align()
		}
		if !ok {
			t.Fatalf("a value is out of bounds, %d bits before the end", r.BitLen())
		}
	}
}

func readTrace(t *testing.T, data []byte) {
	tr, err := trace.Read(bytes.NewReader(data), trace.Layout{})
	if err != nil {
		return
	}
	for _, track := range tr.Tracks {
		if pose := track.At((tr.Start + tr.End) / 2); !(pose.Distance(trace.Pose{}) < 1e12) {
			t.Errorf("id %q is at %+v", track.ID, pose)
		}
	}
}

func readClip(t *testing.T, data []byte) {
	clip, err := bvh.Parse(string(data))
	if err != nil {
		return
	}
	for i, joint := range clip.Joints {
		clip.Pose(i, clip.Seconds()/3)
		if joint.Parent >= i {
			t.Errorf("joint %d comes before its parent", i)
		}
	}
}
