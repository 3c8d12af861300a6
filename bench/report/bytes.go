package main

import "fmt"

func crowdSection(r *runner, p *page) {
	variants := []string{
		"", "--net average", "--tolerance 0.1", "--tolerance 0.1 --net average",
		"--net bad", "--net mixed", "--net mixed --tolerance 0.1", "--scheme plain20-grid",
	}
	var runs []job
	for _, flags := range variants {
		runs = append(runs, r.bench(large, flags))
	}
	all := together(runs)
	p.table(1, "Flags | Payload, kB/s | On the wire, kB/s | Error p50, cm | Error p99, cm | Delay, ms | Missing")
	for i, f := range all {
		p.row("%s | %.2f | %.2f | %.1f | %.1f | %.0f | %.3f%%",
			code(variants[i]), f.Payload/1000, f.Wire/1000, 100*f.P50, 100*f.P99, f.Delay, 100*f.Missing)
	}

	exact, lossy, tolerant, both := all[0], all[1], all[2], all[3]
	p.atMost("Exact, kB/s", "%.2f", exact.Payload/1000, 4.9)
	p.atMost("Tolerance 0.1, kB/s", "%.2f", tolerant.Payload/1000, 1.7)
	p.atMost("Tolerance 0.1, error p99, m", "%.3f", tolerant.P99, 0.15)
	p.atMost("The same, above the exact run's", "%.3f", tolerant.P99-exact.P99, 0.12)
	p.atMost("Growth in bytes on `average`, %", "%.1f", max(growth(lossy, exact), growth(both, tolerant)), 15)
	p.atMost("Delay on `clean`, ms", "%.0f", max(exact.Delay, tolerant.Delay), 175)
	p.atMost("Missing on `clean`, %", "%.3f", 100*max(exact.Missing, tolerant.Missing), 0.1)
}

func growth(f, base figures) float64 { return 100 * (f.Payload/base.Payload - 1) }

func code(flags string) string {
	if flags == "" {
		return "none"
	}
	return "`" + flags + "`"
}

var tolerances = []float64{0, 0.02, 0.05, 0.1, 0.2, 0.5}

func toleranceSection(r *runner, p *page) {
	runs := []job{r.bench(small, "--scheme plain20")}
	for _, tolerance := range tolerances {
		runs = append(runs, r.bench(small, fmt.Sprint("--tolerance ", tolerance)))
	}
	all, peer := together(runs), r.colyseus(small, "--warmup 100 --ticks 200")()
	ours, plain, colyseus := series{name: "Afterimage"}, series{name: "plain20"}, series{name: "Colyseus (bytes only)"}
	p.table(1, "Scheme | Payload, kB/s | Error p99, cm | Rotation error p99 | Delay, ms")
	row := func(s *series, name string, f figures) {
		s.add(100*f.P99, f.Payload/1000)
		p.row("%s | %.2f | %.1f | %.1f° | %.0f", name, f.Payload/1000, 100*f.P99, f.Degrees, f.Delay)
	}
	for i, tolerance := range tolerances {
		row(&ours, fmt.Sprintf("Afterimage, tolerance %g m", tolerance), all[i+1])
	}
	row(&plain, "`plain20`", all[0])
	p.row("Colyseus | %.2f | | |", peer.Payload/1000)
	colyseus.add(100*all[1].P99, peer.Payload/1000)
	colyseus.add(100*all[len(all)-1].P99, peer.Payload/1000)
	p.chart("bytes-against-error", "Bytes against error on the small crowd", []panel{{
		x: "Position error, p99, cm", y: "Payload per client, kB/s", series: []series{ours, colyseus, plain},
	}})
}

func budgetSection(r *runner, p *page) {
	const flags = "--net bad --budget 2000 --ticks 400"
	all := together([]job{r.bench(small, flags), r.bench(small, flags+" --round-robin")})
	p.table(1, "Order | Payload, B/s | Error p50, cm | Error p99, cm | Longest wait, s | Budget held")
	for i, name := range []string{"By priority", "`--round-robin`"} {
		f := all[i]
		p.row("%s | %.0f | %.1f | %.1f | %.2f | %s", name, f.Payload, 100*f.P50, 100*f.P99, f.Wait, yesNo(f.BudgetHeld))
	}
	p.atMost("Bytes over the budget in the worst window", "%.0f", all[0].Excess, 1150)
	p.atMost("Longest wait, s", "%.2f", all[0].Wait, 5)
	p.atMost("Error p99 ÷ round-robin's", "%.2f", all[0].P99/all[1].P99, 0.5)
}

func randomSection(r *runner, p *page) {
	f := r.bench(size{300, 10}, "--random")()
	p.paragraph(fmt.Sprintf("An entity costs %.2f bytes a tick. Plain bit packing takes %.2f for all its fields, "+
		"and %.2f for position and yaw, the only ones that change.", f.PerEntity, f.Packed, f.PackedPose))
	p.atMost("Bytes ÷ plain packing of position and yaw", "%.3f", f.PerEntity/f.PackedPose, 1.05)
	p.atMost("Longest wait, s (above 0, some updates were skipped)", "%.2f", f.Wait, 0)
}
