package soak

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// A thing is the model's account of an entity.
type thing struct {
	id   afterimage.Entity
	kind *kind

	owner           *player
	zone, team      string
	private, always bool
	extent          float32
	moving, gone    bool
	// regraded is set once any player's relation to it may have changed.
	regraded bool

	born    int64
	history []state // by tick since born
}

func (t *thing) now() *state { return &t.history[len(t.history)-1] }

// A verdict says whether a player sees a thing. It is unsure at the very edge of a view.
type verdict uint8

const (
	hidden verdict = iota
	unsure
	visible
)

// A view is what one player may know of one thing in one tick.
type view struct {
	verdict
	owner, teammate bool
}

// remember notes the world as a tick has left it.
func (g *game) remember() {
	for _, t := range g.alive {
		value, ok := t.kind.table.Peek(t.id)
		if !ok {
			g.fail(Truth, "the server has lost entity %d", t.id)
		}
		t.history = append(t.history, value)
	}
	for _, p := range g.players {
		views := make([]view, len(g.things))
		for _, t := range g.alive {
			views[t.now().Serial] = view{g.sees(p, t), t.owner == p, t.team != "" && t.team == p.zone}
		}
		p.views = append(p.views, views)
	}
}

// viewAt returns what a player could know of a thing in a tick that has been run.
func (p *player) viewAt(tick int64, serial int32) view {
	if i := tick - p.firstTick; i >= 0 && i < int64(len(p.views)) && serial >= 0 && int(serial) < len(p.views[i]) {
		return p.views[i][serial]
	}
	return view{}
}

// sees follows docs/visibility.md and docs/parents.md.
func (g *game) sees(p *player, t *thing) verdict {
	shown, overridden := p.overrides[t]
	barred := t.private || t.zone != "" && t.zone != p.zone || t.now().Ghost && !p.medium
	parent := g.byID[t.now().Parent]
	switch {
	case overridden && !shown, barred && !p.favours(t):
		return hidden
	case parent != nil:
		return g.sees(p, parent)
	case p.favours(t) || t.always:
		return visible
	}
	near := g.inRange(p, t)
	if near == hidden && slices.ContainsFunc(g.alive, func(o *thing) bool { return p.favours(o) && g.rootOf(o) == t }) {
		return unsure // a passenger lifts its root's radius, unless something between them is hidden
	}
	return near
}

func (p *player) favours(t *thing) bool { return t.owner == p || p.overrides[t] }

func (g *game) rootOf(t *thing) *thing {
	if parent := g.byID[t.now().Parent]; parent != nil {
		return g.rootOf(parent)
	}
	return t
}

func (g *game) inRange(p *player, t *thing) verdict {
	const rounding = 0.02
	radius, apart := cmp.Or(t.kind.config.ViewRadius, p.radius), t.now().Pos.Sub(p.eye)
	if g.config.IgnoreHeight {
		apart.Y = 0
	}
	switch beyond := apart.Distance(geom.Vec3{}) - radius - t.extent; {
	case radius == 0 || beyond < -rounding:
		return visible
	case beyond > rounding:
		return hidden
	}
	return unsure
}

// difference names the first field in which a client's value is not what its view of the truth allows, and says
// whether that field is one that it should not have at all. References are left to the caller.
func (k *kind) difference(got, want *state, v view) (name string, leaked bool) {
	gotFields, wantFields := reflect.ValueOf(got).Elem(), reflect.ValueOf(want).Elem()
	for i := range k.fields {
		f, value := &k.fields[i], gotFields.Field(i)
		switch {
		case !f.reaches(v):
			if !value.IsZero() {
				return f.name, true
			}
		case f.name != "Parent" && f.name != "Friend":
			if !f.matches(value.Addr().Interface(), wantFields.Field(i).Addr().Interface()) {
				return f.name, false
			}
		}
	}
	return "", false
}

func (k *kind) field(name string) *field {
	return &k.fields[slices.IndexFunc(k.fields, func(f field) bool { return f.name == name })]
}

func text(s *state, name string) string {
	return fmt.Sprint(reflect.ValueOf(s).Elem().FieldByName(name))
}

// forget takes things out of the model.
func (g *game) forget(doomed func(*thing) bool) {
	g.alive = slices.DeleteFunc(g.alive, func(t *thing) bool {
		if t.gone = doomed(t); t.gone {
			delete(g.byID, t.id)
		}
		return t.gone
	})
}
