//go:build unix

package cluster_test

import (
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/tools/procs"
)

func TestAKilledServersRoomOpensElsewhere(t *testing.T) {
	f := newTestFleet(t, shortLease)
	doomed := procs.Start(t, "signs", f.nats.URL(), "doomed")
	joinRoom(t, doomed.Await("url "), "red").wantSign("red", "doomed")
	joinRoom(t, doomed.Await("url "), "forgotten")
	survivor := f.add("survivor", host.Config{})
	joinRoom(t, survivor.URL(), "red").wantSign("red", "doomed")
	doomed.Kill()
	killed := time.Now()
	joinSoon(t, survivor.URL(), "red").wantSign("red", "survivor")
	t.Logf("the room was back after %v, with a lease of %v", time.Since(killed), shortLease)
	waitUntil(t, "the dead server's keys are gone", func() bool {
		return slices.Equal(f.keys(), []string{"room.=red", "server." + survivor.ID()})
	})
}

func TestAServerPausedPastItsLeaseGivesUpOnlyWhatOthersTook(t *testing.T) {
	f := newTestFleet(t, shortLease)
	sleeper := procs.Start(t, "signs", f.nats.URL(), "sleeper")
	url := sleeper.Await("url ")
	taken, kept := joinRoom(t, url, "taken"), joinRoom(t, url, "kept")
	taken.wantSign("taken", "sleeper")
	kept.wantSign("kept", "sleeper")
	other := f.add("other", host.Config{})

	sleeper.Pause()
	successor := joinRoom(t, other.URL(), "taken") // which waits for the lease to run out
	waitUntil(t, "the sleeper's keys are gone", func() bool { return len(f.keys()) == 2 })
	successor.wantSign("taken", "other")
	sleeper.Continue()

	taken.wantEnd("the room has moved to another server")
	joinSoon(t, url, "taken").wantSign("taken", "other")
	successor.wantSign("taken", "other")
	kept.wantSign("kept", "sleeper")
	waitUntil(t, "the sleeper is back, with its room", func() bool { return len(f.keys()) == 4 })
	joinSoon(t, other.URL(), "kept").wantSign("kept", "sleeper")
	if err := sleeper.Quit(); err != nil {
		t.Error(err)
	}
}
