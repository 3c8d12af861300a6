package record_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/record"
)

var named = afterimage.EntityConfig{Name: "T"}

// recordOf records some ticks of a game whose one type is T.
func recordOf[T any](t *testing.T, s *afterimage.Schema, ticks int, step func(int, *afterimage.Table[T])) *record.Recording {
	kind := afterimage.Entities[T](s, named)
	server, err := afterimage.NewServer(s, afterimage.ServerConfig{})
	check(t, err)
	var file bytes.Buffer
	recorder, err := record.Start(&file, server, record.Config{})
	check(t, err)
	for tick := range ticks {
		server.Tick(time.Unix(0, 0).Add(time.Duration(tick)*tickTime), func(*afterimage.Step) { step(tick, kind.Table(server)) })
	}
	check(t, recorder.Close())
	r, err := read(file.Bytes())
	check(t, err)
	return r
}

// playAs records a game of Then, and plays it as a game of Now.
func playAs[Now, Then any](t *testing.T, ticks int, step func(int, *afterimage.Table[Then])) (*record.Playback, *afterimage.View[Now]) {
	today := afterimage.NewSchema("g", rate)
	kind := afterimage.Entities[Now](today, named)
	p, err := recordOf(t, afterimage.NewSchema("g", rate), ticks, step).Play(today, record.Viewer{})
	check(t, err)
	return p, kind.View(p.Client())
}

func TestFrameOfAnySizePlaysWhole(t *testing.T) {
	type Chunk struct {
		Tick  int32
		Stage int32  `net:"reliable"`
		Tiles []byte `net:"len=4000"`
	}
	for _, size := range []int{150, 4000} {
		const bytesInAll = 1_200_000
		random := rand.NewChaCha8([32]byte{})
		p, view := playAs[Chunk](t, 6, func(tick int, chunks *afterimage.Table[Chunk]) {
			for tick == 1 && chunks.Len() < bytesInAll/size {
				chunks.Spawn(Chunk{Tiles: make([]byte, size)})
			}
			for _, c := range chunks.All() {
				c.Tick, c.Stage = int32(tick), int32(tick)
				_, _ = random.Read(c.Tiles)
			}
		})
		check(t, p.Update(0))
		for tick := int32(1); !p.Done(); tick++ {
			check(t, p.Update(tickTime))
			current := 0
			for _, c := range view.All() {
				if c.Tick == tick && c.Stage == tick {
					current++
				}
			}
			equal(t, fmt.Sprint("chunks of ", size, " bytes that show tick ", tick), current, bytesInAll/size)
		}
	}
}

func TestLongStrideLosesNothing(t *testing.T) {
	type Clock struct{ Tick int32 }
	p, view := playAs[Clock](t, 6000, func(tick int, clocks *afterimage.Table[Clock]) { clocks.Single().Tick = int32(tick) })
	check(t, p.Update(0))
	check(t, p.Update(time.Hour))
	_, clock := only(t, view)
	equal(t, "the last tick", clock.Tick, 5999)
}

func TestFieldThatBecameAnIntegerEnumShowsNoValueAsAnother(t *testing.T) {
	type then struct {
		Sky  string `net:"enum=sun|fog"`
		Word string
		Code int8
	}
	type now struct {
		Sky  uint8 `net:"enum=rain|sun"`
		Word uint8 `net:"enum=no|yes"`
		Code uint8 `net:"enum=stop|go"`
	}
	recorded := []then{{"sun", "yes", 1}, {"fog", "maybe", 7}, {"", "", -1}}
	p, view := playAs[now](t, len(recorded), func(tick int, table *afterimage.Table[then]) { *table.Single() = recorded[tick] })
	var shown []now
	for _, step := range []time.Duration{0, tickTime, tickTime} {
		check(t, p.Update(step))
		_, value := only(t, view)
		shown = append(shown, value)
	}
	equal(t, "shown", shown, []now{{1, 1, 1}, {3, 2, 2}, {2, 2, 2}})
	equal(t, "listed", slices.Sorted(slices.Values(p.Unmatched())), []string{"T.Code", "T.Sky.fog", "T.Word"})
}

func TestLostEntriesOfATableDoNotCrowdOutAlteredFields(t *testing.T) {
	type then struct {
		Item string `net:"table=items"`
		Gold int32
	}
	type now struct {
		Item string `net:"table=items"`
		Gold int8
	}
	var items []string
	for i := range 2000 {
		items = append(items, fmt.Sprint("item", i))
	}
	before, today := afterimage.NewSchema("g", rate).Strings("items", items...), afterimage.NewSchema("g", rate).Strings("items", "axe")
	afterimage.Entities[now](today, named)
	r := recordOf(t, before, 1, func(_ int, table *afterimage.Table[then]) { table.Single().Gold = 500 })
	p, err := r.Play(today, record.Viewer{})
	check(t, err)
	check(t, p.Update(0))
	listed := p.Unmatched()
	equal(t, "the end of the list", listed[len(listed)-2:], []string{"...", "T.Gold"})
}
