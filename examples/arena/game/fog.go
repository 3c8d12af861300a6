package game

import (
	"sync"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

const fogTicks = 6 // between refreshes

// The fog keeps an enemy from a team's clients, unless it is in a cell that one of the team can see.
type fog struct {
	rule *afterimage.Rule[string] // a group is a team's zone
	lit  map[string]cellSet
}

func newFog(server *afterimage.Server) *fog {
	type trait struct {
		team string
		cell int
	}
	f := &fog{lit: map[string]cellSet{}}
	f.rule = afterimage.NewRule(Soldiers.Table(server),
		func(s *Soldier) trait { return trait{teamZones[s.Team], cellOf(s.Pos)} },
		func(team string, t trait) bool { return t.team == team || f.lit[team].has(t.cell) })
	return f
}

func (f *fog) assign(peer *afterimage.Peer, team uint8) { f.rule.Assign(peer, teamZones[team]) }

func (f *fog) update(step *afterimage.Step) {
	if step.Tick%fogTicks != 0 {
		return
	}
	var lit [2]cellSet
	for e, s := range Soldiers.In(step).All() {
		for i, word := range &sights()[cellOf(step.Transform(e).Pos)] {
			lit[s.Team][i] |= word
		}
	}
	for team, zone := range teamZones {
		if lit[team] != f.lit[zone] {
			f.lit[zone] = lit[team]
			f.rule.Refresh(zone)
		}
	}
}

// A cellSet has a bit for each cell.
type cellSet [cellCount / 64]uint64

func (s cellSet) has(cell int) bool { return s[cell/64]>>(cell%64)&1 != 0 }

// sights holds the cells that can be seen from each, and their neighbours, so that nobody pops in at a corner.
var sights = sync.OnceValue(func() *[cellCount]cellSet {
	sets := new([cellCount]cellSet)
	for from := range cellCount {
		for to := range cellCount {
			a, b := centreOf(from), centreOf(to)
			if blocks[from] || a.Distance(b) > gunRange || !inSight(a, b) {
				continue
			}
			for _, way := range [...]geom.Vec3{{}, {X: 1}, {X: -1}, {Z: 1}, {Z: -1}} {
				cell := cellOf(b.Add(way.Scale(cellSize)))
				sets[from][cell/64] |= 1 << (cell % 64)
			}
		}
	}
	return sets
})
