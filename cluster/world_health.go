package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// stuckAfter is how long a region may go without a tick before the health route reports it.
const stuckAfter = 5 * time.Second

// trouble says what is wrong, for the health route. It is total if the server has no region that plays, since a restart
// for the sake of one would interrupt the others. It never waits for NATS.
func (w *World) trouble() (reason string, total bool) {
	var reasons []string
	playing := false
	for _, h := range w.heldRegions() {
		problem, plays := h.trouble()
		if playing = playing || plays; problem != "" {
			reasons = append(reasons, fmt.Sprint("region ", h.index, " ", problem))
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, index := range slices.Sorted(maps.Keys(w.failedAt)) {
		if time.Since(w.failedAt[index]) < 2*faultWait+preferredClaimTime {
			reasons = append(reasons, fmt.Sprint("region ", index, " has just failed, and the log says why"))
		}
	}
	if !w.cutOffAt.IsZero() && time.Since(w.cutOffAt) > w.member.config.Lease {
		reasons = append(reasons, fmt.Sprint("the world's records in NATS cannot be read or written: ", w.cutOffBy))
	}
	const mostReasons = 4
	return strings.Join(reasons[:min(len(reasons), mostReasons)], "; "), len(reasons) > 0 && !playing
}

func (h *heldRegion) trouble() (problem string, plays bool) {
	waited, storing := h.holder.Storing()
	switch ticked := h.tickedAt.Load(); {
	case !h.holder.Valid():
		return fmt.Sprint("is paused, since its lease cannot be renewed: ", h.whyUnstored()), false
	case ticked == nil && time.Since(h.heldAt) > stuckAfter:
		return fmt.Sprint("has been opening for ", time.Since(h.heldAt).Round(time.Second)), false
	case ticked == nil:
		return "", false
	case time.Since(*ticked) > stuckAfter:
		return fmt.Sprint("has begun no tick for ", stuckAfter), false
	case storing && waited > h.slowCheckpoint():
		return fmt.Sprint("has waited ", waited.Round(time.Second), " to store its checkpoint: ", h.whyUnstored()), true
	}
	return "", true
}

// slowCheckpoint is how long one may take to be stored before that is reported.
func (h *heldRegion) slowCheckpoint() time.Duration {
	return max(h.config.CheckpointInterval, h.member.config.Lease)
}

func (h *heldRegion) whyUnstored() error {
	return cmp.Or(h.holder.WriteError(), errors.New("NATS is slow to answer"))
}

func (w *World) noteLedger(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cutOffBy = err; err == nil {
		w.cutOffAt = time.Time{}
	} else if w.cutOffAt.IsZero() {
		w.cutOffAt = time.Now()
	}
}
