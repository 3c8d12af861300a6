package codec

import (
	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/schema"
)

// HasUsual reports whether a layout's records can be Usual.
func HasUsual(l *schema.Layout) bool {
	for i := range l.Motions {
		if m := &l.Motions[i]; isFolded(m) || m.Grain == schema.Float64 {
			return false
		}
	}
	return l.MotionLanes > 0 && len(l.Blobs) == 0
}

// Usual is a short cut for Delta, for an entity that moves on about as forecast and does nothing else. That is most
// of a server's work. base is the newest sample of a basis that is all usable and not OnCourse, and ticks is its age.
// Usual returns the one word that Delta would write, or false.
func Usual(l *schema.Layout, row, base []int32, o *Outlook, ticks int64) (entropy.Word, bool) {
	status := l.Status(row)
	if status != l.Status(base) || status.Resting() || o.sparse || discreteChanged(l, row, base) {
		return entropy.Word{}, false
	}
	d := entropy.NewDraft().Flag(false, chanceUnusual).Flag(false, chanceUnusual/2)
	ahead := o.lead(ticks)
	for i := range l.Motions {
		m := &l.Motions[i]
		_, spare := strideOf(m)
		var s surprise
		var still int
		axes := o.Axes[m.Lane:][:m.Lanes]
		is, was, lane := row[m.Lane:][:len(axes)], base[m.Lane:][:len(axes)], &l.Lanes[m.Lane] // all have its bounds
		for n := range axes {
			a, step := &axes[n], is[n]-was[n]
			if !a.moving {
				if still++; step != 0 {
					return entropy.Word{}, false
				}
				continue
			}
			guess, spread := a.forecast(&ahead)
			widened := s.widen(spread)
			if a.mayHalt(spread) || isHopeless(widened, lane) {
				return entropy.Word{}, false
			}
			nearest := nearestStep(step, guess, spare)
			s.note(nearest<<oneShift-guess, spread)
			d = d.Near(nearest, guess, widened)
		}
		for range still {
			d = d.Flag(false, o.wakeChance(s))
		}
	}
	return d.Word()
}
