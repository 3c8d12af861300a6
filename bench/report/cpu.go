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

func hardwareSection(r *runner, p *page) { p.paragraph("%s", r.hardware()) }

func cpuSection(r *runner, p *page) {
	curves := []series{{name: "Afterimage"}, {name: "Colyseus"}, {name: "plain20"}, {name: "plain20-grid"}}
	var all []rounds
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
			curves[i].add(float64(r.shrunk(s.entities)), all[i].median().CPU)
		}
	}
	p.table(1, "On the large crowd | CPU per tick, ms | Heap, MiB | Payload, kB/s")
	for i, curve := range curves {
		f := all[i].median()
		p.row("%s | %.1f | %.1f | %.1f", curve.name, f.CPU, f.Heap, f.Payload/1000)
	}
	p.chart("cpu-against-size", "The server's CPU against the size of the crowd", []panel{{
		x: "Entities, with a client for every ten", y: "CPU per tick, ms", series: curves,
	}})

	ours, twoWorkers, dormant := all[0], all[4], all[5]
	p.paragraph("With `--workers 2` a tick is %.2f times as fast. With `--dormant 90000` it takes %.2f times the CPU.",
		ours.over(twoWorkers, wall), dormant.over(ours, cpu))
}

var links = []string{
	"--net average", "--net mixed", "--net bad", "--net average --tolerance 0.1", "--net average --budget 3000",
	"--net mixed --tiers", "--net mixed --rich", "--net mixed --versions",
}

func linksSection(r *runner, p *page) {
	avx2 := *r
	avx2.env = []string{"GODEBUG=cpu.avx512f=off"}
	runs := []job{r.colyseus(large, colyseusTicks(large))}
	for _, flags := range links {
		runs = append(runs, r.bench(large, timedTicks+flags), avx2.bench(large, timedTicks+flags))
	}
	portable := *r
	portable.env = []string{"GODEBUG=cpu.avx512f=off,cpu.avx2=off,cpu.bmi1=off"}
	all := interleaved(append(runs, portable.bench(large, timedTicks+"--net mixed"))...)
	colyseus, ours, plainGo := all[0], all[1:], all[len(all)-1]
	p.table(1, "Flags | CPU per tick, ms | Without AVX-512 | Colyseus ÷ ours")
	for i, flags := range links {
		with, without := ours[2*i], ours[2*i+1]
		p.row("`%s` | %.1f | %.1f | %.1f", flags, with.median().CPU, without.median().CPU, colyseus.over(with, cpu))
	}
	p.row("`--net mixed`, without AVX2 | | %.1f | %.1f", plainGo.median().CPU, colyseus.over(plainGo, cpu))
}

func scaleSection(r *runner, p *page) {
	// The large crowd runs on both sides of the huge one, which takes too long to repeat.
	before, f, after := r.bench(large, timedTicks)(), r.bench(huge, "--ticks 20")(), r.bench(large, timedTicks)()
	p.paragraph("%d entities and %d clients take %.1f times the large crowd's CPU, and %.1f times its heap.",
		r.shrunk(huge.entities), r.shrunk(huge.clients), 2*f.CPU/(before.CPU+after.CPU), f.Heap/after.Heap)
}

func loadSection(r *runner, p *page) {
	const huddleFlags, udpFlags = "--huddle", "--transport udp --net mixed --ticks 600"
	huddle, udp := r.bench(size{2500, 500}, timedTicks+huddleFlags)(), r.bench(large, udpFlags)()
	p.paragraph("With `%s`, 500 clients that each see all of 2,500 walkers take %.1f ms a tick.", huddleFlags, huddle.CPU)
	p.paragraph("On real sockets, with `%s`, the large crowd takes %.1f ms a tick, and misses %.1f%% of them.\n"+
		"That is an upper bound, since the clients share the process.", udpFlags, udp.CPU, 100*udp.MissedTicks/udp.Ticks)
}

func clientSection(r *runner, p *page) {
	out := r.output("go", "test", "./internal/tools/bench", "-run=^$", "-bench=ClientFrame", "-benchtime=600x")
	p.paragraph("In Go, %.0f moving entities take %.2f ms and %.0f allocations a frame: "+
		"`go test ./internal/tools/bench -bench ClientFrame`.",
		metric(out, "moved/op"), metric(out, "ns/op")/1e6, metric(out, "allocs/op"))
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
