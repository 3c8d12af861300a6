package persist_test

import (
	"bytes"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/afterimage/afterimage/internal/files/persist"
)

func copyOf[T any](c *persist.Copier, value *T) *T {
	return (*T)(c.Plan(reflect.TypeFor[T]()).Copy(unsafe.Pointer(value)))
}

func TestACopyIsWrittenAsItsOriginalWas(t *testing.T) {
	type branch struct {
		First map[string]branch
		Bytes []byte
	}
	type tangle struct {
		all      everything
		pointer  *int
		empty    []string
		none     map[int]int
		nothings []struct{}
		rows     [2][]int
		tree     branch
	}
	c := new(persist.Copier)
	for range 3 { // later rounds use the memory that the last made ready
		leaf := branch{Bytes: []byte{1}}
		original := tangle{
			sample(), new(1), []string{}, map[int]int{}, make([]struct{}, 3), [2][]int{{1}, make([]int, 9000)},
			branch{First: map[string]branch{"a": {map[string]branch{"b": {map[string]branch{"c": leaf}, []byte{2}}, "d": leaf}, []byte{3}}}},
		}
		want := marshal(t, &original)
		copies := []*tangle{copyOf(c, &original), copyOf(c, &original)}
		original.all.Raw[0], original.all.tree.kids[0].Name, original.rows[1][8999], leaf.Bytes[0] = 9, "changed", 9, 9
		clear(original.all.Map)
		clear(original.tree.First["a"].First)
		runtime.GC()
		if err := c.Finish(); err != nil {
			t.Fatal(err)
		}
		for _, copied := range copies {
			if !bytes.Equal(marshal(t, copied), want) {
				t.Errorf("got %+v", copied.tree)
			}
		}
		c = c.Next()
	}
}

func TestAValueThatContainsItselfIsNotCopied(t *testing.T) {
	loop := node{kids: make([]node, 2)}
	loop.kids[0], loop.kids[1] = loop, loop
	var c persist.Copier
	copyOf(&c, &loop)
	if err := c.Finish(); err == nil || !strings.Contains(err.Error(), "contains itself") {
		t.Errorf("got %v", err)
	}
}
