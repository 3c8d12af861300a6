package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// A runner runs the programs, each in a process of its own.
type runner struct {
	root, traces string
	shrink       int
	env          []string // added to the programs' environment
}

// figures are the part of afterimage's JSON that the page uses.
type figures struct {
	Payload     float64 `json:"payload_bytes_per_client_s"`
	Wire        float64 `json:"wire_bytes_per_client_s"`
	PerEntity   float64 `json:"bytes_per_entity_tick"`
	P50         float64 `json:"error_p50_m"`
	P99         float64 `json:"error_p99_m"`
	Missing     float64 `json:"missing_fraction"`
	Delay       float64 `json:"delay_ms"`
	Wait        float64 `json:"longest_wait_s"`
	CPU         float64 `json:"cpu_ms_per_tick"`
	Wall        float64 `json:"wall_ms_per_tick"`
	Allocs      float64 `json:"allocs_per_tick"`
	Heap        float64 `json:"server_heap_mib"`
	Ticks       float64 `json:"ticks"`
	MissedTicks float64 `json:"missed_ticks"`
	PackedPose  float64 `json:"packed_motion_bytes_per_entity_tick"`
}

func (r *runner) output(program string, args ...string) []byte {
	command := exec.Command(program, args...)
	command.Dir, command.Stderr, command.Env = r.root, os.Stderr, append(os.Environ(), r.env...)
	out, err := command.Output()
	if err != nil {
		check(fmt.Errorf("%s: %w\n%s", command, err, out))
	}
	return out
}

// A job runs a program each time that it is called.
type job func() figures

func (r *runner) afterimage(args ...string) job {
	return func() (f figures) {
		check(json.Unmarshal(r.output("./afterimage", slices.Concat(args, []string{"--json"})...), &f))
		return f
	}
}

// together runs several at once, which suits only figures that do not depend on time.
func together(runs []job) []figures {
	all, turns := make([]figures, len(runs)), make(chan struct{}, runtime.NumCPU())
	var running sync.WaitGroup
	for i, run := range runs {
		turns <- struct{}{}
		running.Go(func() {
			all[i] = run()
			<-turns
		})
	}
	running.Wait()
	return all
}

// A size is that of a crowd.
type size struct{ entities, clients int }

var small, medium, large, huge = size{1000, 100}, size{3000, 300}, size{10_000, 1000}, size{100_000, 10_000}

func (r *runner) shrunk(n int) int { return max(n/max(r.shrink, 1), 1) }

func (r *runner) args(command string, s size, flags string) []string {
	const format = "%s --entities %d --clients %d %s"
	return strings.Fields(fmt.Sprintf(format, command, r.shrunk(s.entities), r.shrunk(s.clients), flags))
}

func (r *runner) bench(s size, flags string) job { return r.afterimage(r.args("bench", s, flags)...) }

// colyseus runs the harness for Colyseus, which gives bytes, CPU and heap.
func (r *runner) colyseus(s size, flags string) job {
	return func() figures {
		var got struct{ CPUMsPerTick, BytesPerClientPerSec, HeapMB float64 }
		check(json.Unmarshal(r.output("node", r.args("bench/colyseus/bench.mjs", s, flags)...), &got))
		return figures{Payload: got.BytesPerClientPerSec, CPU: got.CPUMsPerTick, Heap: got.HeapMB}
	}
}

func (r *runner) hardware() string {
	model := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); match != nil {
		model = string(match[1])
	}
	return fmt.Sprintf("The times were measured on %s with %d cores, %s, %s and Node.js %s.", model, runtime.NumCPU(), runtime.GOOS,
		runtime.Version(), strings.TrimSpace(string(r.output("node", "--version"))))
}

const repeats = 3

// interleaved takes turns among the runs, so that a busy spell on the machine falls on all alike.
func interleaved(runs ...job) []rounds {
	all := make([]rounds, len(runs))
	for round := range repeats {
		for i, run := range runs {
			all[i][round] = run()
		}
	}
	return all
}

type rounds [repeats]figures

// median returns the round of median CPU.
func (r rounds) median() figures {
	slices.SortFunc(r[:], func(a, b figures) int { return cmp.Compare(a.CPU, b.CPU) })
	return r[repeats/2]
}

// over returns the median of the rounds' ratios.
func (r rounds) over(other rounds, figure func(figures) float64) float64 {
	var ratios [repeats]float64
	for i := range ratios {
		ratios[i] = figure(r[i]) / figure(other[i])
	}
	slices.Sort(ratios[:])
	return ratios[repeats/2]
}

func cpu(f figures) float64  { return f.CPU }
func wall(f figures) float64 { return f.Wall }
