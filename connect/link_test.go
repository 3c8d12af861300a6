package connect_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestAClientLinksNoServerTransportAndNoQUIC(t *testing.T) {
	path := filepath.Join(t.TempDir(), "client")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", path, "./testdata/client")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{ // a binary names its functions, for stack traces
		"transport/udp.Dial": true, "transport/websocket.Dial": true,
		"transport/udp.(*Listener)": false, "transport/udp.(*handshaker)": false, "transport/websocket.Serve": false,
		"quic-go": false, "afterimage/host.": false,
	} {
		if bytes.Contains(binary, []byte(name)) != want {
			t.Errorf("%s is linked: %v", name, !want)
		}
	}
}
