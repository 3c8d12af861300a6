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

// A tickTimer times a server's ticks. It is attached only while its lease lasts.
type tickTimer struct {
	lease          int // ticks
	detach         func()
	began, stepped time.Time
	times          []tickTime
}

// read returns the recent times, oldest first, and renews the lease.
func (timer *tickTimer) read(server *afterimage.Server) []tickTime {
	if timer.lease == 0 {
		*timer = tickTimer{detach: unwrap.Server(server).AddTap(&core.Tap{At: timer.at})}
	}
	timer.lease = leaseSeconds * server.TickRate()
	return slices.Clone(timer.times)
}

func (timer *tickTimer) at(moment core.Moment) {
	switch {
	case moment == core.TickBegan:
		timer.began = time.Now()
	case moment == core.Stepped:
		timer.stepped = time.Now()
	case moment == core.TickEnded && !timer.began.IsZero():
		t := tickTime{Total: millis(time.Since(timer.began)), Step: millis(timer.stepped.Sub(timer.began))}
		timer.times = append(timer.times[max(len(timer.times)+1-keptTicks, 0):], t)
		timer.lease--
		if timer.lease == 0 {
			timer.detach()
		}
	}
}
