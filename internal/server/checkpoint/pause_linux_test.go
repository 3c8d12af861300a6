package checkpoint_test

import (
	"flag"
	"io"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/checkpoint"
	"github.com/afterimage/afterimage/internal/unwrap"
)

var prepared = flag.Bool("prepared", true, "make the first save's memory ready beforehand, as package host does")

func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // the clock exists
	return time.Duration(now.Nano())
}

// BenchmarkSavePause reports the CPU time that Save takes from the tick's thread, with 100,000 entities.
func BenchmarkSavePause(b *testing.B) {
	type plain struct {
		Pos    geom.Vec3 `net:"position,step=0.01"`
		Vel    geom.Vec3
		Rot    geom.Quat
		Health int32
		Target afterimage.Entity
		Name   string `net:"len=16"`
	}
	type withSlice struct {
		plain
		Items []int32 `net:"len=8"`
	}
	type withMap struct {
		plain
		stock map[string]int32
	}
	at := func(i int) geom.Vec3 { return geom.Vec3{X: float32(i % 317), Z: float32(i / 317)} }
	fill := func(i int) plain { return plain{Pos: at(i), Vel: at(i), Health: int32(i), Name: strconv.Itoa(i)} }
	stocked := func(every int) func(int) withMap {
		return func(i int) withMap {
			if i%every != 0 {
				return withMap{fill(i), nil}
			}
			return withMap{fill(i), map[string]int32{"wood": 1, "iron": 2, "gold": 3, "salt": int32(i)}}
		}
	}
	b.Run("plain", func(b *testing.B) { measurePause(b, fill, nil) })
	b.Run("zones and sleep", func(b *testing.B) {
		measurePause(b, fill, func(s *afterimage.Server, e afterimage.Entity, i int) {
			if s.SetZones(e, strconv.Itoa(i%7)); i%2 == 0 {
				s.Sleep(e)
			}
		})
	})
	b.Run("a slice each", func(b *testing.B) {
		measurePause(b, func(i int) withSlice { return withSlice{fill(i), []int32{1, 2, 3, 4, 5, 6, 7, int32(i)}} }, nil)
	})
	b.Run("a map in a tenth", func(b *testing.B) { measurePause(b, stocked(10), nil) })
	b.Run("a map each", func(b *testing.B) { measurePause(b, stocked(1), nil) })
}

func measurePause[T any](b *testing.B, value func(int) T, set func(*afterimage.Server, afterimage.Entity, int)) {
	game := afterimage.NewSchema("pause", 20)
	kind := afterimage.Entities[T](game)
	srv, err := afterimage.NewServer(game, afterimage.ServerConfig{ViewRadius: 50})
	if err != nil {
		b.Fatal(err)
	}
	for i := range 100_000 {
		if e := kind.Table(srv).Spawn(value(i)); set != nil {
			set(srv, e, i)
		}
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var pauses, writes []time.Duration
	var size int64
	for b.Loop() {
		srv.Tick(time.Now(), nil)
		if *prepared {
			checkpoint.Prepare(unwrap.Server(srv))()
		}
		start := threadTime()
		save := srv.Save()
		copied := threadTime()
		if size, err = save.WriteTo(io.Discard); err != nil {
			b.Fatal(err)
		}
		pauses, writes = append(pauses, copied-start), append(writes, threadTime()-copied)
	}
	b.ReportMetric(pauses[0].Seconds()*1000, "first-ms")
	slices.Sort(pauses)
	slices.Sort(writes)
	b.ReportMetric(pauses[len(pauses)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(slices.Max(pauses).Seconds()*1000, "worst-ms")
	b.ReportMetric(writes[len(writes)/2].Seconds()*1000, "encode-ms")
	b.ReportMetric(float64(size)/1e6, "MB")
}
