package cluster_test

import (
	"flag"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/tools/procs"
)

// roles are what the tests can run in processes of their own. Other files may add to them in an init function.
var roles = map[string]procs.Role{"signs": serveSigns}

func TestMain(m *testing.M) {
	procs.Main(roles)
	m.Run()
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("under the race detector, its processes starve each other of their leases")
	}
}

// Times depend on the machine, so they are logged, and held to their targets only on request.
var timed = flag.Bool("timed", false, "use the default lease, and fail a world that is slow; needs an idle machine")

func testLease() time.Duration {
	if *timed {
		return 5 * time.Second
	}
	return 2 * time.Second
}

func within(t *testing.T, what string, took, limit time.Duration) {
	t.Helper()
	if t.Logf("%s: %v", what, took.Round(time.Millisecond)); *timed && took > limit {
		t.Errorf("the limit is %v", limit)
	}
}
