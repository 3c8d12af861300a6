package bots_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/tools/bots"
)

var (
	endure  = flag.Duration("endure", 0, "run TestEndurance with 200 bots for this long, such as 10m")
	botsURL = flag.String("bots-url", "", "used by TestEndurance to start its bots")
)

// TestMain plays the bots' part in a process of its own, so that the heap that TestEndurance measures is the server's.
func TestMain(m *testing.M) {
	if flag.Parse(); *botsURL == "" {
		goleak.VerifyTestMain(m)
	}
	churning, _ := load()
	churning.Open = bots.Dialing(connect.Dialer{}, *botsURL)
	staying := churning
	staying.Stay, staying.Seed = 0, 1
	failures := make(chan error)
	for name, config := range map[string]bots.Config{"staying": staying, "churning": churning} {
		go func() {
			report, err := bots.Run(context.Background(), config)
			if err == nil {
				fmt.Printf("%s: %v\n", name, report)
				err = report.Err()
			}
			failures <- err
		}()
	}
	for _, err := range []error{<-failures, <-failures, goleak.Find()} {
		if err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
	}
	os.Exit(0)
}

// load returns the config for half of the bots, and the size of the crowd.
func load() (half bots.Config, crowd int) {
	if *endure == 0 {
		return bots.Config{Bots: 10, Duration: 3 * time.Second, Stay: 500 * time.Millisecond}, 100
	}
	return bots.Config{Bots: 100, Duration: *endure, Ramp: *endure / 100, Stay: 20 * time.Second}, 1000
}

func heapMB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

func TestEndurance(t *testing.T) {
	half, crowd := load()
	p := newPlaza(t, crowd)
	h, stop := p.serve(t, host.Config{})
	defer stop()
	self, err := os.Executable()
	check(t, err)
	bots := exec.CommandContext(t.Context(), self, "-bots-url", h.URL(), "-endure", endure.String())
	bots.Stdout, bots.Stderr = t.Output(), t.Output()
	check(t, bots.Start())

	const samples = 20
	var heaps []float64
	var goroutines []int
	for began := time.Now(); len(heaps) < samples-1; {
		time.Sleep(time.Until(began.Add(half.Duration / samples * time.Duration(len(heaps)+1))))
		heaps, goroutines = append(heaps, heapMB()), append(goroutines, runtime.NumGoroutine())
	}
	check(t, bots.Wait())
	stop()
	t.Logf("the server's live heap in MB: %.1f", heaps)
	t.Logf("its goroutines: %v", goroutines)
	t.Logf("%d joins, %d missed ticks, %d inputs steered, %d guessed", p.joins, h.MissedTicks(), p.steered, p.guessed)

	if p.joins <= 2*half.Bots || p.leaves != p.joins {
		t.Errorf("%d players joined and %d left; want churn, and all gone", p.joins, p.leaves)
	}
	// The first half fills the pools and the history. A short run is still doing so, and has that much more room.
	room := 1.05
	if *endure < time.Minute {
		room = 2
	}
	if warm, last := slices.Max(heaps[:samples/2]), slices.Min(heaps[len(heaps)-3:]); last > room*warm {
		t.Errorf("the server's heap grew from %.1f MB to %.1f MB", warm, last)
	}
	if warm, last := slices.Max(goroutines[:samples/2]), slices.Min(goroutines[len(heaps)-3:]); last > warm+half.Bots {
		t.Errorf("the server's goroutines grew from %d to %d", warm, last)
	}
}
