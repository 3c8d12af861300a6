// This prints the schema of one build of the test server's relay.
package main

import (
	"encoding/json"
	"log"
	"os"
	"os/exec"
)

func main() {
	// With no input, the server stops as soon as it has printed its URLs and its welcome.
	line, err := exec.Command("build/server", "-lease", "1s", "-build", os.Args[1]).Output()
	if err != nil {
		log.Fatal(err)
	}
	var welcome struct{ Schema json.RawMessage }
	if err := json.Unmarshal(line, &[]any{nil, nil, &welcome}); err != nil {
		log.Fatal(err)
	}
	if _, err := os.Stdout.Write(welcome.Schema); err != nil {
		log.Fatal(err)
	}
}
