package main

import (
	"context"
	"testing"
	"time"
)

func TestEveryCoinIsThereAfterTheCrashes(t *testing.T) {
	m := &market{closing: time.Now().Add(5 * time.Second)}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- m.run(ctx) }()
	// The count must hold for longer than a crashed region takes to come back.
	right := m.closing
	for ; time.Since(right) < 3*time.Second && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if m.total() != 2*merchantsEach*coinsEach && time.Now().After(right) {
			right = time.Now()
		}
	}
	if t.Logf("%d crashes", m.crashes.Load()); ctx.Err() != nil {
		t.Errorf("%d coins are left", m.total())
	}
	if cancel(); <-done != nil {
		t.Error("the world has failed")
	}
}
