package test

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/afterimage/afterimage"

// layers go from the top down, as in docs/architecture.md. A package is in the first that matches it.
var layers = [][]string{
	{"./test", "./cmd/*", "./examples/*", "./examples/*/*", "./internal/tools/*", "./web/*/*", "./clients/*/*/*", "./api", "./docs"},
	{"./cluster", "./internal/cluster/*"},
	{"./host", "./connect", "./nettest", "./record", "./inspect", "./metrics", "./internal/rooms", "./internal/audit", "./internal/unwrap"},
	{"./internal/transport/[^ip]*", "./internal/transport/pump"},
	{".", "./lockstep"},
	{"./internal/*", "./internal/*/[^q]*"},
	{"./geom", "./bitpack", "./fixed", "./scene", "./transport", "./internal/schema/quantize"},
}

// list runs go list, and writes this module's packages as "./name".
func list(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list", "-C", ".."}, args...)...).Output()
	check(t, err)
	return strings.ReplaceAll(string(out), module, ".")
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(patterns []string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, pkg)
			return matches
		})
	})
}

func TestImportsPointDownward(t *testing.T) {
	for line := range strings.Lines(list(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		names := strings.Fields(line)
		if layerOf(names[0]) < 0 {
			t.Errorf("%s is in no layer", names[0])
		}
		for _, imported := range names[1:] {
			if strings.HasPrefix(imported, ".") && layerOf(imported) < layerOf(names[0]) {
				t.Errorf("%s imports %s, which is above it", names[0], imported)
			}
		}
	}
}

func TestAProgramLinksOnlyWhatItUses(t *testing.T) {
	const quic, prometheus = "github.com/quic-go/quic-go", "github.com/prometheus/client_golang/prometheus"
	const nats = "github.com/nats-io/nats.go"
	for pkg, forbidden := range map[string][]string{
		".":          {"net", "./lockstep"},
		"./lockstep": {"net"},
		"./connect":  {"./host", quic, prometheus, nats},
		"./host":     {"./connect", prometheus, nats},
		"./metrics":  {quic, nats},
	} {
		links := strings.Fields(list(t, "-deps", pkg))
		if !slices.Contains(links, pkg) {
			t.Fatalf("go list does not name %s among its own packages", pkg)
		}
		for _, other := range forbidden {
			if slices.Contains(links, other) {
				t.Errorf("%s links %s", pkg, other)
			}
		}
	}
}
