package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/tools/conformance"
)

// The C# client's own tests compile what this command writes, and play with it.
func TestGenCSPrintsASchemasTypes(t *testing.T) {
	described, err := json.Marshal(conformance.Schema)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, described, 0o600); err != nil {
		t.Fatal(err)
	}
	var out, problems strings.Builder
	if status := run(t.Context(), []string{"gen", "cs", file, "--namespace", "Studio.event"}, console{&out, &problems}); status != 0 {
		t.Fatalf("status %d: %s", status, &problems)
	}
	for _, want := range []string{
		"namespace Studio.@event\n", "public partial struct Ship : global::Afterimage.IEntityData", "public ushort Shots;",
		"public partial struct Sum : global::Afterimage.IRequestData<Total>", "public ulong Huge;", "public double Heading;",
		"public enum MedleyPlainMood : byte", "public MedleyPlainItemsItem[] Items;", `\u00e9meu`,
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %s in:\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), "byte Hidden") || strings.Count(out.String(), "public MedleyPlain Plain;") != 2 {
		t.Errorf("a server's field is there, or two types do not share their struct:\n%s", &out)
	}
	status := run(t.Context(), []string{"gen", "cs", file, "--namespace", "A {} class B"}, console{&out, &problems})
	if status != exitFailure || !strings.Contains(problems.String(), "is not a namespace") {
		t.Errorf("status %d and %q for a bad namespace", status, &problems)
	}
}

func TestCSTypesSurviveAwkwardNames(t *testing.T) {
	odd := []schema.Field{{Name: "a\"); }\n\u2028x(", Kind: schema.KindBool}, {Name: "ToString", Kind: schema.KindBool}}
	types := []*schema.Type{{Name: "GameSchema"}, {Name: "class"}, {Name: "Box[int]", Fields: odd}}
	got := csTypes(&schema.Schema{Entities: types}, "Game")
	for _, want := range []string{
		"struct GameSchema_ ", "struct Class ", "struct Box_int_ ", `TypeName => "Box[int]";`, "public bool ToString_;",
		`A_______x_ = fields.Bool("a\"); }\u000a\u2028x(", A_______x_);`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in:\n%s", want, got)
		}
	}
}
