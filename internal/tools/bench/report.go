package bench

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/afterimage/afterimage/internal/schema"
)

// counters are running sums since the start of a run.
type counters struct {
	payloadBytes, wireBytes int64
	// The rest is of the viewers alone.
	viewerBytes int64
	fields      []schema.Field
	fieldBits   []float64
}

func (r *run) count() (total counters) {
	for _, c := range r.clients {
		total.payloadBytes += c.conn.payloadBytes
		total.wireBytes += c.conn.wireBytes
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.viewers() {
		total.viewerBytes += c.conn.payloadBytes
		fields, bits := c.viewer.fieldBits()
		if total.fields == nil {
			total.fields, total.fieldBits = fields, make([]float64, len(fields))
		}
		for i := range bits {
			total.fieldBits[i] += bits[i]
		}
	}
	return total
}

func (r *run) report() *Result {
	result := &Result{
		Scheme: r.schemeName, Net: r.Net, Transport: r.Transport, Rate: r.Rate, Tolerance: r.Tolerance, Seed: r.Seed,
		Entities: r.scene.size(), Clients: len(r.clients), Ticks: r.last - r.first + 1, ReadAs: r.readAs,
	}
	r.reportBytes(result)
	r.score.report(result)
	r.reportChecks(result)
	if r.Transport == "udp" {
		result.MissedTicks = new(r.missedTicks)
	}
	if r.timed {
		result.Cost = &Cost{
			Workers:       r.workers,
			CPUMsPerTick:  ratio(r.meter.cpu.Seconds()*1000, result.Ticks),
			WallMsPerTick: ratio(r.meter.wall.Seconds()*1000, result.Ticks),
			AllocsPerTick: ratio(float64(r.meter.allocs), result.Ticks),
			ServerHeapMiB: rounded(float64(r.releaseServer()) / (1 << 20)),
		}
	}
	return result
}

func (r *run) reportBytes(result *Result) {
	before, after := &r.before, &r.after
	clientTicks, rate := result.Ticks*int64(len(r.clients)), float64(r.Rate)
	payload := float64(after.payloadBytes - before.payloadBytes)
	result.PayloadBytesPerClientS = ratio(payload*rate, clientTicks)
	result.WireBytesPerClientS = ratio(float64(after.wireBytes-before.wireBytes)*rate, clientTicks)
	result.BytesPerEntityTick = ratio(payload, r.measured.inView)
	result.MeanVisible = ratio(float64(r.measured.inView), clientTicks)
	result.LongestWaitS = rounded(float64(r.measured.longestWait) / rate)

	// The viewers' shares stand for every client's.
	rest := result.BytesPerEntityTick
	for i, f := range after.fields {
		share := ratio((after.fieldBits[i]-before.fieldBits[i])/8, after.viewerBytes-before.viewerBytes)
		result.Fields = append(result.Fields, Field{f.Name, rounded(share * result.BytesPerEntityTick)})
		rest -= share * result.BytesPerEntityTick
	}
	if result.Fields != nil {
		result.Fields = append(result.Fields, Field{"headers, bookkeeping, lost packets", rounded(rest)})
	}
}

func (s *score) report(result *Result) {
	result.Frames = s.frames
	result.ErrorP50M, result.ErrorP99M = rounded(s.metres.quantile(0.5)), rounded(s.metres.quantile(0.99))
	result.ErrorP999M = rounded(s.metres.quantile(0.999))
	result.ErrorMaxM, result.RotationErrorP99Deg = rounded(s.metres.max), rounded(s.degrees.quantile(0.99))
	result.MissingFraction = ratio(float64(s.missing), s.visible)
	result.DelayMs = ratio(s.delayTicks/float64(result.Rate)*1000, s.frames)
	if s.frames == 0 {
		result.MissingFraction = 1
		result.Notes = append(result.Notes, "no client drew a frame of the measured time, so error and delay are unknown")
	}
}

func (r *run) reportChecks(result *Result) {
	var first error
	for _, c := range r.viewers() {
		checked, mismatches, err := c.viewer.checks()
		result.SamplesChecked += checked
		result.Mismatches += mismatches
		first = cmp.Or(first, err)
	}
	if first != nil {
		result.Notes = append(result.Notes, "the first mismatch: "+first.Error())
	}
	if n := r.measured.faults; n > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("%d values were out of range, and were not sent as they are", n))
	}
	maxExcess := 0.0
	for _, c := range r.clients {
		result.LargestDatagram = max(result.LargestDatagram, c.conn.largest)
		maxExcess = max(maxExcess, c.conn.maxExcess)
	}
	if r.Budget > 0 {
		held := maxExcess <= maxDatagram && result.LargestDatagram <= maxDatagram
		result.Budgeting = &Budgeting{r.Budget, held, rounded(maxExcess)}
	}
}

func ratio(sum float64, count int64) float64 {
	if count == 0 {
		return 0
	}
	return rounded(sum / float64(count))
}

// rounded keeps six significant digits.
func rounded(v float64) float64 {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 6, 64), 64)
	return v
}
