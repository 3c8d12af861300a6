package cluster

import (
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// renewal is what a watch delivers when a server with a lease of 5 s renews.
type renewal struct {
	jetstream.KeyValueEntry
	id string
}

func (r renewal) Key() string                   { return serverKeys + r.id }
func (renewal) Revision() uint64                { return 1 }
func (renewal) Operation() jetstream.KeyValueOp { return jetstream.KeyValuePut }

func (renewal) Value() []byte {
	value, _ := json.Marshal(memberStatus{Lease: 5 * time.Second})
	return value
}

func TestSilenceCountsOnlyWhileOwnRenewalsComeBack(t *testing.T) {
	for name, c := range map[string]struct {
		disturb func(*nats.Conn)
		seconds int
	}{
		"undisturbed":        {func(*nats.Conn) {}, 6},
		"an outage or pause": {func(*nats.Conn) { time.Sleep(time.Hour) }, 11},
		"a quick reconnect":  {func(conn *nats.Conn) { conn.Reconnects++ }, 11},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := &Member{id: "own", conn: &nats.Conn{}, config: Config{Lease: 5 * time.Second}}
			r := newRoster(m)
			r.byID = map[string]*rosterEntry{}
			r.record(r.byID, renewal{id: "silent"})
			r.record(r.byID, renewal{id: m.id})
			c.disturb(m.conn)
			seconds := 0
			for r.record(r.byID, renewal{id: m.id}); len(r.overdue()) == 0 && seconds < 100; seconds++ {
				time.Sleep(time.Second)
				r.record(r.byID, renewal{id: m.id})
			}
			if seconds != c.seconds {
				t.Errorf("%s: overdue after %d s, want %d", name, seconds, c.seconds)
			}
		})
	}
}

func TestAKeyThatTurnsUpBetweenWatchesCountsOnlyOnceItsServerRenews(t *testing.T) {
	r := newRoster(&Member{id: "own"})
	watch := func(ids ...string) {
		list := map[string]*rosterEntry{}
		for _, id := range ids {
			r.record(list, renewal{id: id})
		}
		r.adopt(list)
	}
	expect := func(when string, count int) {
		t.Helper()
		if len(r.servers()) != count || len(r.builds()) != count {
			t.Errorf("%s: it lists %v and %v, want %d", when, r.servers(), r.builds(), count)
		}
	}
	watch("steady")
	expect("in the first list", 1)
	for range 2 {
		watch("steady", "revived")
		expect("in a later list", 1)
	}
	if r.lastEcho = time.Now().Add(time.Minute); len(r.overdue()) != 2 {
		t.Error("its key would stay for good")
	}
	r.record(r.byID, renewal{id: "revived"})
	expect("after a renewal", 2)
}
