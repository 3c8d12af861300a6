package server

import (
	"time"

	"github.com/afterimage/afterimage/internal/server/overload"
)

// shedLogGap is the least time between two reports that shedding has started.
const shedLogGap = time.Minute

// Stats has the fields of the public ServerStats.
type Stats struct {
	Load, SendLoad            float64
	ShedLevel                 int
	NearInterval, FarInterval time.Duration
}

// Stats returns the server's figures.
func (s *Server) Stats() Stats {
	load, plan := s.overload.Load(), s.overload.Plan()
	lasts := func(frames int) time.Duration {
		return time.Duration(frames) * time.Second / time.Duration(s.config.SendRate)
	}
	return Stats{load.Total(), load.Send, plan.Level, lasts(plan.Period), lasts(plan.FullPeriod)}
}

// Overload returns what decides on shedding, for the project's own tools.
func (s *Server) Overload() *overload.Controller { return s.overload }

// A shedLog is what has been logged of shedding.
type shedLog struct {
	open     bool // a start has been, and not yet its end
	openedAt time.Time
}

func (s *Server) logShedding() {
	l, shedding := &s.shedLog, s.source.Shed.Level > 0
	if shedding && !l.open && (l.openedAt.IsZero() || s.now.Sub(l.openedAt) >= shedLogGap) {
		stats := s.Stats()
		s.config.Logger.Warn("afterimage: the server is overloaded, and sends state less often",
			"shed_level", stats.ShedLevel, "load", stats.Load, "near", stats.NearInterval, "far", stats.FarInterval)
		l.open, l.openedAt = true, s.now
	} else if !shedding && l.open {
		s.config.Logger.Info("afterimage: the server sends state at the full rate again", "after", s.now.Sub(l.openedAt))
		l.open = false
	}
}
