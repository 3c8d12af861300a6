package natsd

import (
	"os"
	"strings"
	"testing"
)

func TestATakenPortIsNamedAndATemporaryDirectoryRemoved(t *testing.T) {
	s, err := Start("", 0)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Start(t.TempDir(), s.port); err == nil || !strings.Contains(err.Error(), "listening on port") {
		t.Errorf("on a taken port: %v", err)
	}
	if err := s.Close(); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(s.dir); !os.IsNotExist(err) {
		t.Errorf("the directory: %v", err)
	}
}
