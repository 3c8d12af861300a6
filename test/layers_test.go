package test

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/afterimage/afterimage"

// layers go from the bottom up. A package may import only from earlier rows, and is in the first that matches it.
var layers = []string{
	"geom transport internal/prefetch internal/sealed internal/schema/quantize",
	"bitpack fixed scene internal/schema internal/files/atomicfile internal/files/varint internal/files/trace",
	"internal/schema/pose internal/files/persist",
	"internal/schema/bind",
	"internal/schema/registry internal/files/recording",

	"internal/protocol/clock internal/protocol/deflate internal/protocol/entropy internal/protocol/link internal/protocol/patch",
	"internal/protocol/codec",
	"internal/protocol/wire",
	"internal/protocol/message internal/protocol/uplink internal/lockstep/tickinput",

	"internal/server/history internal/server/input internal/server/overload internal/server/parallel internal/server/tickcall",
	"internal/server/world",
	"internal/server/interest",
	"internal/server/snapshot",
	"internal/server/rewind",
	"internal/server",
	"internal/server/checkpoint",

	"internal/client/input internal/client/redial internal/client/replica",
	"internal/client/interpolate",
	"internal/client/predict",
	"internal/client internal/lockstep/rollback",

	"internal/transport/inbox internal/transport/netcode internal/transport/netsim internal/transport/wait",
	"internal/transport/async internal/transport/fragment internal/transport/pipe internal/transport/udp",
	"internal/transport/join",
	"internal/transport/browser internal/transport/websocket internal/transport/webtransport",

	".",
	"lockstep internal/unwrap internal/rooms",
	"internal/audit",
	"connect host inspect metrics nettest record",

	"internal/cluster/build internal/cluster/forward internal/cluster/natsd internal/cluster/partition",
	"internal/cluster/ledger internal/cluster/mirror",
	"internal/cluster/region",
	"cluster",
}

// programs may import anything, and only each other may import them.
const programs = "cmd/* cmd/*/internal/* examples/* examples/*/* internal/tools/* internal/tools/*/* web/*/* clients/*/*/* api docs test"

// list runs go list, and writes this module's packages as "./name".
func list(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list", "-C", ".."}, args...)...).Output()
	check(t, err)
	return strings.ReplaceAll(string(out), module, ".")
}

func layerOf(pkg string) int {
	return slices.IndexFunc(append(layers, programs), func(row string) bool {
		return slices.ContainsFunc(strings.Fields(row), func(pattern string) bool {
			matches, _ := path.Match(pattern, path.Clean(pkg))
			return matches
		})
	})
}

// endOf returns "server" or "client" for the packages of either end, and otherwise "".
func endOf(pkg string) string {
	for _, end := range []string{"server", "client"} {
		if strings.HasPrefix(pkg+"/", "./internal/"+end+"/") {
			return end
		}
	}
	return ""
}

func TestImportsPointDownward(t *testing.T) {
	for line := range strings.Lines(list(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		names := strings.Fields(line)
		pkg, layer := names[0], layerOf(names[0])
		if layer < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		for _, imported := range names[1:] {
			switch end := endOf(imported); {
			case !strings.HasPrefix(imported, ".") || layer == len(layers):
			case layerOf(imported) >= layer:
				t.Errorf("%s imports %s, which is not below it", pkg, imported)
			case end != "" && end != endOf(pkg) && layer < layerOf("."):
				t.Errorf("%s imports %s; only the typed API and what is above it may reach into an end", pkg, imported)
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
