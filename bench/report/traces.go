package main

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
)

// recordings are the traces that the page credits, with their targets in bytes per entity and tick.
var recordings = []struct {
	name            string
	exact, tolerant float64
}{
	{"crowd_bottleneck", 0.85, 0.25},
	{"football_a", 1.35, 0.65},
	{"quake_4on4", 3.8, 3.2},
	{"rocket_a", 5.1, 3.9},
}

// replayAll returns the figures of each recording, by the flags of each run.
func (r *runner) replayAll(variants []string) (all []map[string]figures) {
	for _, rec := range recordings {
		var runs []job
		for _, flags := range variants {
			path := filepath.Join(r.traces, rec.name+".csv.gz")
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
	flags := func(tolerance float64, net string) string {
		return fmt.Sprint("--tolerance ", tolerance, " --net ", net)
	}
	variants := []string{flags(0, "average"), flags(0.1, "average")}
	for _, tolerance := range tolerances {
		variants = append(variants, flags(tolerance, "clean"))
	}
	var curves []series
	var worst struct{ growth, addedError, delay, missing float64 }
	p.table(1, "Trace | Tolerance, m | Bytes | Target | Met | On `average` | Error p99, cm | Rotation p99 | Missing")
	for i, by := range r.replayAll(variants) {
		rec := recordings[i]
		for _, goal := range []struct{ tolerance, bytes float64 }{{0, rec.exact}, {0.1, rec.tolerant}} {
			f := by[flags(goal.tolerance, "clean")]
			grown := growth(by[flags(goal.tolerance, "average")], f)
			p.row("`%s` | %g | %.3f | %g | %s | %+.1f%% | %.1f | %.1f° | %.3f%%", rec.name, goal.tolerance,
				f.PerEntity, goal.bytes, yesNo(f.PerEntity <= goal.bytes), grown, 100*f.P99, f.Degrees, 100*f.Missing)
			worst.growth, worst.addedError = max(worst.growth, grown), max(worst.addedError, f.P99-by[flags(0, "clean")].P99)
			worst.delay, worst.missing = max(worst.delay, f.Delay), max(worst.missing, f.Missing)
		}
		curve := series{name: rec.name}
		for _, tolerance := range tolerances {
			f := by[flags(tolerance, "clean")]
			curve.add(100*f.P99, f.PerEntity)
		}
		curves = append(curves, curve)
	}
	p.atMost("Error p99 that tolerance 0.1 adds, m", "%.3f", worst.addedError, 0.12)
	p.atMost("Growth in bytes on `average`, %", "%.1f", worst.growth, 15)
	p.atMost("Delay on `clean`, ms", "%.0f", worst.delay, 175)
	p.atMost("Missing on `clean`, %", "%.3f", 100*worst.missing, 0.1)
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
	headings := "Flags | Delay, ms"
	for _, rec := range recordings {
		headings += " | `" + rec.name + "`"
	}
	p.table(1, headings)
	for _, flags := range variants {
		cells, delay := "", 0.0
		for _, by := range all {
			cells += fmt.Sprintf(" | %.1f / %.1f", 100*by[flags].P50, 100*by[flags].P99)
			delay += by[flags].Delay / float64(len(all))
		}
		p.row("%s | %d%s", code(flags), int(math.Round(delay)), cells)
	}

	rows := make([][]panel, len(roughNets))
	for y, net := range roughNets {
		for i, by := range all {
			rows[y] = append(rows[y], smoothingPanel(recordings[i].name, net, by))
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
