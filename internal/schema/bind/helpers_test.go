package bind_test

import (
	"reflect"
	"testing"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

type entity uint64

var options = bind.Options{
	Ref: reflect.TypeFor[entity](),
	Tables: []schema.Table{
		{Name: "guns", Entries: []string{"pistol", "rifle"}},
		{Name: "tools", Entries: []string{"spade"}},
	},
}

func compile[T any](t testing.TB) *bind.Binding { return compileWith[T](t, options) }

func compileWith[T any](t testing.TB, o bind.Options) *bind.Binding {
	t.Helper()
	b, err := bind.Compile[T](o)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func at[T any](v *T) unsafe.Pointer { return unsafe.Pointer(v) }

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// faults lists the fields that were reported.
type faults []int

func (f *faults) Fault(field int, _ string) { *f = append(*f, field) }

// A link keeps what a server keeps of one entity, and carries values to a client.
type link[T any] struct {
	*bind.Projection
	row    []int32
	blobs  [][]byte
	faults faults
}

func newLink[T any](p *bind.Projection) *link[T] {
	return &link[T]{Projection: p, row: p.ZeroRow(), blobs: make([][]byte, len(p.Layout.Blobs))}
}

// send returns what the client sees, and checks everything on the way against the layout's bounds.
func (l *link[T]) send(t *testing.T, value T) (seen T) {
	t.Helper()
	l.faults = nil
	l.Quantize(at(&value), l.row, &l.faults)
	for i, lane := range l.Layout.Lanes {
		if l.row[i] < lane.Min || l.row[i] > lane.Max {
			t.Fatalf("lane %d is %d, outside %+v", i, l.row[i], lane)
		}
	}
	pose := make([]float64, l.Layout.PoseLen)
	l.Layout.Pose(l.row, pose)
	l.SetPose(at(&seen), pose)
	l.SetDiscrete(at(&seen), l.row)
	for i, blob := range l.Layout.Blobs {
		if l.blobs[i] = l.AppendBlob(nil, i, at(&value), l.blobs[i], &l.faults); len(l.blobs[i]) > blob.MaxBytes {
			t.Fatalf("blob %d has %d bytes, over %d", i, len(l.blobs[i]), blob.MaxBytes)
		}
		must(t, l.SetBlob(at(&seen), i, l.blobs[i]))
	}
	initial, refs := l.AppendInitial(nil, at(&value)), l.AppendRefs(nil, at(&value))
	if len(initial) > l.Layout.MaxInitialBytes || len(refs) > l.Layout.MaxRefs {
		t.Fatalf("%d initial bytes and %d references exceed %+v", len(initial), len(refs), l.Layout)
	}
	must(t, l.SetInitial(at(&seen), initial))
	l.SetRefs(at(&seen), refs)
	return seen
}

func strangerLink[T any](t *testing.T) *link[T] { return newLink[T](compile[T](t).For(0)) }

type item struct {
	Rare   bool
	Name   string `net:"len=8"`
	Weight float64
	Maker  entity
}

type stats struct {
	Level int `net:"min=-10,max=100"`
}

type everything struct {
	stats
	On     bool
	Small  int8
	Wide   uint32
	Huge   uint64
	Long   int64         `net:"min=-5000000000,max=5000000000"`
	Wait   time.Duration `net:"min=0,max=10s"`
	When   time.Time
	Never  time.Time
	Mode   uint8     `net:"enum=idle|run|jump"`
	Mood   string    `net:"enum=calm|cross"`
	Held   string    `net:"table=guns|tools"`
	Pos    geom.Vec3 `net:"position,step=0.25,teleport=40"`
	Rot    geom.Quat `net:"bits=10"`
	Exact  float64
	Dial   float32 `net:"snap,min=0,max=5,bits=10"`
	Wheels [4]int16
	Target entity
	Model  string `net:"spawn"`
	Data   []byte
	Tiles  [41]uint8       `net:"max=5"`
	Grid   [][]int16       `net:"len=3|2,min=-4,max=4"`
	Items  []item          `net:"len=4"`
	Bags   map[string]item `net:"len=4"`
	Seats  map[int8]entity `net:"len=4"`
	Marks  map[uint64]bool `net:"len=4"`
	Crowd  [20]entity
	Local  chan int `net:"-"`
}

func sample() everything {
	return everything{
		stats: stats{-10}, On: true, Small: -128, Wide: 1<<32 - 1, Huge: 1<<64 - 1, Long: -4999999999,
		Wait: 9 * time.Second, When: time.Unix(1e9, 7).UTC(), Mode: 2, Mood: "cross", Held: "spade",
		Pos: geom.Vec3{X: 1.25, Y: -3, Z: 1e6}, Rot: geom.Quat{W: 1}, Exact: -0.1, Dial: 5,
		Wheels: [4]int16{1, -2, 3, 4},
		Target: 1, Model: "scout", Data: []byte{0, 255}, Tiles: [41]uint8{3: 5, 17: 2, 40: 1},
		Grid:  [][]int16{{-4, 4}, nil, {1}},
		Items: []item{{true, "axe", 1.5, 2}, {Maker: 3}},
		Bags:  map[string]item{"b": {Name: "rope", Maker: 5}, "a": {Rare: true, Maker: 4}},
		Seats: map[int8]entity{3: 7, -1: 6},
		Marks: map[uint64]bool{1 << 63: true, 1: false},
		Crowd: [20]entity{19: 8},
	}
}
