package main

import "fmt"

func crowdSection(r *runner, p *page) {
	variants := []string{
		"", "--net average", "--net mixed", "--net bad", "--net average --tolerance 0.1", "--scheme plain20-grid",
	}
	var runs []job
	for _, flags := range variants {
		runs = append(runs, r.bench(large, flags))
	}
	p.table(1, "Flags | Payload, kB/s | On the wire, kB/s | Error p50 / p99, cm | Delay, ms | Missing")
	for i, f := range together(runs) {
		p.row("%s | %.2f | %.2f | %.1f / %.1f | %.0f | %.2f%%",
			code(variants[i]), f.Payload/1000, f.Wire/1000, 100*f.P50, 100*f.P99, f.Delay, 100*f.Missing)
	}
}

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
	for _, f := range all[1:] {
		ours.add(100*f.P99, f.Payload/1000)
	}
	plain.add(100*all[0].P99, all[0].Payload/1000)
	colyseus.add(100*all[1].P99, peer.Payload/1000)
	colyseus.add(100*all[len(all)-1].P99, peer.Payload/1000)
	p.chart("bytes-against-error", "Bytes against error on the small crowd", []panel{{
		x: "Position error, p99, cm", y: "Payload per client, kB/s", series: []series{ours, colyseus, plain},
	}})
}

func budgetSection(r *runner, p *page) {
	const flags = "--net bad --budget 2000 --ticks 400"
	all := together([]job{r.bench(small, flags), r.bench(small, flags+" --round-robin")})
	p.paragraph("With `%s`, the error's p99 is %.1f cm, and the longest wait %.2f s.\n"+
		"Sending whatever has waited longest, with `--round-robin`, gives %.1f cm and %.2f s.",
		flags, 100*all[0].P99, all[0].Wait, 100*all[1].P99, all[1].Wait)
}

func randomSection(r *runner, p *page) {
	f := r.bench(size{300, 10}, "--random")()
	p.paragraph("Motion that cannot be predicted, with `--entities 300 --clients 10 --random`, costs %.2f bytes an entity and "+
		"tick.\nPlain bit packing of the fields that change takes %.2f, with no headers.", f.PerEntity, f.PackedPose)
}
