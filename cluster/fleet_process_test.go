//go:build unix

package cluster_test

import (
	"testing"

	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/procs"
)

func TestAKilledServersRoomOpensElsewhere(t *testing.T) {
	f := newTestFleet(t)
	doomed := procs.Start(t, "signs", f.nats.URL(), "doomed")
	visit(t, doomed.Await("url "), "red").wantSign("red", "doomed")
	survivor := f.add("survivor", host.Config{})
	visit(t, survivor.URL(), "red").wantSign("red", "doomed")
	doomed.Kill()
	visitSoon(t, survivor.URL(), "red").wantSign("red", "survivor")
}

func TestAServerPausedPastItsLeaseGivesUpOnlyWhatOthersTook(t *testing.T) {
	f := newTestFleet(t)
	sleeper := procs.Start(t, "signs", f.nats.URL(), "sleeper")
	url := sleeper.Await("url ")
	taken, kept := visit(t, url, "taken"), visit(t, url, "kept")
	taken.wantSign("taken", "sleeper")
	kept.wantSign("kept", "sleeper")
	other := f.add("other", host.Config{})

	sleeper.Pause()
	waitUntil(t, "the sleeper is given up", func() bool { return len(other.Servers()) == 1 })
	successor := visit(t, other.URL(), "taken")
	successor.wantSign("taken", "other")
	sleeper.Continue()

	taken.wantEnd("the room has moved to another server")
	visitSoon(t, url, "taken").wantSign("taken", "other")
	successor.wantSign("taken", "other")
	kept.wantSign("kept", "sleeper")
	waitUntil(t, "the sleeper is back", func() bool { return len(other.Servers()) == 2 })
	if err := sleeper.Quit(); err != nil {
		t.Error(err)
	}
}
