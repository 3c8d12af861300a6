package test

import (
	"hash/crc32"
	"testing"

	"github.com/afterimage/afterimage"
)

func TestNewViewersBytesDoNotTellOfEarlierOnes(t *testing.T) {
	t.Parallel()
	type Tank struct {
		X    float32 `net:"step=0.01"`
		Fuel float32 `net:"owner,step=0.01"`
		Plan float32 `net:"team,step=0.01"`
	}
	for name, move := range map[string]func(*Tank){
		"public motion": func(k *Tank) { k.X += 0.3 },
		"secret motion": func(k *Tank) { k.Fuel, k.Plan = k.Fuel+0.3, k.Plan+0.3 },
	} {
		for _, byTeam := range []bool{false, true} {
			play := func(heldBefore bool) (sums []uint32) {
				g := newGame[Tank](t, setup{})
				heir, other, e := g.join(), g.join(), g.Spawn(Tank{})
				tap(heir.Down, func(p []byte) { sums = append(sums, crc32.ChecksumIEEE(p)) })
				give := func(p *player[Tank], team string) {
					if byTeam {
						p.Peer().SetZones(team)
						g.SetTeam(e, team)
					} else {
						g.SetOwner(e, p.Peer())
					}
				}
				if heldBefore {
					give(other, "red")
				}
				g.network.Step = func(*afterimage.Step) { move(g.edit(e)) }
				g.run(second)
				give(heir, "blue")
				g.run(second)
				g.settle()
				return sums
			}
			equal(t, "packets with "+name, play(false), play(true))
		}
	}
}
