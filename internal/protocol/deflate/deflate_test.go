package deflate

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
)

var text = bytes.Repeat([]byte("the quick brown fox "), 50)

func TestTextShrinksAndInflatesOnlyWithinTheLimit(t *testing.T) {
	small, ok := Compress(text)
	if !ok || len(small) > len(text)/10 {
		t.Fatalf("%d bytes became %d (%v)", len(text), len(small), ok)
	}
	if got, err := Decompress(small, len(text)); err != nil || !bytes.Equal(got, text) {
		t.Fatalf("got %q, %v", got, err)
	}
	if _, err := Decompress(small, len(text)-1); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Fatalf("got error %v, want one about the limit", err)
	}
	if _, err := Decompress(small[:len(small)/2], len(text)); err == nil {
		t.Fatal("half of the data inflated")
	}
}

func TestNoiseIsLeftAloneAndInflatesWithinTheLimit(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for size := range 300 {
		noise := make([]byte, size)
		_, _ = random.Read(noise) // never fails
		if small, ok := Compress(noise); ok {
			t.Fatalf("%d bytes of noise became %d", size, len(small))
		}
		if got, err := Decompress(noise, 50); err == nil && len(got) > 50 {
			t.Fatalf("%x inflated to %d bytes", noise, len(got))
		}
	}
}
