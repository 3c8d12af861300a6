package afterimage_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/afterimage/afterimage"

// linked returns every package that one links, with this module's own as "./name".
func linked(t *testing.T, pkg string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", pkg).Output()
	check(t, err)
	return strings.Fields(strings.ReplaceAll(string(out), module, "."))
}

func TestPackagesLinkNothingAboveThem(t *testing.T) {
	running := []string{"./host", "./connect", "./nettest", "./record", "./inspect", "./metrics", "./cluster"}
	sockets := []string{"net", "./internal/transport/udp", "./internal/transport/websocket", "./internal/transport/webtransport"}
	core := []string{".", "./lockstep", "./internal/link"}
	standAlone := slices.Concat(running, sockets, core)
	const quic, prometheus = "github.com/quic-go/quic-go", "github.com/prometheus/client_golang/prometheus"

	for pkg, forbidden := range map[string][]string{
		"./geom": standAlone, "./bitpack": standAlone, "./fixed": standAlone, "./scene": standAlone,
		".":                        slices.Concat(running, sockets, []string{"./lockstep"}),
		"./lockstep":               slices.Concat(running, sockets),
		"./internal/transport/udp": running,
		"./connect":                {"./host", quic, prometheus},
		"./host":                   {"./connect", prometheus},
	} {
		links := linked(t, pkg)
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

func TestOnlyClusterLinksNATS(t *testing.T) {
	isNATS := func(pkg string) bool { return strings.HasPrefix(pkg, "github.com/nats-io/") }
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Name}} {{.ImportPath}} {{join .Deps \" \"}}",
		"./...").Output()
	check(t, err)
	clusterDoes := false
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, ".")) {
		fields := strings.Fields(line)
		name, pkg, links := fields[0], fields[1], fields[2:]
		switch {
		case !slices.ContainsFunc(links, isNATS):
		case pkg == "./cluster":
			clusterDoes = true
		case name == "main" && slices.Contains(links, "./cluster"), strings.HasPrefix(pkg, "./internal/"):
		default:
			t.Errorf("%s links NATS", pkg)
		}
	}
	if !clusterDoes {
		t.Error("go list does not show that cluster links NATS")
	}
}
