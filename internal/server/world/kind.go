package world

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/pose"
	"github.com/afterimage/afterimage/internal/server/history"
)

// Settings are what a type's entities start with.
type Settings struct {
	Radius        float32 // 0 to use each observer's
	Priority      float32
	Interval      int32 // frames
	Heartbeat     int32 // frames between whole states, or 0
	Private       bool
	AlwaysVisible bool
}

// A Kind is one entity type in one world.
type Kind struct {
	// SingleID, in a region, is that of the type's one entity in the whole world.
	SingleID uint64
	Index    int
	Type     *schema.Type
	Binding  *bind.Binding
	Settings
	// Placed is set if the type has a position, HasTeam if it has fields for a team, and HasReliable if any is reliable.
	Placed, HasTeam, HasReliable bool
	// Rules are indexes into an observer's rule results.
	Rules []int
	// All is in no useful order. Awake is in the order of spawning and waking, and may hold dead and sleeping ones.
	All, Awake []*Entity
	// Remains are the destroyed ones that can still be rewound, oldest first.
	Remains []*Entity
	// Mirrored counts the mirrored ones in All.
	Mirrored int
	// NewValue gives out a zero Value, and Release takes back that of an entity that has gone.
	NewValue func() unsafe.Pointer
	Release  func(*Entity)

	layouts      [schema.Viewers]*AudienceLayout
	withheld     *withheldLayout
	ordered      []*Entity // nil until asked for
	spare        []*Entity
	faults       faults
	hasAudiences bool // some viewer receives another layout

	everExposed, everFingerprinted bool
	exposedUpTo                    uint64 // an ID, in this tick
}

// An AudienceLayout is a Kind as one kind of viewer receives it.
type AudienceLayout struct {
	*schema.Layout
	Projection *bind.Projection
	Estimator  pose.ErrorEstimator
	// Index is unique among the layouts of a World.
	Index int
	// folds are the lanes that say which component of a rotation is left out.
	folds []int
	Kind  *Kind
	pool  *history.Pool
	zero  []int32
}

// AddKind adds the next entity type.
func (w *World) AddKind(b *bind.Binding, settings Settings) *Kind {
	k := &Kind{Index: len(w.Kinds), Type: b.Type, Binding: b, Settings: settings}
	k.faults = faults{log: w.config.Log, of: b.Type, count: &w.faults, logged: map[fault]bool{}}
	for v := range k.layouts {
		p := b.For(schema.Viewer(v))
		if i := slices.IndexFunc(k.layouts[:v], func(l *AudienceLayout) bool { return l.Projection == p }); i >= 0 {
			k.layouts[v] = k.layouts[i]
			continue
		}
		k.HasReliable = k.HasReliable || len(p.Layout.Reliable) > 0
		k.layouts[v] = &AudienceLayout{Kind: k,
			Layout: p.Layout, Projection: p, Index: k.Index*len(k.layouts) + v,
			Estimator: pose.NewErrorEstimator(p.Layout, b.Type.Smoothing, w.config.Cadence.TickRate),
			pool:      history.NewPool(p.Layout.Width(), len(p.Layout.Blobs), w.config.HistoryFrames),
			zero:      append(p.ZeroRow(), int32(schema.NewStatus(0, true))),
		}
		for _, m := range p.Layout.Motions {
			if m.IsFolded() {
				k.layouts[v].folds = append(k.layouts[v].folds, m.Lane)
			}
		}
	}
	k.Placed, k.HasTeam = k.layouts[0].Position >= 0, k.layouts[schema.Teammate] != k.layouts[0]
	k.hasAudiences = slices.ContainsFunc(k.layouts[:], func(l *AudienceLayout) bool { return l != k.layouts[0] })
	k.withheld = newWithheldLayout(b, w.config.RewindFrames+2)
	w.Kinds = append(w.Kinds, k)
	if k.Public().Attachable {
		w.attachable = append(w.attachable, k)
	}
	return k
}

// Public returns the layout that strangers receive.
func (k *Kind) Public() *AudienceLayout { return k.layouts[0] }

// For returns the layout that a viewer receives.
func (k *Kind) For(v schema.Viewer) *AudienceLayout { return k.layouts[v] }

// faults counts values that could not be sent as they were, and logs each kind once.
type faults struct {
	log   *slog.Logger
	of    *schema.Type
	count *atomic.Int64

	mu     sync.Mutex
	logged map[fault]bool
}

type fault struct {
	field   int
	problem string
}

func (f *faults) Fault(field int, problem string) {
	f.count.Add(1)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.logged[fault{field, problem}] {
		return
	}
	f.logged[fault{field, problem}] = true
	f.log.Warn("afterimage: a value cannot be sent as it is; repeats are only counted",
		"field", f.of.Name+"."+f.of.Fields[field].Name, "problem", problem)
}
