// Package build says whether a server can take what another keeps, when the two run different versions of a game.
// Start at [Describe].
package build

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/afterimage/afterimage/internal/files/persist"
)

// PlayerData is the name under which a Description has the type of players' data.
const PlayerData = ""

// A Description lists what a build stores. It travels as JSON.
type Description struct {
	// ID differs between builds whose clients or stored values do.
	ID      int64 `json:"id"`
	Version int   `json:"version"`
	// Types has the kind at each path of each type. A path is as in ".Guns[].Ammo".
	Types map[string]map[string]reflect.Kind `json:"types"`
	// Enums has the names of the integer enum at some of those paths.
	Enums map[string]map[string][]string `json:"enums,omitempty"`
}

// Describe takes a server's welcome, its schema's version, and its types by name.
func Describe(welcome []byte, version int, types map[string]reflect.Type) *Description {
	d := &Description{Version: version, Types: map[string]map[string]reflect.Kind{}, Enums: map[string]map[string][]string{}}
	for name, t := range types {
		d.Types[name] = map[string]reflect.Kind{}
		d.addPaths(name, "", t, nil)
	}
	stored, _ := json.Marshal(d) // it has no field that could fail
	sum := sha256.Sum256(slices.Concat(welcome, stored))
	const bits = 40
	d.ID = max(int64(binary.BigEndian.Uint64(sum[:])>>(64-bits)), 1)
	return d
}

func (d *Description) addPaths(name, path string, t reflect.Type, within []reflect.Type) {
	if t == nil || slices.Contains(within, t) {
		return
	}
	paths := d.Types[name]
	switch within = append(within, t); t.Kind() {
	case reflect.Pointer:
		if path == "" {
			d.addPaths(name, path, t.Elem(), within)
		}
		return
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return // these are not stored
	case reflect.Struct:
		for f := range t.Fields() {
			d.addPaths(name, path+"."+f.Name, f.Type, within)
			d.addEnum(name, path+"."+f.Name, persist.EnumOf(f))
		}
	case reflect.Map:
		d.addPaths(name, path+"[]key", t.Key(), within)
		d.addPaths(name, path+"[]", t.Elem(), within)
	case reflect.Array:
		paths[fmt.Sprint(path, "[", t.Len(), "]")] = reflect.Array
		d.addPaths(name, path+"[]", t.Elem(), within)
	case reflect.Slice:
		d.addPaths(name, path+"[]", t.Elem(), within)
	default:
	}
	paths[path] = t.Kind()
}

func (d *Description) addEnum(name, path string, values []string) {
	if values == nil {
		return
	}
	if d.Enums[name] == nil {
		d.Enums[name] = map[string][]string{}
	}
	d.Enums[name][path] = values
}

// Refusals returns, for each of another build's types that this one cannot take whole, the reason. A field that it lacks
// is carried along, except within a list. There a build with a higher Version is taken to have removed it on purpose.
func (d *Description) Refusals(other *Description) map[string]string {
	refusals := map[string]string{}
	for name, theirs := range other.Types {
		own, declared := d.Types[name]
		if !declared || len(own) == 0 && len(theirs) > 0 {
			refusals[name] = "it lacks the type"
			continue
		}
		for _, path := range slices.Sorted(maps.Keys(theirs)) {
			kind, has := own[path]
			list, _, inList := strings.Cut(path, "[")
			_, hasList := own[list]
			switch {
			case has && !holds(kind, theirs[path]):
				refusals[name] = fmt.Sprintf("its %s%s is a %v, which cannot hold a %v", name, path, kind, theirs[path])
			case !has && inList && hasList && d.Version <= other.Version:
				refusals[name] = fmt.Sprintf("it lacks %s%s", name, path)
			}
			if reason := enumRefusal(d, other, name, path); reason != "" {
				refusals[name] = reason
			}
		}
	}
	return refusals
}

// enumRefusal lets through values that were added at the end, since a build without them keeps their numbers.
func enumRefusal(d, other *Description, name, path string) string {
	own, theirs := d.Enums[name][path], other.Enums[name][path]
	if persist.Extends(theirs, own) {
		return ""
	}
	for _, value := range theirs {
		if !slices.Contains(own, value) {
			return fmt.Sprintf("its %s%s lacks the value %q", name, path, value)
		}
	}
	return ""
}

// bits has the width of each integer, without its sign.
var bits = map[reflect.Kind]int{
	reflect.Int8: 7, reflect.Int16: 15, reflect.Int32: 31, reflect.Int64: 63, reflect.Int: 63,
	reflect.Uint8: 8, reflect.Uint16: 16, reflect.Uint32: 32, reflect.Uint64: 64, reflect.Uint: 64,
}

func holds(kind, other reflect.Kind) bool {
	isFloat := func(k reflect.Kind) bool { return k == reflect.Float32 || k == reflect.Float64 }
	isSigned := func(k reflect.Kind) bool { return bits[k]%2 == 1 }
	switch {
	case kind == other, isFloat(kind) && (isFloat(other) || bits[other] > 0), kind == reflect.Slice && other == reflect.Array:
		return true
	default:
		return bits[other] > 0 && bits[kind] >= bits[other] && (isSigned(kind) || !isSigned(other))
	}
}
