package lockstep

import (
	"testing"

	"github.com/afterimage/afterimage/internal/protocol/link"
)

func TestBacklogIsBounded(t *testing.T) {
	c := newConnection(link.NoConn{}, 20)
	c.enqueue(make([]byte, maxBacklogBytes))
	if c.err != nil {
		t.Fatal(c.err)
	}
	c.enqueue([]byte{0})
	if c.err == nil {
		t.Error("the connection outlives a backlog over the limit")
	}
}
