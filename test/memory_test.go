package test

import (
	"runtime"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

// These tests weigh the whole heap, so they must not run in parallel with others.

// A TileMap is 500 kB.
type TileMap struct {
	Tiles []uint16 `net:"len=250000"`
}

const tileCount = 250_000

// liveTileMaps returns the live heap, in copies of a TileMap.
func liveTileMaps() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the first only ages what pools hold
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (2 * tileCount)
}

// newTileGame changes one tile in each tick.
func newTileGame(t *testing.T) *game[TileMap] {
	t.Helper()
	g := newGame[TileMap](t, setup{tickRate: 60, profile: nettest.Average})
	g.Spawn(TileMap{make([]uint16, tileCount)})
	g.network.Step = func(*afterimage.Step) { g.Single().Tiles[g.random.IntN(tileCount)]++ }
	return g
}

func TestServerKeepsFewCopiesOfALargeSlice(t *testing.T) {
	skipIfRacing(t)
	before := liveTileMaps()
	g := newTileGame(t)
	g.run(5 * second)
	between(t, "copies on the server", liveTileMaps()-before, 1, 6)
	runtime.KeepAlive(g)
}

func TestClientKeepsFewCopiesOfALargeSlice(t *testing.T) {
	skipIfRacing(t)
	g := newTileGame(t)
	g.run(second)
	before := liveTileMaps()
	g.join()
	// This also counts the audit, what the server holds for the client, and the game's own value.
	for range 3 {
		g.run(second)
		between(t, "copies for a client", liveTileMaps()-before, 1, 12)
	}
	g.settle()
}
