package inspect

import (
	"slices"
	"time"

	"github.com/afterimage/afterimage"
	core "github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/unwrap"
)

const (
	// leaseSeconds is for how long after a reading the measuring goes on, in case the page asks again.
	leaseSeconds = 3
	keptTicks    = 200
)

// A tickTime is in milliseconds. Step is the part up to the end of the game's step, and the rest is replication.
type tickTime struct {
	Total float64 `json:"total"`
	Step  float64 `json:"step"`
}

func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// A stopwatch times a server's ticks. It is attached only while its lease lasts.
type stopwatch struct {
	lease          int // ticks
	detach         func()
	began, stepped time.Time
	times          []tickTime
}

// read returns the recent times, oldest first, and renews the lease.
func (w *stopwatch) read(server *afterimage.Server) []tickTime {
	if w.lease == 0 {
		*w = stopwatch{detach: unwrap.Server(server).AddTap(&core.Tap{At: w.note})}
	}
	w.lease = leaseSeconds * server.TickRate()
	return slices.Clone(w.times)
}

func (w *stopwatch) note(moment core.Moment) {
	switch {
	case moment == core.TickBegan:
		w.began = time.Now()
	case moment == core.Stepped:
		w.stepped = time.Now()
	case moment == core.TickEnded && !w.began.IsZero():
		t := tickTime{Total: millis(time.Since(w.began)), Step: millis(w.stepped.Sub(w.began))}
		w.times = append(w.times[max(len(w.times)+1-keptTicks, 0):], t)
		if w.lease--; w.lease == 0 {
			w.detach()
		}
	}
}
