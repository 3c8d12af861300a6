package soak

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/afterimage/afterimage"
)

// An entity is the model's copy of one of the server's.
type entity struct {
	id   afterimage.Entity
	kind *entityType

	owner           *player
	zone, team      string
	private, always bool
	extent          float32
	moving, gone    bool
	// audienceChanged is set once any player's relation to it may have changed.
	audienceChanged bool

	born    int64
	history []state // by tick since born
}

func (ent *entity) latest() *state { return &ent.history[len(ent.history)-1] }

// A visibility says whether a player sees an entity. It is unsure at the very edge of a view.
type visibility uint8

const (
	hidden visibility = iota
	unsure
	visible
)

// A relation is what one player may know of one entity in one tick.
type relation struct {
	visibility
	owner, teammate bool
}

// recordTick notes the world as a tick has left it.
func (g *game) recordTick() {
	for _, ent := range g.alive {
		value, ok := ent.kind.table.Peek(ent.id)
		if !ok {
			g.fail(Truth, "the server has lost entity %d", ent.id)
		}
		ent.history = append(ent.history, value)
	}
	for _, p := range g.players {
		relations := make([]relation, len(g.entities))
		for _, ent := range g.alive {
			teammate := ent.team != "" && ent.team == p.zone
			relations[ent.latest().Serial] = relation{g.visibilityOf(p, ent), ent.owner == p, teammate}
		}
		p.relations = append(p.relations, relations)
	}
}

// relationAt returns what a player could know of an entity in a tick that has been run.
func (p *player) relationAt(tick int64, serial int32) relation {
	if i := tick - p.firstTick; i >= 0 && i < int64(len(p.relations)) && serial >= 0 && int(serial) < len(p.relations[i]) {
		return p.relations[i][serial]
	}
	return relation{}
}

// visibilityOf follows docs/visibility.md and docs/parents.md.
func (g *game) visibilityOf(p *player, ent *entity) visibility {
	shown, overridden := p.overrides[ent]
	barred := ent.private || ent.zone != "" && ent.zone != p.zone || ent.latest().Ghost && !p.seesGhosts
	parent := g.byID[ent.latest().Parent]
	switch {
	case overridden && !shown, barred && !p.forces(ent):
		return hidden
	case parent != nil:
		return g.visibilityOf(p, parent)
	case p.forces(ent) || ent.always:
		return visible
	}
	near := g.inRange(p, ent)
	if near == hidden && slices.ContainsFunc(g.alive, func(o *entity) bool { return p.forces(o) && g.rootOf(o) == ent }) {
		return unsure // a forced descendant exempts its root from the radius, unless an entity between them is hidden
	}
	return near
}

// forces reports whether a player sees an entity whatever its zone, privacy and distance.
func (p *player) forces(ent *entity) bool { return ent.owner == p || p.overrides[ent] }

func (g *game) rootOf(ent *entity) *entity {
	if parent := g.byID[ent.latest().Parent]; parent != nil {
		return g.rootOf(parent)
	}
	return ent
}

func (g *game) inRange(p *player, ent *entity) visibility {
	const rounding = 0.02
	radius, apart := cmp.Or(ent.kind.config.ViewRadius, p.radius), ent.latest().Pos.Sub(p.eye)
	if g.config.IgnoreHeight {
		apart.Y = 0
	}
	switch beyond := apart.Length() - radius - ent.extent; {
	case radius == 0 || beyond < -rounding:
		return visible
	case beyond > rounding:
		return hidden
	}
	return unsure
}

// difference names the first field in which a client's value is not what its view of the truth allows, and says
// whether that field is one that it should not have at all. References are left to the caller.
func difference(fields []field, got, want *state, v relation) (name string, leaked bool) {
	gotFields, wantFields := reflect.ValueOf(got).Elem(), reflect.ValueOf(want).Elem()
	for i := range fields {
		f, value := &fields[i], gotFields.Field(i)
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

func fieldText(s *state, name string) string {
	return fmt.Sprintf("%.60s", fmt.Sprint(reflect.ValueOf(s).Elem().FieldByName(name)))
}

// remove takes entities out of the model.
func (g *game) remove(gone func(*entity) bool) {
	g.alive = slices.DeleteFunc(g.alive, func(ent *entity) bool {
		ent.gone = gone(ent)
		if ent.gone {
			delete(g.byID, ent.id)
		}
		return ent.gone
	})
}
