package main

import (
	"fmt"
	"path/filepath"
	"strings"
)

// recordings are the traces that the page credits.
var recordings = []string{"crowd_bottleneck", "football_a", "quake_4on4", "rocket_a"}

// replayAll returns the figures of each recording, by the flags of each run.
func (r *runner) replayAll(variants []string) (all []map[string]figures) {
	for _, name := range recordings {
		var runs []job
		for _, flags := range variants {
			path := filepath.Join(r.traces, name+".csv.gz")
			runs = append(runs, r.afterimage(append([]string{"replay", path}, strings.Fields(flags)...)...))
		}
		byFlags := map[string]figures{}
		for i, f := range together(runs) {
			byFlags[variants[i]] = f
		}
		all = append(all, byFlags)
	}
	return all
}

func tracesSection(r *runner, p *page) {
	flags := func(tolerance float64) string { return fmt.Sprint("--tolerance ", tolerance) }
	var variants []string
	for _, tolerance := range tolerances {
		variants = append(variants, flags(tolerance))
	}
	var curves []series
	p.table(1, "Trace | Bytes | Error p99, cm | Bytes with `--tolerance 0.1` | Error p99, cm")
	for i, by := range r.replayAll(variants) {
		exact, tolerant := by[flags(0)], by[flags(0.1)]
		p.row("`%s` | %.2f | %.1f | %.2f | %.1f",
			recordings[i], exact.PerEntity, 100*exact.P99, tolerant.PerEntity, 100*tolerant.P99)
		curve := series{name: recordings[i]}
		for _, flags := range variants {
			curve.add(100*by[flags].P99, by[flags].PerEntity)
		}
		curves = append(curves, curve)
	}
	p.chart("traces", "Bytes against error on the traces, at tolerances from 0 to 0.5 m", []panel{{
		x: "Position error, p99, cm", y: "Bytes per entity and tick", series: curves,
	}})
}

var (
	smoothings = []string{"extrapolate", "interpolate", "snap"}
	roughNets  = []string{"average", "bad"}
	timelines  = []string{"", " --present"}
)

func smoothingFlags(net, smoothing, timeline string) string {
	return "--net " + net + " --smoothing " + smoothing + timeline
}

func smoothingSection(r *runner, p *page) {
	var variants []string
	for _, net := range roughNets {
		for _, timeline := range timelines {
			for _, smoothing := range smoothings {
				variants = append(variants, smoothingFlags(net, smoothing, timeline))
			}
		}
	}
	all := r.replayAll(variants)
	rows := make([][]panel, len(roughNets))
	for y, net := range roughNets {
		for i, by := range all {
			rows[y] = append(rows[y], smoothingPanel(recordings[i], net, by))
		}
		rows[y][0].y = "Position error, p99, cm"
	}
	p.chart("smoothing", "Error against delay for each smoothing, at the present and with the default delay", rows...)
}

func smoothingPanel(name, net string, by map[string]figures) panel {
	out := panel{title: name + "\non " + net, x: "Delay, ms", linearX: true}
	for _, smoothing := range smoothings {
		s := series{name: smoothing}
		for _, timeline := range timelines {
			f := by[smoothingFlags(net, smoothing, timeline)]
			s.add(f.Delay, 100*f.P99)
		}
		out.series = append(out.series, s)
	}
	return out
}
