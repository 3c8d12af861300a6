package record_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	core "github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/tools/crowd"
	"github.com/afterimage/afterimage/internal/unwrap"
	"github.com/afterimage/afterimage/record"
)

type Walker struct {
	Pos    geom.Vec3 `net:"position,step=0.01"`
	Yaw    float32   `net:"angle,bits=10"`
	Health uint8     `net:"max=100"`
}

type byteCounter int

func (c *byteCounter) Write(data []byte) (int, error) {
	*c += byteCounter(len(data))
	return len(data), nil
}

// BenchmarkRecord reports the least time that recording a crowd adds to a tick, and the size of the file.
func BenchmarkRecord(b *testing.B) {
	const size = 1000
	plaza, people := afterimage.NewSchema("plaza", crowd.DefaultRate), crowd.New(size, 1)
	walkers := afterimage.Entities[Walker](plaza)
	server, err := afterimage.NewServer(plaza, afterimage.ServerConfig{})
	check(b, err)
	var all []afterimage.Entity
	for range size {
		all = append(all, walkers.Table(server).Spawn(Walker{}))
	}

	// Taps run in order, so these two bracket the recorder's.
	var began time.Time
	var written byteCounter
	least := time.Hour
	bracket := func(f func()) {
		unwrap.Server(server).AddTap(&core.Tap{At: func(m core.Moment) {
			if m == core.Captured {
				f()
			}
		}})
	}
	bracket(func() { began = time.Now() })
	recorder, err := record.Start(&written, server, record.Config{MaxQueuedBytes: 1 << 30})
	check(b, err)
	bracket(func() { least = min(least, time.Since(began)) })

	for b.Loop() {
		people.Step()
		server.Tick(time.Time{}, func(*afterimage.Step) {
			for i, w := range people.Walkers {
				value, _ := walkers.Table(server).Get(all[i])
				*value = Walker{geom.Vec3{X: float32(w.X), Y: float32(w.Y), Z: float32(w.Z)}, float32(w.Yaw), w.Health}
			}
		})
		runtime.Gosched()
	}
	check(b, recorder.Close())
	b.ReportMetric(float64(least.Nanoseconds())/size, "tick-ns/entity")
	b.ReportMetric(float64(written)/float64(b.N)/size, "B/entity/frame")
}
