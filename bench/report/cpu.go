package main

import (
	"fmt"
	"regexp"
	"strconv"
)

// Timed runs are short, to keep the whole report within minutes.
const timedTicks = "--ticks 60 "

// colyseusTicks gives the JavaScript compiler the same work to warm up on at every size.
func colyseusTicks(s size) string {
	return fmt.Sprintf("--warmup %d --ticks %d", 15*large.clients/s.clients, 20*large.clients/s.clients)
}

func cpuSection(r *runner, p *page) {
	p.paragraph(r.hardware())
	curves := []series{{name: "Afterimage"}, {name: "Colyseus"}, {name: "plain20"}, {name: "plain20-grid"}}
	var all []rounds
	p.table(1, "Scheme | Entities | Clients | CPU per tick, ms | Heap, MiB | Payload, kB/s")
	for _, s := range []size{small, medium, large} {
		runs := []job{
			r.bench(s, timedTicks),
			r.colyseus(s, colyseusTicks(s)),
			r.bench(s, timedTicks+"--scheme plain20"),
			r.bench(s, timedTicks+"--scheme plain20-grid"),
		}
		if s == large {
			runs = append(runs, r.bench(s, timedTicks+"--workers 2"), r.bench(s, timedTicks+"--dormant 90000"))
		}
		all = interleaved(runs...)
		for i := range curves {
			f := all[i].median()
			curves[i].add(float64(r.shrunk(s.entities)), f.CPU)
			p.row("%s | %d | %d | %.2f | %.1f | %.2f",
				curves[i].name, r.shrunk(s.entities), r.shrunk(s.clients), f.CPU, f.Heap, f.Payload/1000)
		}
	}
	p.chart("cpu-against-size", "The server's CPU against the size of the crowd", []panel{{
		x: "Entities, with a client for every ten", y: "CPU per tick, ms", series: curves,
	}})

	ours, colyseus, plain, twoWorkers, dormant := all[0], all[1], all[2], all[4], all[5]
	p.paragraph("On the large crowd:")
	p.atLeast("Colyseus's CPU ÷ ours", "%.1f", colyseus.over(ours, cpu), 20)
	p.atLeast("`plain20`'s CPU ÷ ours", "%.2f", plain.over(ours, cpu), 1.5)
	p.atLeast("Wall time, one worker ÷ two", "%.2f", ours.over(twoWorkers, wall), 1.7)
	p.atMost("CPU with `--dormant 90000` ÷ without", "%.2f", dormant.over(ours, cpu), 1.1)
	p.atMost("Allocations per tick", "%.2f", ours.median().Allocs, 0)
	p.atMost("Server heap, MiB", "%.1f", ours.median().Heap, 100)
}

// links are the cases of linksSection, each with its target for Colyseus's CPU ÷ ours if it has one.
var links = []struct {
	flags  string
	target float64
}{
	{"--net clean", 25},
	{"--net average", 20},
	{"--net bad", 15},
	{"--net mixed", 0},
	{"--net average --tolerance 0.1", 15},
	{"--net average --budget 3000", 12},
	{"--net mixed --tiers", 16.7},
	{"--net mixed --rich", 12.5},
}

func linksSection(r *runner, p *page) {
	p.paragraph(r.hardware())
	avx2 := *r
	avx2.env = []string{"GODEBUG=cpu.avx512f=off"}
	runs := []job{r.colyseus(large, colyseusTicks(large))}
	for _, link := range links {
		runs = append(runs, r.bench(large, timedTicks+link.flags), avx2.bench(large, timedTicks+link.flags))
	}
	portable := *r
	portable.env = []string{"GODEBUG=cpu.avx512f=off,cpu.avx2=off,cpu.bmi1=off"}
	all := interleaved(append(runs, portable.bench(large, timedTicks+"--net mixed"))...)
	colyseus, ours, plainGo := all[0], all[1:], all[len(all)-1]
	p.paragraph(fmt.Sprintf("Colyseus takes %.0f ms of CPU per tick.", colyseus.median().CPU))
	p.table(1, "Flags | CPU per tick, ms | Without AVX-512 | Colyseus ÷ ours | Without AVX-512 | Target, on both | Met")
	for i, link := range links {
		with, without := ours[2*i], ours[2*i+1]
		ratioWith, ratioWithout := colyseus.over(with, cpu), colyseus.over(without, cpu)
		goal := "none |"
		if link.target > 0 {
			goal = fmt.Sprintf("at least %g | %s", link.target, yesNo(min(ratioWith, ratioWithout) >= link.target))
		}
		p.row("`%s` | %.1f | %.1f | %.1f | %.1f | %s",
			link.flags, with.median().CPU, without.median().CPU, ratioWith, ratioWithout, goal)
	}
	p.row("`--net mixed`, without AVX2 | | %.1f | | %.1f | none |", plainGo.median().CPU, colyseus.over(plainGo, cpu))
}

func scaleSection(r *runner, p *page) {
	p.paragraph(r.hardware())
	// The large crowd runs on both sides of the huge one, which takes too long to repeat.
	before, f, after := r.bench(large, timedTicks)(), r.bench(huge, "--ticks 20")(), r.bench(large, timedTicks)()
	baseCPU := (before.CPU + after.CPU) / 2
	p.table(0, "Entities | Clients | CPU per tick, ms | Heap, MiB")
	p.row("%d | %d | %.1f | %.1f", r.shrunk(large.entities), r.shrunk(large.clients), baseCPU, after.Heap)
	p.row("%d | %d | %.1f | %.1f", r.shrunk(huge.entities), r.shrunk(huge.clients), f.CPU, f.Heap)
	p.atMost("CPU at ten times the size ÷ the large crowd's", "%.1f", f.CPU/baseCPU, 13)
	p.atMost("The same for the heap", "%.1f", f.Heap/after.Heap, 13)
}

func loadSection(r *runner, p *page) {
	p.paragraph(r.hardware())
	huddle := r.bench(size{2500, 500}, timedTicks+"--huddle")()
	udp := r.bench(large, "--transport udp --net mixed --ticks 600")()
	client := r.output("go", "test", "./internal/tools/bench", "-run=^$", "-bench=ClientFrame", "-benchtime=600x")
	p.atMost("500 clients and 2,000 more walkers in one spot: CPU per tick, ms", "%.1f", huddle.CPU, 50)
	p.atMost("The large crowd over UDP: missed ticks, %", "%.2f", 100*udp.MissedTicks/udp.Ticks, 1)
	moving := fmt.Sprintf("A client with %.0f moving entities: ms per frame", metric(client, "moved/op"))
	p.atMost(moving, "%.2f", metric(client, "ns/op")/1e6, 1)
	p.atMost("The same: allocations per frame", "%.0f", metric(client, "allocs/op"), 0)
}

// metric finds a figure in the output of a Go benchmark.
func metric(output []byte, unit string) float64 {
	match := regexp.MustCompile(`([\d.]+) ` + unit).FindSubmatch(output)
	if match == nil {
		check(fmt.Errorf("no %s in the benchmark's output:\n%s", unit, output))
	}
	value, err := strconv.ParseFloat(string(match[1]), 64)
	check(err)
	return value
}
