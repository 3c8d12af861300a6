package main

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"reflect"

	"github.com/afterimage/afterimage/geom"
)

// A call is one of package geom, with the receiver as its first argument.
type call struct{ Args, Results []any }

// printGeom prints calls of every method and function, by name.
func printGeom() error {
	functions := map[string]reflect.Value{
		"Quat.Identity": reflect.ValueOf(geom.Identity), "Quat.AxisAngle": reflect.ValueOf(geom.AxisAngle),
		"Transform.At": reflect.ValueOf(geom.At), "AngleDiff": reflect.ValueOf(geom.AngleDiff),
	}
	for _, receiver := range []any{geom.Vec2{}, geom.Vec3{}, geom.Quat{}, geom.Transform{}, geom.Ray{}, geom.Ray2{}} {
		for method := range reflect.TypeOf(receiver).Methods() {
			functions[reflect.TypeOf(receiver).Name()+"."+method.Name] = method.Func
		}
	}
	calls := map[string][]call{}
	for name, function := range functions {
		random := rand.New(rand.NewPCG(1, 2))
		for i := range 500 {
			var args []reflect.Value
			for t := range function.Type().Ins() {
				args = append(args, reflect.New(t).Elem())
				fill(args[len(args)-1], random, i%2 == 0)
			}
			calls[name] = append(calls[name], call{plain(args), plain(function.Call(args))})
		}
	}
	return json.NewEncoder(os.Stdout).Encode(calls)
}

// fill gives a value random numbers. Whole ones reach the edge cases: zero vectors, parallel rays and equal rotations.
func fill(v reflect.Value, random *rand.Rand, whole bool) {
	switch {
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, random, whole)
		}
		if q, ok := v.Addr().Interface().(*geom.Quat); ok && *q != (geom.Quat{}) {
			*q = q.Normalize()
		}
	case whole:
		v.SetFloat(float64(random.IntN(3) - 1))
	default:
		v.SetFloat(random.Float64()*6 - 2)
	}
}

func plain(values []reflect.Value) []any {
	list := []any{}
	for _, v := range values {
		list = append(list, v.Interface())
	}
	return list
}
