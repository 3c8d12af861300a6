package netsim_test

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/transport/netsim"
)

const ms = time.Millisecond

var start = time.Unix(1e9, 0)

type arrival struct {
	number int
	delay  time.Duration
}

// run sends n numbered datagrams of 100 bytes, one each interval, and returns all that arrive.
func run(t *testing.T, link *netsim.Link, n int, interval time.Duration) (got []arrival) {
	t.Helper()
	payload, last := make([]byte, 100), start
	receive := func(now time.Time) {
		for d, ok := link.Receive(now); ok; d, ok = link.Receive(now) {
			number := int(binary.LittleEndian.Uint32(d.Payload))
			if d.Arrived.After(now) || d.Arrived.Before(last) || d.Sent.Sub(start) != time.Duration(number)*interval {
				t.Fatalf("at %v got number %d, sent %v, arrived %v, after one at %v", now, number, d.Sent, d.Arrived, last)
			}
			got, last = append(got, arrival{number, d.Arrived.Sub(d.Sent)}), d.Arrived
		}
	}
	for i := range n {
		now := start.Add(time.Duration(i) * interval)
		binary.LittleEndian.PutUint32(payload, uint32(i))
		link.Send(now, payload)
		receive(now)
	}
	for next, ok := link.NextArrival(); ok; next, ok = link.NextArrival() {
		receive(next)
	}
	return got
}

func mustNamed(t testing.TB, name string) netsim.Profile {
	t.Helper()
	profile, err := netsim.Named(name)
	if err != nil {
		t.Fatal(err)
	}
	return profile
}

func TestNamedProfilesBehaveAsStated(t *testing.T) {
	const n = 100_000
	for name, want := range map[string]struct{ fastest, slowest, loss, burst, duplicates float64 }{
		"perfect": {},
		"clean":   {50, 50, 0, 0, 0},
		"average": {40, 60, 0.01, 1.01, 0},
		"bad":     {85, 165, 0.05, 3, 0.01},
		"awful":   {200, 400, 0.25, 1.33, 0.1},
	} {
		link := netsim.NewLink(mustNamed(t, name), 1)
		got := run(t, link, n, 5*ms)
		seen, fastest, slowest := make([]bool, n), time.Hour, time.Duration(0)
		for _, a := range got {
			seen[a.number], fastest, slowest = true, min(fastest, a.delay), max(slowest, a.delay)
		}
		lost, bursts := 0, 0
		for i := range seen {
			if !seen[i] {
				lost++
				if i == 0 || seen[i-1] {
					bursts++
				}
			}
		}
		near := func(what string, got, want, tolerance float64) {
			if math.Abs(got-want) > tolerance*want {
				t.Errorf("%s: %s is %g, want %g", name, what, got, want)
			}
		}
		near("shortest delay", fastest.Seconds()*1000, want.fastest, 0.001)
		near("longest delay", slowest.Seconds()*1000, want.slowest, 0.001)
		near("loss", float64(lost)/n, want.loss, 0.1)
		near("burst length", float64(lost)/float64(max(1, bursts)), want.burst, 0.1)
		near("duplication", float64(len(got))/float64(n-lost)-1, want.duplicates, 0.1)

		ordered := slices.IsSortedFunc(got, func(a, b arrival) int { return a.number - b.number })
		if ordered != (want.fastest == want.slowest) {
			t.Errorf("%s: arrived in order: %v", name, ordered)
		}
		count := func(n int) netsim.Count { return netsim.Count{Datagrams: int64(n), Bytes: 100 * int64(n)} }
		stats := netsim.Stats{
			Sent: count(n), Dropped: count(lost), Duplicated: count(len(got) - n + lost), Received: count(len(got)),
		}
		if link.Stats() != stats {
			t.Errorf("%s: counted %+v, want %+v", name, link.Stats(), stats)
		}
	}
}

func TestAHookChangesOnlyTheDatagramsItPicks(t *testing.T) {
	awful := mustNamed(t, "awful")
	var want []arrival
	for _, a := range run(t, netsim.NewLink(awful, 7), 200, 0) {
		if a.number%2 == 0 {
			want = append(want, arrival{a.number, a.delay + time.Second})
		}
	}
	for seed, same := range map[uint64]bool{7: true, 8: false} {
		link := netsim.NewLink(awful, seed)
		link.SetHook(func(_ time.Time, payload []byte) (time.Duration, bool) { return time.Second, payload[0]%2 == 1 })
		if got := run(t, link, 200, 0); slices.Equal(got, want) != same {
			t.Errorf("seed %d gave %v, against %v", seed, got, want)
		}
	}
}

func TestABottleneckQueuesThenDrops(t *testing.T) {
	profile := netsim.Profile{BytesPerSecond: 10_000, QueueBytes: 300}
	got, want := run(t, netsim.NewLink(profile, 1), 5, 0), []arrival{{0, 10 * ms}, {1, 20 * ms}, {2, 30 * ms}}
	if !slices.Equal(got, want) {
		t.Errorf("a burst gave %v, want %v", got, want)
	}
	if n := len(run(t, netsim.NewLink(profile, 1), 1000, ms)); n < 100 || n > 103 {
		t.Errorf("a second's flood delivered %d datagrams, want 100 and the queue", n)
	}
}

func TestChangesApplyToLaterSends(t *testing.T) {
	link := netsim.NewLink(mustNamed(t, "clean"), 1)
	link.Send(start, []byte("slow "))
	link.SetBlackout(true)
	link.Send(start, []byte("dark "))
	link.SetBlackout(false)
	link.SetProfile(netsim.Profile{Loss: 1, LossBurst: 50})
	link.Send(start, []byte("lost "))
	link.SetProfile(netsim.Profile{LossBurst: 50})
	link.Send(start, []byte("fast "))
	got := ""
	for link.InFlight() > 0 {
		d, _ := link.Receive(start.Add(time.Second))
		got += string(d.Payload)
	}
	if got != "fast slow " {
		t.Errorf("received %q", got)
	}
}

func TestBadProfilesAreExplained(t *testing.T) {
	_, unknown := netsim.Named("wifi")
	for want, err := range map[string]error{
		"perfect, clean, average, bad, awful": unknown,
		"Loss of 5":                           netsim.Profile{Loss: 5}.Validate(),
		"Duplicates of NaN":                   netsim.Profile{Duplicates: math.NaN()}.Validate(),
		"Jitter (-1ms)":                       netsim.Profile{Jitter: -ms}.Validate(),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if err := mustNamed(t, "bad").Validate(); err != nil {
		t.Error(err)
	}
}

// ticker returns a function that sends one datagram, advances a tick and receives.
func ticker(link *netsim.Link) func() {
	now, payload := start, make([]byte, 400)
	return func() {
		link.Send(now, payload)
		now = now.Add(50 * ms)
		for ok := true; ok; {
			_, ok = link.Receive(now)
		}
	}
}

func TestTheSteadyStateAllocatesNothing(t *testing.T) {
	tick := ticker(netsim.NewLink(mustNamed(t, "average"), 1))
	if n := testing.AllocsPerRun(1, func() {
		for range 5000 {
			tick()
		}
	}); n != 0 {
		t.Errorf("%v allocations in 5,000 ticks", n)
	}
}

func BenchmarkSendAndReceive(b *testing.B) {
	tick := ticker(netsim.NewLink(mustNamed(b, "average"), 1))
	for b.Loop() {
		tick()
	}
}
