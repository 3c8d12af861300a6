package afterimage_test

import (
	"hash/crc32"
	"testing"

	"github.com/afterimage/afterimage"
)

func TestNewOwnersBytesDoNotTellOfAnEarlierOwner(t *testing.T) {
	t.Parallel()
	play := func(ownedBefore bool) (sums []uint32) {
		g := newGame[Unit](t, setup{})
		heir, other, e := g.join(), g.join(), g.Spawn(Unit{})
		tap(heir.Down, func(p []byte) { sums = append(sums, crc32.ChecksumIEEE(p)) })
		if ownedBefore {
			g.SetOwner(e, other.Peer())
		}
		g.network.Step = func(*afterimage.Step) { g.edit(e).Pos.X += 0.3 }
		g.run(second)
		g.SetOwner(e, heir.Peer())
		g.run(second)
		return sums
	}
	equal(t, "packets", play(false), play(true))
}
