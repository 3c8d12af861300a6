package predict

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// An entity outside the set stays on the timeline, and what steps change in it is shown on top. Each edit lasts until a
// receipt tells what the server made of that tick. The server's values then stand in, until the timeline has them too.

// An edit is what one tick did to an entity.
type edit struct {
	tick      int64
	values    bind.Values
	destroyed bool
}

func (e edit) then(later edit) edit {
	return edit{later.tick, e.values.With(later.values), e.destroyed || later.destroyed}
}

// An editLog is all that is shown on top of one entity.
type editLog struct {
	interpolate.Override
	// settled are the server's values as of settledFrame, and pending the edits since, by tick.
	settled      bind.Values
	settledFrame int64
	pending      []edit
	// A receipt was last asked for in the tick asked, and the latest to come is for the tick answered.
	asked, answered int64
	receipts        []replica.Receipt
}

func (log *editLog) sum() edit {
	sum := edit{values: log.settled}
	for _, e := range log.pending {
		sum = sum.then(e)
	}
	return sum
}

// edits is the part of a Predictor that deals with entities outside the set.
type edits struct {
	logs    []*editLog
	logOf   map[*interpolate.RenderedEntity]*editLog
	touches []touch
	ended   []uint64    // the IDs of what the running tick has destroyed
	after   bind.Values // scratch space
}

func (p *Predictor) openLog(e *interpolate.RenderedEntity) *editLog {
	if p.logOf[e] == nil {
		if p.logOf == nil {
			p.logOf = map[*interpolate.RenderedEntity]*editLog{}
		}
		log := &editLog{Override: interpolate.Override{Entity: e}}
		p.logs, p.logOf[e] = append(p.logs, log), log
	}
	return p.logOf[e]
}

func (p *Predictor) addEdit(e *interpolate.RenderedEntity, made edit) {
	log := p.openLog(e)
	log.pending = append(log.pending, made)
	if len(log.pending) > p.MaxReplay+1 { // no replay can come between these
		log.pending[1] = log.pending[0].then(log.pending[1])
		log.pending = slices.Delete(log.pending, 0, 1)
	}
}

func (p *Predictor) undoEditsAfter(tick int64) {
	for _, log := range p.logs {
		log.pending = slices.DeleteFunc(log.pending, func(e edit) bool { return e.tick > tick })
	}
}

// TakeControl is the interpolator's, for an entity that may have edits: it starts from where they show it.
func (p *Predictor) TakeControl(e *interpolate.RenderedEntity, i int) error {
	if log := p.logOf[e]; log != nil {
		p.interpolator.KeepPlace(&log.Override)
		if log.settled = nil; !e.Samples[i].Delegated { // a member's steps run again
			log.pending = nil
		}
	}
	return p.interpolator.TakeControl(e, i)
}

// release hands a member back to the timeline, which is behind s. So the values of s stand in until it gets there.
func (p *Predictor) release(e *interpolate.RenderedEntity, s *replica.Sample) error {
	if e.ChangesParent(e.Search(s.Frame)) {
		e.Confirm(s.Frame, s)
	}
	p.interpolator.ReleaseControl(e)
	log, err := p.openLog(e), p.readTruth(e, s)
	log.settledFrame, log.settled = s.Frame, p.stateOf(e.Type).actualParts.Select(func(v bind.PartValue) bool {
		return v.Place != schema.InMotion && v.Place != schema.InInitial && v.Field.Role != schema.Parent && !v.Field.Reliable
	})
	p.interpolator.Begin(&log.Override, log.settled)
	return err
}

// settleEdits goes by the receipts up to a frame, and returns the first edit that was wrong.
func (p *Predictor) settleEdits(frame int64) (wrong *bind.Mismatch, err error) {
	for _, r := range p.replica.Receipts {
		if e, _ := r.Entity.User.(*interpolate.RenderedEntity); p.logOf[e] != nil {
			log := p.logOf[e]
			log.receipts, log.answered = append(log.receipts, r), p.cadence.Tick(r.Frame)
		}
	}
	p.replica.Receipts = slices.Delete(p.replica.Receipts, 0, len(p.replica.Receipts))
	for _, log := range p.logs {
		e := log.Entity
		i := e.Search(frame)
		if i < 0 || e.Left != 0 {
			continue
		}
		s := &e.Samples[i]
		usable := 0
		for usable < len(log.receipts) && log.receipts[usable].Frame <= frame && log.receipts[usable].Changed <= s.Frame {
			usable++
		}
		if usable > 0 {
			mismatch, settleErr := p.settle(log, s, max(log.receipts[usable-1].Frame, s.Frame))
			wrong, err, log.receipts = cmp.Or(wrong, mismatch), cmp.Or(err, settleErr), log.receipts[usable:]
		}
	}
	return wrong, err
}

// settle takes a sample that is the truth as of a frame.
func (p *Predictor) settle(log *editLog, s *replica.Sample, frame int64) (wrong *bind.Mismatch, err error) {
	var ran edit
	for len(log.pending) > 0 && log.pending[0].tick <= p.cadence.Tick(frame) && !p.Simulation.Awaits(log.pending[0].tick, frame) {
		ran, log.pending = ran.then(log.pending[0]), log.pending[1:]
	}
	if ran.tick == 0 {
		return nil, nil
	}
	e, t := log.Entity, p.stateOf(log.Entity.Type)
	if err := p.readTruth(e, s); err != nil {
		return nil, err
	}
	ran.values.WriteTo(t.predicted)
	if _, wrong = t.compare(ran.values, s.Viewer); ran.destroyed {
		wrong = status{destroyed: true}.compare(e.Type.Name, s)
	}
	edited := log.settled.With(ran.values)
	log.settled = t.actualParts.Select(func(v bind.PartValue) bool {
		early := v.Field.Reliable && !slices.ContainsFunc(edited, v.Equal) // the values before it may be still to come
		return edited.Has(v) && isUpdated(v, s.Viewer) && !early
	})
	log.settledFrame = s.Frame
	predicted, attaches := edited.Parent()
	if actual, _ := log.settled.Parent(); attaches && actual != predicted || e.Controlled() {
		log.settled = nil // the timeline or the game can go on moving it
	}
	return wrong, nil
}

// LiftEdits starts a frame: until ShowEdits, every value is the timeline's own.
func (p *Predictor) LiftEdits() {
	for _, log := range p.logs {
		p.interpolator.Lift(&log.Override)
	}
}

// ShowEdits ends a frame, and hides what has been destroyed.
func (p *Predictor) ShowEdits() {
	p.logs = slices.DeleteFunc(p.logs, func(log *editLog) bool {
		p.show(log)
		done := log.Entity.Gone() || len(log.pending)+len(log.settled) == 0
		if done {
			delete(p.logOf, log.Entity)
		}
		return done
	})
	for m := range p.members {
		if m.destroyed {
			p.interpolator.Hide(m.RenderedEntity)
		}
	}
	p.interpolator.FinishHiding(p.isDestroyed)
}

func (p *Predictor) show(log *editLog) {
	if _, attaches := log.sum().values.Parent(); attaches && !log.Entity.Controlled() {
		p.interpolator.EndHandover(log.Entity) // on screen it has changed parents already
	}
	if p.interpolator.Time >= float64(p.cadence.Tick(log.settledFrame)) {
		if slices.ContainsFunc(log.settled, func(v bind.PartValue) bool { return v.Place == schema.InMotion }) {
			p.interpolator.EndFade(log.Entity) // of a move that has been on screen
		}
		log.settled = nil
	}
	sum := log.sum()
	p.interpolator.Apply(&log.Override, sum.values)
	if sum.destroyed {
		p.interpolator.Hide(log.Entity)
	}
}

func (p *Predictor) isDestroyed(e *interpolate.RenderedEntity) bool {
	if m := p.memberOf(e); m != nil {
		return m.destroyed
	}
	return p.logOf[e] != nil && slices.ContainsFunc(p.logOf[e].pending, func(e edit) bool { return e.destroyed })
}
