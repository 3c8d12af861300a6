package replica

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEveryVersionOfABlobKeepsItsContent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	data := make([]byte, minPatchedBytes+20)
	var contents [][]byte
	var versions []*Blob
	var newest *Blob
	patched := 0
	for range 300 {
		switch at := random.IntN(len(data) - 8); random.IntN(8) {
		case 0:
			data = slices.Insert(data, at, 1, 2, 3)
		case 1:
			data = slices.Delete(data, at, at+8)
		case 2:
			data = slices.Clone(append(contents, data)[max(len(contents)-2, 0)])
		default:
			data[at]++
		}
		next := newest.next(slices.Clone(data))
		cacheOnly([]*Blob{next}, versions)
		if next.patch != nil {
			patched++
		}
		newest, versions, contents = next, append(versions, next), append(contents, slices.Clone(data))
		for i, b := range versions {
			if !b.Holds(contents[i]) || b.Equal(newest) != bytes.Equal(contents[i], data) {
				t.Fatalf("version %d of %d is wrong", i, len(versions))
			}
		}
	}
	if patched < 20 || patched > len(versions)-20 {
		t.Fatalf("%d of %d versions are patches; the test needs both sorts", patched, len(versions))
	}
}
