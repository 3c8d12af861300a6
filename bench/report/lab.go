package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// A lab runs the programs, each in a process of its own.
type lab struct {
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
	Degrees     float64 `json:"rotation_error_p99_deg"`
	Missing     float64 `json:"missing_fraction"`
	Delay       float64 `json:"delay_ms"`
	Wait        float64 `json:"longest_wait_s"`
	CPU         float64 `json:"cpu_ms_per_tick"`
	Wall        float64 `json:"wall_ms_per_tick"`
	Allocs      float64 `json:"allocs_per_tick"`
	Heap        float64 `json:"server_heap_mib"`
	Ticks       float64 `json:"ticks"`
	MissedTicks float64 `json:"missed_ticks"`
	BudgetHeld  bool    `json:"budget_held"`
	Excess      float64 `json:"budget_excess_bytes"`
	Packed      float64 `json:"packed_bytes_per_entity_tick"`
	PackedPose  float64 `json:"packed_motion_bytes_per_entity_tick"`
}

func (l *lab) output(program string, args ...string) []byte {
	command := exec.Command(program, args...)
	command.Dir, command.Stderr, command.Env = l.root, os.Stderr, append(os.Environ(), l.env...)
	out, err := command.Output()
	if err != nil {
		check(fmt.Errorf("%s: %w\n%s", command, err, out))
	}
	return out
}

func (l *lab) afterimage(args []string) (f figures) {
	check(json.Unmarshal(l.output("./afterimage", slices.Concat(args, []string{"--json"})...), &f))
	return f
}

// together runs several at once, which suits only figures that do not depend on time.
func (l *lab) together(runs [][]string) []figures {
	all, turns := make([]figures, len(runs)), make(chan struct{}, runtime.NumCPU())
	var running sync.WaitGroup
	for i, args := range runs {
		turns <- struct{}{}
		running.Go(func() {
			all[i] = l.afterimage(args)
			<-turns
		})
	}
	running.Wait()
	return all
}

// A size is that of a crowd.
type size struct{ entities, clients int }

var small, medium, large, huge = size{1000, 100}, size{3000, 300}, size{10_000, 1000}, size{100_000, 10_000}

func (l *lab) shrunk(n int) int { return max(n/max(l.shrink, 1), 1) }

func (l *lab) sizeFlags(s size, flags string) []string {
	return strings.Fields(fmt.Sprintf("--entities %d --clients %d %s", l.shrunk(s.entities), l.shrunk(s.clients), flags))
}

func (l *lab) bench(s size, flags string) []string {
	return append([]string{"bench"}, l.sizeFlags(s, flags)...)
}

func (l *lab) replay(name, flags string) []string {
	return append([]string{"replay", filepath.Join(l.traces, name+".csv.gz")}, strings.Fields(flags)...)
}

// colyseus runs the peer's harness, which gives bytes, CPU and heap.
func (l *lab) colyseus(s size, flags string) figures {
	var got struct{ CPUMsPerTick, BytesPerClientPerSec, HeapMB float64 }
	args := append([]string{"bench/colyseus/bench.mjs"}, l.sizeFlags(s, flags)...)
	check(json.Unmarshal(l.output("node", args...), &got))
	return figures{Payload: got.BytesPerClientPerSec, CPU: got.CPUMsPerTick, Heap: got.HeapMB}
}

func (l *lab) hardware() string {
	model := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); match != nil {
		model = string(match[1])
	}
	return fmt.Sprintf("Measured on %s with %d cores, %s, %s and Node.js %s.", model, runtime.NumCPU(), runtime.GOOS,
		runtime.Version(), strings.TrimSpace(string(l.output("node", "--version"))))
}

const repeats = 3

// interleaved takes turns among the runs, so that a busy spell on the machine falls on all alike.
func interleaved(runs ...func() figures) []rounds {
	all := make([]rounds, len(runs))
	for round := range repeats {
		for i, run := range runs {
			all[i][round] = run()
		}
	}
	return all
}

func (l *lab) later(s size, flags string) func() figures {
	return func() figures { return l.afterimage(l.bench(s, flags)) }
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
