package persist_test

import (
	"bytes"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/files/persist"
)

type node struct {
	Name string
	kids []node
}

type everything struct {
	Flag    bool
	Small   int8
	Large   uint64
	Single  float32
	double  float64
	Complex complex128
	Text    string
	Raw     []byte
	Array   [3]int16
	When    time.Time
	Map     map[[2]int]node
	tree    node
}

func sample() everything {
	return everything{
		true, -128, math.MaxUint64, 0.1, math.Copysign(0, -1), 1 + 2i, "é", []byte{0, 1}, [3]int16{0, -1, 2},
		time.Unix(-5, 7).UTC(), map[[2]int]node{{1, 2}: {Name: "a"}, {0, 0}: {}, {3, 1}: {Name: "c"}},
		node{"root", []node{{Name: "leaf"}, {}}},
	}
}

func marshal(t testing.TB, pointer any) []byte {
	t.Helper()
	data, err := persist.Marshal(pointer)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestPlainDataComesBackExactly(t *testing.T) {
	want, got := sample(), everything{Text: "stale", Map: map[[2]int]node{{9, 9}: {}}}
	data := marshal(t, &want)
	if err := persist.Unmarshal(data, &got); err != nil || !reflect.DeepEqual(got, want) || !math.Signbit(got.double) {
		t.Errorf("got %+v, %v", got, err)
	}
	if again := marshal(t, &got); !bytes.Equal(again, data) {
		t.Error("equal values gave different bytes")
	}
}

func TestWhatIsNotPlainComesBackZero(t *testing.T) {
	type holder struct {
		Pointer *int
		Any     any
		Call    func()
		Kept    int
	}
	var got holder
	err := persist.Unmarshal(marshal(t, &holder{new(1), 2, func() {}, 3}), &got)
	if err != nil || !reflect.DeepEqual(got, holder{Kept: 3}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestFieldsAreMatchedByName(t *testing.T) {
	var got struct {
		Added  string
		Array  []int64
		Single float64
		Small  float32
	}
	if err := persist.Unmarshal(marshal(t, new(sample())), &got); err != nil ||
		got.Small != -128 || got.Single != float64(float32(0.1)) || !reflect.DeepEqual(got.Array, []int64{0, -1, 2}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAValueThatNoLongerFitsIsAnErrorThatNamesTheField(t *testing.T) {
	data := marshal(t, new(sample()))
	for field, into := range map[string]any{
		"Small":  new(struct{ Small uint8 }),
		"Large":  new(struct{ Large int64 }),
		"Single": new(struct{ Single int }),
		"Text":   new(struct{ Text int }),
		"Array":  new(struct{ Array [2]int16 }),
		"When":   new(struct{ When node }),
	} {
		if err := persist.Unmarshal(data, into); err == nil || !strings.HasPrefix(err.Error(), field+": ") {
			t.Errorf("%s: got %v", field, err)
		}
	}
}

func TestAFloatBeyondAFloat32IsAnError(t *testing.T) {
	for stored, fits := range map[float64]bool{0.1: true, math.Inf(1): true, -1e300: false} {
		var into float32
		if err := persist.Unmarshal(marshal(t, &stored), &into); (err == nil) != fits || fits && into != float32(stored) {
			t.Errorf("%v: got %v, %v", stored, into, err)
		}
	}
}

func TestASliceThatContainsItselfIsAnError(t *testing.T) {
	kids := make([]node, 2)
	kids[0].kids, kids[1].kids = kids, kids
	if _, err := persist.Marshal(&kids); err == nil {
		t.Error("no error")
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	data := marshal(t, new(sample()))
	for size := range data {
		if persist.Unmarshal(data[:size], new(everything)) == nil {
			t.Errorf("%d of %d bytes were read with no error", size, len(data))
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add(marshal(f, new(sample())))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second everything
		if persist.Unmarshal(data, &first) != nil {
			return
		}
		once, err := persist.Marshal(&first)
		if err != nil {
			return
		}
		if err := persist.Unmarshal(once, &second); err != nil || !bytes.Equal(marshal(t, &second), once) {
			t.Errorf("%+v came back as %+v, %v", first, second, err)
		}
	})
}

func TestSomeFieldsGoByNameAndLeaveTheOthersAlone(t *testing.T) {
	from := struct{ added, stealthy, left bool }{false, true, true}
	to := struct{ stealthy, stale, left bool }{false, true, false}
	var w persist.Writer
	w.PutFields(reflect.ValueOf(&from).Elem(), []int{0, 1})
	err := persist.NewReader(w.Bytes).GetFields(reflect.ValueOf(&to).Elem(), []int{0, 1})
	if err != nil || !to.stealthy || to.stale || to.left {
		t.Errorf("got %+v, %v", to, err)
	}
}
