package persist

import (
	"reflect"
	"strings"
	"testing"
)

type (
	abc struct {
		Mode int8 `net:"enum=a|b|c"`
	}
	abcd struct {
		Mode int8 `net:"enum=a|b|c|d"`
	}
	dabc struct {
		Mode int8 `net:"enum=d|a|b|c"`
	}
)

func convert[T any](t *testing.T, from any, earlier Unknown) (to T, unknown Unknown, err error) {
	t.Helper()
	data, err := Marshal(from)
	if err != nil {
		t.Fatal(err)
	}
	unknown, err = NewReader(data).GetKeeping(reflect.ValueOf(&to).Elem(), earlier)
	return to, unknown, err
}

func TestANumberWithNoNameIsKeptUnlessItWouldGetAWrongOne(t *testing.T) {
	for _, n := range []int8{-1, 4} {
		if got, _, err := convert[dabc](t, &abc{n}, nil); err != nil || got.Mode != n {
			t.Errorf("%d became %d, %v", n, got.Mode, err)
		}
	}
	if got, _, err := convert[abcd](t, &abc{3}, nil); err != nil || got.Mode != 3 {
		t.Errorf("3 became %d, %v", got.Mode, err)
	}
	if _, _, err := convert[dabc](t, &abc{3}, nil); err == nil || !strings.Contains(err.Error(), `would now be "c"`) {
		t.Errorf("got %v", err)
	}
}

func TestACarriedEnumKeepsItsNames(t *testing.T) {
	type nested[T any] struct{ Inner T }
	for n := range int8(3) {
		lacking, unknown, _ := convert[struct{}](t, &abc{n}, nil)
		if got, _, err := convert[dabc](t, &lacking, unknown); err != nil || got.Mode != n+1 {
			t.Errorf("%d became %d, %v", n, got.Mode, err)
		}
		lacking, unknown, _ = convert[struct{}](t, &nested[abc]{abc{n}}, nil)
		if got, _, err := convert[nested[dabc]](t, &lacking, unknown); err != nil || got.Inner.Mode != n+1 {
			t.Errorf("within a struct, %d became %d, %v", n, got.Inner.Mode, err)
		}
	}
}

func TestNamesThatAnEarlierReleaseCarriedAsAFieldAreLetGo(t *testing.T) {
	if _, unknown, err := convert[abc](t, &abc{}, Unknown{{Path: []string{"enum=a|b|c"}, Value: []byte{tagZero}}}); err != nil || unknown != nil {
		t.Errorf("got %v, %v", unknown, err)
	}
}

func TestARepeatedNameKeepsItsNumberWhenAValueIsAppended(t *testing.T) {
	type before struct {
		Mode int8 `net:"enum=unused|a|unused"`
	}
	type after struct {
		Mode int8 `net:"enum=unused|a|unused|b"`
	}
	for n := range int8(3) {
		if got, _, err := convert[after](t, &before{n}, nil); err != nil || got.Mode != n {
			t.Errorf("%d became %d, %v", n, got.Mode, err)
		}
	}
}
