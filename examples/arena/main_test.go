package main

import (
	"context"
	"strings"
	"testing"
	"time"
)

func TestBotsJoinOverUDP(t *testing.T) {
	var out strings.Builder
	// A slow machine gets longer.
	for length := time.Second / 2; length < 20*time.Second; length *= 2 {
		out.Reset()
		ctx, stop := context.WithTimeout(t.Context(), length)
		err := hostAndPlay(ctx, "localhost:0", 2, &out)
		stop()
		if err == nil && strings.Count(out.String(), ": kills") == 2 {
			return
		}
		t.Log(err)
	}
	t.Fatalf("want two scores, got:\n%s", &out)
}
