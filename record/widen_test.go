package record_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/record"
)

func TestPlaybackNeverShowsOneValueAsAnotherInSilence(t *testing.T) {
	type before struct {
		State uint8  `net:"enum=alive|dead"`
		Class string `net:"enum=mage|thief"`
		Gold  int32
		Speed float32
		Score int32
	}
	type today struct {
		State uint8   `net:"enum=alive|killed"`
		Class string  `net:"enum=mage"`
		Gold  int32   `net:"min=0,max=1000"`
		Speed float32 `net:"min=0,max=1,step=0.5"`
		Score int8
	}
	old, now, unit := afterimage.NewSchema("g", 20), afterimage.NewSchema("g", 20), afterimage.EntityConfig{Name: "Unit"}
	olds, units := afterimage.Entities[before](old, unit), afterimage.Entities[today](now, unit)
	server := must(afterimage.NewServer(old, afterimage.ServerConfig{}))
	olds.Table(server).Spawn(before{1, "thief", 50000, 7.25, 300})
	var file bytes.Buffer
	recorder := must(record.Start(&file, server, record.Config{}))
	server.Tick(time.Unix(1, 0), nil)
	closed := recorder.Close()
	playback := must(must(record.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))).Play(now, record.Viewer{}))
	if err := playback.Update(time.Second); err != nil || closed != nil {
		t.Fatal(err, closed)
	}
	got, _ := units.View(playback.Client()).Single()
	listed := []string{"Unit.State.dead", "Unit.Class.thief", "Unit.Score"}
	if *got != (today{2, "thief", 50000, 7.25, 127}) || !slices.Equal(playback.Unmatched(), listed) {
		t.Errorf("got %+v, and %v are unmatched", *got, playback.Unmatched())
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
