package bench

import (
	"reflect"
	"slices"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// A version is one release's schema.
type version[T any] struct {
	schema *afterimage.Schema
	kind   afterimage.EntityType[T]
}

// olderVersion lacks T's last field, and has a coarser position.
func olderVersion[T any](rate int) version[T] {
	fields := slices.Collect(reflect.TypeFor[T]().Fields())
	fields[0].Tag, fields[len(fields)-1].Tag = `net:"position,step=0.1"`, `net:"-"`
	return declare[T](afterimage.NewSchema("bench", rate), fields)
}

// newerVersion has another type, and a finer position.
func newerVersion[T any](rate int) version[T] {
	game := afterimage.NewSchema("bench", rate).Optional("point")
	afterimage.Entities[point](game)
	fields := slices.Collect(reflect.TypeFor[T]().Fields())
	fields[0].Tag = `net:"position,step=0.001"`
	return declare[T](game, fields)
}

// declare adds T to a schema, with other tags than its own.
func declare[T any](game *afterimage.Schema, fields []reflect.StructField) version[T] {
	kind := afterimage.Entities[T](game, afterimage.EntityConfig{Name: reflect.TypeFor[T]().Name()})
	declared := (*registry.Registry)(game).Types().Entities
	declared[len(declared)-1].Go = reflect.StructOf(fields)
	return version[T]{game, kind}
}
