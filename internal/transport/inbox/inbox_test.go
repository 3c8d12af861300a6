package inbox

import (
	"errors"
	"io"
	"testing"
	"time"
)

func TestKeepsTheNewestAndEndsAfterThem(t *testing.T) {
	b := New(3)
	for i := range 10 {
		b.Put([]byte{byte(i)}, time.Unix(int64(i), 0))
	}
	b.End(io.EOF)
	b.End(io.ErrClosedPipe)
	b.Put([]byte{99}, time.Time{})
	for want := 7; want < 10; want++ {
		if payload, arrived, err := b.Take(); err != nil || int(payload[0]) != want || arrived.Unix() != int64(want) {
			t.Fatalf("got %v at %v, %v; want %d", payload, arrived, err, want)
		}
	}
	if payload, _, err := b.Take(); payload != nil || !errors.Is(err, io.EOF) {
		t.Errorf("got %v, %v", payload, err)
	}
}

func TestATakenPayloadSurvivesAFlood(t *testing.T) {
	b := New(2)
	b.Put([]byte("mine"), time.Time{})
	payload, _, _ := b.Take()
	for range 10 {
		b.Put([]byte("junk"), time.Time{})
	}
	if string(payload) != "mine" {
		t.Errorf("it became %q", payload)
	}
}

func TestALongBacklogKeepsItsOrder(t *testing.T) {
	b := New(ServerBacklog)
	b.Put([]byte{0}, time.Time{})
	b.Put([]byte{0}, time.Time{})
	_, _, _ = b.Take() // so that the ring grows while it wraps
	for n := 1; n < ServerBacklog; n++ {
		b.Put([]byte{byte(n)}, time.Time{})
	}
	for n := range ServerBacklog {
		if payload, _, _ := b.Take(); len(payload) != 1 || payload[0] != byte(n) {
			t.Fatalf("payload %d is %v", n, payload)
		}
	}
}
