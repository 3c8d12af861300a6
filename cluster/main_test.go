package cluster_test

import (
	"testing"

	"github.com/afterimage/afterimage/internal/tools/procs"
)

// roles are what the tests can run in processes of their own. Other files may add to them in an init function.
var roles = map[string]procs.Role{"signs": serveSigns}

func TestMain(m *testing.M) {
	procs.Main(roles)
	m.Run()
}
