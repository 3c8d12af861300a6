package bots

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
)

// A Spread sums up samples, to within 2%.
type Spread struct {
	Count  int     `json:"count"`
	Median float64 `json:"median"`
	P99    float64 `json:"p99"`
	Worst  float64 `json:"worst"`
}

// A Report is what the bots experienced.
type Report struct {
	Bots    int     `json:"bots"`
	Seconds float64 `json:"seconds"`
	// Refusals are joins that failed, and Drops connections that ended before their bot meant to leave.
	Refusals Reasons `json:"refusals,omitempty"`
	Drops    Reasons `json:"drops,omitempty"`

	// Join runs from the request to the first packet, and Load to having all that is in view.
	Join Spread `json:"joinMs"`
	Load Spread `json:"loadMs"`
	// These have a sample for each bot in each second.
	RoundTrip Spread `json:"roundTripMs"`
	Delay     Spread `json:"delayMs"`
	Loss      Spread `json:"lossPercent"`
	Download  Spread `json:"downloadBytesPerSecond"`
	Stalls    Spread `json:"stallMs"`

	// These are means for one connected bot.
	Upload   float64 `json:"uploadBytesPerSecond"`
	Updates  float64 `json:"updatesPerSecond"`
	Messages float64 `json:"messagesPerSecond"`
}

func (s *stats) report(bots int, elapsed time.Duration) *Report {
	rate := func(n int64) float64 { return float64(n) / max(s.played, 1).Seconds() }
	return &Report{
		Bots: bots, Seconds: elapsed.Seconds(), Refusals: s.refusals, Drops: s.drops,
		Join: s.join.spread(), Load: s.load.spread(), RoundTrip: s.roundTrip.spread(), Delay: s.delay.spread(),
		Loss: s.loss.spread(), Download: s.download.spread(), Stalls: s.stall.spread(),
		Upload: rate(s.sent), Updates: rate(s.updates), Messages: rate(s.messages),
	}
}

// Err is for a run in which no bot got in, or any was dropped.
func (r *Report) Err() error {
	switch {
	case r.Join.Count == 0:
		return errors.New("no bot got into the game")
	case len(r.Drops) > 0:
		return fmt.Errorf("%d connections were dropped", r.Drops.Total())
	}
	return nil
}

func (r *Report) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%d bots for %.0f s: %d joins, %d refused, %d dropped, %d stalls\n",
		r.Bots, r.Seconds, r.Join.Count, r.Refusals.Total(), r.Drops.Total(), r.Stalls.Count)
	r.Refusals.write(&b, "refused")
	r.Drops.write(&b, "dropped")
	if r.Join.Count == 0 {
		return b.String()
	}
	fmt.Fprintf(&b, "\n%-18s %9s %9s %9s\n", "", "median", "99%", "worst")
	r.Join.write(&b, "join (ms)")
	r.Load.write(&b, "world loaded (ms)")
	r.RoundTrip.write(&b, "round trip (ms)")
	r.Delay.write(&b, "delay (ms)")
	r.Loss.write(&b, "loss (%)")
	r.Download.write(&b, "download (B/s)")
	r.Stalls.write(&b, "stall (ms)")
	fmt.Fprintf(&b, "\nEach second, a bot got %.0f entity updates and %.1f messages, and sent %.0f bytes.\n",
		r.Updates, r.Messages, r.Upload)
	return b.String()
}

func (s Spread) write(w io.Writer, name string) {
	if s.Count > 0 {
		fmt.Fprintf(w, "%-18s %9.1f %9.1f %9.1f\n", name, s.Median, s.P99, s.Worst)
	}
}

// write quotes each reason, which a server may have filled with a terminal's control codes.
func (r Reasons) write(w io.Writer, what string) {
	for _, reason := range slices.Sorted(maps.Keys(r)) {
		fmt.Fprintf(w, "  %d %s: %q\n", r[reason], what, reason)
	}
}
