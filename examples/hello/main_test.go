package main

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestTheShipArrives(t *testing.T) {
	const asProgram = "HELLO_AS_PROGRAM"
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	program := exec.CommandContext(ctx, os.Args[0], "-test.run=^TestTheShipArrives$")
	program.Env = append(os.Environ(), asProgram+"=1")
	out, err := program.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "the ship is at x = 3.00\n") {
		t.Fatalf("error %v after:\n%s", err, out)
	}
}

func TestItFitsInSixtyLines(t *testing.T) {
	source, err := os.ReadFile("main.go")
	if err != nil {
		t.Fatal(err)
	}
	code := 0
	for line := range strings.Lines(string(source)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "//") {
			code++
		}
	}
	if code > 60 {
		t.Errorf("%d lines of code", code)
	}
}
