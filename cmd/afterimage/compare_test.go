package main

import (
	"encoding/json"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/afterimage/afterimage"
)

func TestCompareSaysWhetherTwoSchemasCanPlay(t *testing.T) {
	before, after := afterimage.NewSchema("g", 20), afterimage.NewSchema("g", 20)
	afterimage.Entities[struct{ Hull int8 }](before, afterimage.EntityConfig{Name: "Ship"})
	afterimage.Entities[struct{ Hull, Fuel int8 }](after, afterimage.EntityConfig{Name: "Ship"})
	oldJSON, _ := json.Marshal(before)
	newJSON, _ := json.Marshal(after)
	redirected, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(string(newJSON) + "\r\n")
	older, newer := saved(t, string(oldJSON)), saved(t, redirected)

	out, _ := command(t, 0, "compare", newer, older)
	contains(t, out, "bridged Ship.Fuel: only the server has it", "can play")
	command(t, exitFailure, "compare", "--exact", newer, older)
	out, _ = command(t, exitFailure, "compare", older, newer)
	contains(t, out, "BREAKS  Ship.Fuel")
	_, problem := command(t, exitFailure, "compare", older, saved(t, "{}"))
	contains(t, problem, "is not a schema")
}
