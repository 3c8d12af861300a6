// Package predict runs a set of entities ahead of the server, so that inputs show at once, and reconciles them with it.
//
// The set moves as one: it is checked against one server tick, and if any member was wrong, all go back to that tick
// and the inputs since are replayed. Start reading at Predictor.Reconcile; each frame then calls Advance and Draw.
// scope.go has what a step may do, and edit.go what becomes of its changes to entities outside the set.
//
// It draws towards a preview of the tick under way, so that an input shows in its own frame at any frame rate. Silence
// confirms no edit, since a record may be lost or held back by a tier; so it asks for a receipt.
package predict

import (
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A Pass says why a tick is being run.
type Pass uint8

// The passes.
const (
	First Pass = iota
	Replay
	// Preview runs the tick under way with the input so far, only to draw towards it.
	Preview
)

// A Simulation is what a Predictor runs.
type Simulation interface {
	Step(tick int64, pass Pass)
	// Save and Restore cover whatever the step keeps outside the members, as of the end of a tick.
	Save(tick int64)
	Restore(tick int64)
	// Awaits reports whether the server may not have run the press of a tick by a frame.
	Awaits(tick, frame int64) bool
	// Delegate gives the game an entity that has been delegated to the client, as of its i-th sample.
	Delegate(e *interpolate.RenderedEntity, i int) error
	// Request sends the server a message of wire's control.go.
	Request(m *wire.Message)
	// Mispredicted hears of each correction.
	Mispredicted(wire.Misprediction)
}

// A TypeSet is the members of one type.
type TypeSet struct {
	View    *interpolate.TypeView
	Type    *replica.Type
	Members []*Member
	// Filter, if set, says which of other clients' entities to predict.
	Filter func(id uint64, value unsafe.Pointer) bool

	byEntity map[*interpolate.RenderedEntity]*Member
	spare    []*state
	// requested has the last frame in which the Filter accepted each entity that the server was asked for.
	requested map[*interpolate.RenderedEntity]int64
	sorted    orderVersion
	awake     []*Member // scratch space
}

// Stats counts corrections, and sums how far they moved the present.
type Stats struct {
	Corrections int64
	Distance    float64
}

// A Predictor keeps the set.
type Predictor struct {
	Sets       []*TypeSet // by type; nil for those not predicted
	Simulation Simulation
	Stats      Stats
	// MaxReplay bounds the ticks of one replay. A correction beyond SnapDistance is not smoothed.
	MaxReplay    int
	SnapDistance float64

	interpolator *interpolate.Interpolator
	replica      *replica.Replica
	cadence      clock.Cadence
	types        []typeState
	edits
	// tick is the last that was run, and confirmed the frame last checked against.
	tick, confirmed int64
	running         int64
	oldestSaved     int64 // that the Simulation can still restore
	pass            Pass
	previewStale    bool
	spawned         []int // by type, in the tick being run
	drawnAt         float64
	scratch         []float64
}

// Use gives the Predictor its interpolator, and is called again when that has changed servers.
func (p *Predictor) Use(interpolator *interpolate.Interpolator, cadence clock.Cadence, r *replica.Replica) {
	p.interpolator, p.replica, p.cadence, p.confirmed = interpolator, r, cadence, 0
	p.spawned, p.types = make([]int, len(r.Types)), make([]typeState, len(r.Types))
	for i, t := range p.Sets {
		if t != nil {
			t.Type, t.requested, t.sorted = r.Types[i], nil, orderVersion{}
		}
	}
	for _, log := range p.logs {
		log.asked, log.receipts = 0, nil
	}
}

// Forget drops all that is predicted, when the Interpolator is replaced.
func (p *Predictor) Forget() {
	for _, t := range p.Sets {
		if t != nil {
			*t = TypeSet{View: t.View, Filter: t.Filter}
		}
	}
	p.edits, p.previewStale = edits{}, true
}

func (p *Predictor) members(yield func(*Member) bool) {
	for _, t := range p.Sets {
		if t == nil {
			continue
		}
		for _, m := range t.Members {
			if !yield(m) {
				return
			}
		}
	}
}

// Advance runs every tick up to the given one.
func (p *Predictor) Advance(tick int64) {
	if tick-p.tick > int64(p.MaxReplay) {
		p.skipTo(tick - 1) // too far to be worth it
	}
	for p.tick < tick {
		p.tick++
		p.run(p.tick, First)
	}
	p.askForReceipts()
}

// skipTo takes the present state for that of another tick. The next correction puts it right.
func (p *Predictor) skipTo(tick int64) {
	p.tick = tick
	for m := range p.members {
		m.clearHistory()
		m.record(tick, p.MaxReplay)
	}
	p.oldestSaved = tick
	p.Simulation.Save(tick)
}

// restore takes the Simulation back to a tick. If it cannot have kept that, its present state stands in.
func (p *Predictor) restore(tick int64) {
	if tick >= p.oldestSaved {
		p.Simulation.Restore(tick)
		return
	}
	p.oldestSaved = tick
	p.Simulation.Save(tick)
}

// SetBack undoes the ticks after one, since the server has not got that far.
func (p *Predictor) SetBack(tick int64) error {
	if tick >= p.tick {
		return nil
	}
	p.tick, p.confirmed, p.drawnAt, p.previewStale = tick, 0, float64(tick), true
	p.undoEditsAfter(tick)
	for m := range p.members {
		m.corrected, m.fadeEnd = true, 0
		if m.Born == 0 && wire.OriginTick(m.origin) > tick {
			p.interpolator.Remove(m.RenderedEntity)
		}
		if then := m.at(tick); then != nil {
			if err := m.goBackTo(then); err != nil {
				return err
			}
		}
		m.record(tick, p.MaxReplay+1)
	}
	p.restore(tick)
	return nil
}

func (p *Predictor) run(tick int64, pass Pass) {
	p.running, p.pass, p.previewStale = tick, pass, true
	clear(p.spawned)
	p.Simulation.Step(tick, pass)
	p.clearRefsToEnded()
	p.endTouches()
	if pass == Preview {
		return
	}
	for m := range p.members {
		if !m.absent {
			m.record(tick, p.MaxReplay+1)
		}
	}
	p.oldestSaved = max(p.oldestSaved, tick-int64(p.MaxReplay))
	p.Simulation.Save(tick)
}

// Spawn returns the member that the running tick spawns, for the caller to fill in, or nil in a Preview.
func (p *Predictor) Spawn(t *TypeSet) (m *Member, isNew bool) {
	origin := wire.OriginKey(p.running, p.spawned[t.Type.Index])
	if p.pass == Preview || origin == 0 {
		return nil, false
	}
	p.spawned[t.Type.Index]++
	spawnedBefore := func(m *Member) bool { return m.origin == origin && m.absent && m.Left == 0 }
	if i := slices.IndexFunc(t.Members, spawnedBefore); i >= 0 {
		t.Members[i].absent, t.Members[i].status = false, status{}
		return t.Members[i], false
	}
	m = t.add(p.interpolator.SpawnPredicted(t.Type))
	m.origin, m.snaps = origin, true
	return m, true
}

func (t *TypeSet) add(e *interpolate.RenderedEntity) *Member {
	m := &Member{RenderedEntity: e, set: t, Sim: t.View.Binding.New(1)}
	if t.byEntity == nil {
		t.byEntity = map[*interpolate.RenderedEntity]*Member{}
	}
	t.Members, t.byEntity[e], t.sorted = append(t.Members, m), m, orderVersion{}
	return m
}

// memberOf returns an entity's member, or nil.
func (p *Predictor) memberOf(e *interpolate.RenderedEntity) *Member {
	if t := p.Sets[e.Type.Index]; t != nil && e.Controlled() {
		return t.byEntity[e]
	}
	return nil
}

// Refresh has the preview run again, because the input has changed.
func (p *Predictor) Refresh() { p.previewStale = true }
