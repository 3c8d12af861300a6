package nettest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/audit"
)

// Smoothness is how far a picture departs from the paths that its entities take on the server, in the game's units.
// Each frame is compared with a second of the path on either side, so delay and prediction are no flaw.
type Smoothness struct {
	// Overshoot is how far from its path an entity is drawn, as when it runs on into a wall.
	Overshoot float32
	// Backward is how far on end it moves against every way that it really goes.
	Backward float32
	// Leap is how much further it moves in one frame than three times its top speed would take it.
	Leap float32
}

// A Watcher measures the Smoothness of one player's picture. It judges a frame once the server has run for another
// second. Around a teleport it looks only for Overshoot.
type Watcher struct {
	picture *audit.Picture
	stopped bool
}

// Watch starts to measure how the player draws some of the server's entities, or else all that have a position.
func (p *Player) Watch(only ...afterimage.Entity) *Watcher {
	ids := make([]uint64, len(only))
	for i, e := range only {
		ids[i] = uint64(e)
	}
	w := &Watcher{picture: p.audit.WatchPicture(ids)}
	p.watchers = append(p.watchers, w)
	return w
}

// Stop leaves out all later frames.
func (w *Watcher) Stop() { w.stopped = true }

// Worst returns the largest flaws so far.
func (w *Watcher) Worst() Smoothness {
	return Smoothness{w.picture.Overshoot.Distance, w.picture.Backward.Distance, w.picture.Leap.Distance}
}

// Check returns an error for each flaw beyond its limit, or if there has been nothing to judge.
func (w *Watcher) Check(limits Smoothness) error {
	if w.picture.Judged == 0 {
		return errors.New("nettest: no frame was judged; keep an entity with a position in view for over a second")
	}
	check := func(flaw audit.Flaw, limit float32, what string) error {
		if flaw.Distance <= limit {
			return nil
		}
		return fmt.Errorf("nettest: in tick %d entity %d %s by %.3f, over the limit of %.3f",
			flaw.Tick, flaw.Entity, what, flaw.Distance, limit)
	}
	return errors.Join(
		check(w.picture.Overshoot, limits.Overshoot, "was off its path"),
		check(w.picture.Backward, limits.Backward, "moved backwards"),
		check(w.picture.Leap, limits.Leap, "leapt"),
	)
}

// update is the player's frame.
func (p *Player) update(localTime time.Time) error {
	err := p.Client.Update(localTime)
	for _, w := range p.watchers {
		if !w.stopped {
			w.picture.RecordFrame(p.network.now)
		}
	}
	return err
}

func (p *Player) recordTick(tick int64) {
	p.audit.Record(p.peer)
	p.watchers = slices.DeleteFunc(p.watchers, func(w *Watcher) bool {
		w.picture.RecordTick(tick)
		return w.stopped && w.picture.Done()
	})
}
