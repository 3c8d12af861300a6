package bind_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/afterimage/afterimage/internal/schema/bind"
)

type chunk struct {
	Tiles [4096]uint8 `net:"max=15"`
}

func TestChangingOneTileChangesOneByte(t *testing.T) {
	p := compile[chunk](t).For(0)
	var value chunk
	value.Tiles[1001] = 9
	want := make([]byte, 2048)
	want[500] = 0x90
	equal(t, p.AppendBlob(nil, 0, at(&value), nil, nil), want)
}

// Wrapping each element in a struct takes it off the fast path.
func TestIntegerRunsPackLikeSingleIntegers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, elem := range []any{uint8(0), int8(0), uint16(0), int16(0), uint32(0), int32(0), int64(0)} {
		for _, tag := range []string{"", "min=0,max=1", "min=0,max=5", "min=0,max=127", "min=3,max=100"} {
			fast := oneField(reflect.ArrayOf(67, reflect.TypeOf(elem)), tag)
			slow := oneField(reflect.ArrayOf(67, oneField(reflect.TypeOf(elem), tag)), "")
			value := reflect.New(fast)
			for i := range 67 {
				growing := reflect.ValueOf(random.IntN(2 << (i / 8)))
				value.Elem().Field(0).Index(i).Set(growing.Convert(reflect.TypeOf(elem)))
			}
			var packed [2][]byte
			var reported [2]faults
			for i, typ := range []reflect.Type{fast, slow} {
				description, err := bind.Describe(typ, options)
				must(t, err)
				b := bind.Bind(description, bind.ValueType{Go: typ}, nil)
				packed[i], _ = b.Marshal(nil, nil, value.UnsafePointer(), &reported[i])
			}
			equal(t, packed[0], packed[1])
			equal(t, reported[0], reported[1])
		}
	}
}

func TestWhatIsTooLongIsCut(t *testing.T) {
	type state struct {
		Name  string          `net:"len=4"`
		Data  []byte          `net:"len=2"`
		Pets  []entity        `net:"len=2"`
		Ranks map[int]entity  `net:"len=2"`
		Flags map[string]bool `net:"len=2"`
	}
	l := strangerLink[state](t)
	seen := l.send(t, state{
		"ab€", []byte{1, 2, 3}, []entity{1, 2, 3}, map[int]entity{9: 4, -1: 5, 3: 6},
		map[string]bool{strings.Repeat("k", 256): true, "k": true},
	})
	equal(t, seen, state{"ab", []byte{1, 2}, []entity{1, 2}, map[int]entity{-1: 5, 3: 6}, map[string]bool{"k": true}})
	equal(t, l.faults, faults{0, 1, 2, 3, 4})
}

func TestElementsKeepTheirLastGoodValues(t *testing.T) {
	type state struct {
		Path  []float64      `net:"len=4,step=0.5"`
		Slots map[int]string `net:"len=4,table=guns"`
	}
	l, nan := strangerLink[state](t), math.NaN()
	l.send(t, state{[]float64{1, 2}, map[int]string{5: "rifle"}})
	seen := l.send(t, state{[]float64{3, nan, nan}, map[int]string{1: "?", 5: "?"}})
	equal(t, seen, state{[]float64{3, 2, 0}, map[int]string{1: "", 5: "rifle"}})
	equal(t, l.faults, faults{0, 0, 1, 1})
}

func TestShallowCopiesStayIntact(t *testing.T) {
	l := strangerLink[everything](t)
	old := l.send(t, sample())
	current := old
	l.SetRefs(at(&current), []uint64{11, 12})
	equal(t, slices.Max(l.AppendRefs(nil, at(&current))[2:]), 0)
	equal(t, current.Items[0].Maker, 12)
	equal(t, old, sample())

	current = old
	other := sample()
	other.Data[0], other.Grid[0][0], other.Items[0].Name, other.Seats[9] = 1, 1, "saw", 0
	l.send(t, other)
	for i, blob := range l.blobs {
		must(t, l.SetBlob(at(&current), i, blob))
	}
	equal(t, old, sample())
}

func TestMarshalIsCanonicalAcrossGoroutines(t *testing.T) {
	b, value := compile[everything](t), sample()
	packed, refs := b.Marshal(nil, nil, at(&value), nil)
	equal(t, refs[:7], []uint64{1, 2, 3, 4, 5, 6, 7})
	var seen everything
	must(t, b.Unmarshal(at(&seen), packed, refs))
	equal(t, seen, value)

	var group sync.WaitGroup
	for range 20 {
		group.Go(func() {
			again, _ := b.Marshal(nil, nil, at(&value), nil)
			equal(t, again, packed)
		})
	}
	group.Wait()
}

func TestFullValuesReachTheBoundsExactly(t *testing.T) {
	type state struct {
		On    bool
		Items []item          `net:"len=2"`
		Seats map[bool]entity `net:"len=2"`
		Off   bool
	}
	full := item{Name: "12345678"}
	b, value := compile[state](t), state{Items: []item{full, full}, Seats: map[bool]entity{true: 1, false: 2}}
	packed, refs := b.Marshal(nil, nil, at(&value), nil)
	equal(t, []int{len(packed), len(refs)}, []int{b.MaxBytes(), b.MaxRefs()})
}

func TestDamagedInputIsRefusedOrValid(t *testing.T) {
	b, value, random := compile[everything](t), sample(), rand.New(rand.NewPCG(5, 6))
	packed, refs := b.Marshal(nil, nil, at(&value), nil)
	for n := range packed {
		if b.Unmarshal(at(new(everything)), packed[:n], refs) == nil {
			t.Fatalf("the first %d of %d bytes were accepted", n, len(packed))
		}
	}
	if b.Unmarshal(at(new(everything)), append(packed, 0), refs) == nil {
		t.Error("a trailing byte was accepted")
	}
	for range 3000 {
		damaged := slices.Clone(packed)
		damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		var seen everything
		var reported faults
		if b.Unmarshal(at(&seen), damaged, refs[:random.IntN(len(refs))]) != nil {
			continue
		}
		if b.Marshal(nil, nil, at(&seen), &reported); reported != nil {
			t.Fatalf("%x gave bad values in fields %v", damaged, reported)
		}
	}
}

func TestAClaimedLengthAllocatesNothing(t *testing.T) {
	type state struct {
		Values []int64 `net:"len=1000000"`
	}
	p := compile[state](t).For(0)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := p.SetBlob(at(new(state)), 0, []byte{0x40, 0x42, 0x0f})
	runtime.ReadMemStats(&after)
	equal(t, fmt.Sprint(err), "malformed state.Values: bitpack: data ends early")
	if grown := after.TotalAlloc - before.TotalAlloc; grown > 1<<20 {
		t.Errorf("three bytes allocated %d", grown)
	}
}

func BenchmarkTiles(b *testing.B) {
	p, value := compile[chunk](b).For(0), new(chunk)
	var blob []byte
	for b.Loop() {
		blob = p.AppendBlob(blob[:0], 0, at(value), nil, nil)
	}
}
