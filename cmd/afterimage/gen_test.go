package main

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/tools/conformance"
)

// The client's own tests are type-checked against this file.
const conformanceTypings = "../../clients/typescript/test/testdata/game.ts"

func TestGenTSPrintsAServersTypings(t *testing.T) {
	game, err := conformance.New(1, afterimage.ServerConfig{})
	if err != nil {
		t.Fatal(err)
	}
	h, err := host.Listen(game.Server, host.Config{Addr: "127.0.0.1:0", Authenticate: func(r *http.Request) (any, error) {
		if r.Header.Get("Cookie") != "a=b; c=d" {
			return nil, errors.New("who are you?")
		}
		return "tool", nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	want, err := os.ReadFile(conformanceTypings)
	if err != nil {
		t.Fatal(err)
	}

	var out, problems strings.Builder
	status := run(t.Context(), []string{"gen", "ts", h.URL(), "--header", "Cookie: a=b; c=d"}, console{&out, &problems})
	if status != 0 || out.String() != string(want) {
		t.Fatalf("status %d, %s; %s should be:\n%s", status, &problems, conformanceTypings, &out)
	}
	for url, cause := range map[string]string{
		h.URL(): "who are you?", h.URL() + "/elsewhere": "not from a join route", "localhost": "not a server's URL",
	} {
		problems.Reset()
		status := run(t.Context(), []string{"gen", "ts", url}, console{&out, &problems})
		if status != exitFailure || !strings.Contains(problems.String(), cause) {
			t.Errorf("%s: status %d and %q, want a failure that says %q", url, status, &problems, cause)
		}
	}
}

func TestTypingsSurviveAwkwardNames(t *testing.T) {
	odd := []schema.Field{{Name: "a: 1 }\nalert()", Kind: schema.KindBool}}
	got := typings(&schema.Schema{Entities: []*schema.Type{{Name: "Game"}, {Name: "class"}, {Name: "Box[int]", Fields: odd}}})
	for _, want := range []string{"Game: Game_;", "class: Class;", `"Box[int]": Box_int_;`, `"a: 1 }\nalert()": boolean;`} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in:\n%s", want, got)
		}
	}
}
