package record_test

import (
	"bytes"
	"log/slog"
	"math"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
	"github.com/afterimage/afterimage/record"
)

func TestAnUnusableValueIsRecordedAsTheLastGoodOne(t *testing.T) {
	type probe struct {
		Pos    geom.Vec3 `net:"position,step=0.25"`
		Rot    geom.Quat
		Colour string             `net:"enum=red|green"`
		Fuel   float64            `net:"owner"`
		Heat   float32            `net:"server"`
		Trail  []float32          `net:"len=4"`
		Ore    map[string]float32 `net:"len=4,team"`
		Age    int32
	}
	nan, infinite := float32(math.NaN()), float32(math.Inf(1))
	good := probe{geom.Vec3{X: 7, Y: 8}, geom.Quat{Y: 1}, "green", 2, 3, []float32{4, 5}, map[string]float32{"tin": 6}, 0}
	bad := probe{geom.Vec3{X: nan}, geom.Quat{W: nan}, "mauve", math.Inf(-1), nan, []float32{4, infinite}, map[string]float32{"tin": nan}, 0}

	for _, startsAt := range []int32{0, 10} { // before the values go bad, and after
		space := afterimage.NewSchema("space", rate)
		probes := afterimage.Entities[probe](space)
		server, err := afterimage.NewServer(space, afterimage.ServerConfig{Logger: slog.New(slog.DiscardHandler)})
		check(t, err)
		network, live := nettest.New(space, server, nettest.Config{}), probes.Table(server).Single()
		var file bytes.Buffer
		var recorder *record.Recorder
		for age := range int32(20) {
			if age == startsAt {
				recorder, err = record.Start(&file, server, record.Config{})
				check(t, err)
			}
			if *live = good; age >= 5 {
				*live = bad
			}
			live.Age = age
			check(t, network.Tick())
		}
		check(t, recorder.Close())

		recording, err := read(file.Bytes())
		check(t, err)
		playback, err := recording.Play(space, record.Viewer{})
		check(t, err)
		var got probe
		for !playback.Done() {
			check(t, playback.Update(tickTime))
			got = *probes.Table(playback.Server()).Single()
			want := good
			want.Age = got.Age
			equal(t, "the probe", got, want)
		}
		equal(t, "its last age", got.Age, 19)
	}
}
