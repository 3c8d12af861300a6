package bench

import (
	"cmp"
	"fmt"
	"strconv"
)

// totals are running sums since the start of a run.
type totals struct {
	payloadBytes, wireBytes int64
	// The rest is of the viewers alone.
	viewerBytes int64
	fields      []string
	fieldBits   []float64
}

// books hold the server's side of the measured ticks.
type books struct {
	opening, closing   totals
	ticks, entityTicks int64
	longestWait        int
	faults             int64
	missedTicks        int64
}

func (b *books) enter(c census, t totals) {
	b.ticks++
	b.entityTicks += c.inView
	b.longestWait, b.faults, b.closing = max(b.longestWait, c.longestWait), c.faults, t
}

func (r *run) totals() (t totals) {
	for _, s := range r.seats {
		t.payloadBytes += s.mailbox.payloadBytes
		t.wireBytes += s.mailbox.wireBytes
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.viewing() {
		t.viewerBytes += s.mailbox.payloadBytes
		names, bits := s.viewer.fieldBits()
		if t.fields == nil {
			t.fields, t.fieldBits = names, make([]float64, len(names))
		}
		for i := range bits {
			t.fieldBits[i] += bits[i]
		}
	}
	return t
}

func (r *run) result(settled bool) *Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	result := &Result{
		Net: r.Net, Transport: r.Transport, Rate: r.Rate, Tolerance: r.Tolerance, Seed: r.Seed,
		Entities: r.scene.size(), Clients: len(r.seats), Ticks: r.books.ticks,
	}
	r.reportBytes(result)
	r.reportPicture(result)
	r.reportChecks(result, settled)
	if r.Transport == "udp" {
		result.MissedTicks = new(r.books.missedTicks)
	}
	if ticks := r.books.ticks; r.timed {
		result.Cost = &Cost{
			Workers:       r.workers,
			CPUMsPerTick:  ratio(r.meter.cpu.Seconds()*1000, ticks),
			WallMsPerTick: ratio(r.meter.wall.Seconds()*1000, ticks),
			AllocsPerTick: ratio(float64(r.meter.allocs), ticks),
		}
	}
	return result
}

func (r *run) reportBytes(result *Result) {
	b := &r.books
	clientTicks, rate := b.ticks*int64(len(r.seats)), float64(r.Rate)
	payload := float64(b.closing.payloadBytes - b.opening.payloadBytes)
	result.PayloadBytesPerClientS = ratio(payload*rate, clientTicks)
	result.WireBytesPerClientS = ratio(float64(b.closing.wireBytes-b.opening.wireBytes)*rate, clientTicks)
	result.BytesPerEntityTick = ratio(payload, b.entityTicks)
	result.MeanVisible = ratio(float64(b.entityTicks), clientTicks)
	result.LongestWaitS = rounded(float64(b.longestWait) / rate)

	// The viewers' shares stand for every client's.
	rest := result.BytesPerEntityTick
	for i, name := range b.closing.fields {
		share := ratio((b.closing.fieldBits[i]-b.opening.fieldBits[i])/8, b.closing.viewerBytes-b.opening.viewerBytes)
		result.Fields = append(result.Fields, Field{name, rounded(share * result.BytesPerEntityTick)})
		rest -= share * result.BytesPerEntityTick
	}
	if result.Fields != nil {
		result.Fields = append(result.Fields, Field{"headers, bookkeeping, lost packets", rounded(rest)})
	}
}

func (r *run) reportPicture(result *Result) {
	s := &r.score
	result.Frames = s.frames
	result.ErrorP50M, result.ErrorP99M = rounded(s.metres.quantile(0.5)), rounded(s.metres.quantile(0.99))
	result.ErrorP999M = rounded(s.metres.quantile(0.999))
	result.ErrorMaxM, result.RotationErrorP99Deg = rounded(s.metres.max), rounded(s.degrees.quantile(0.99))
	result.MissingFraction = ratio(float64(s.missing), s.visible)
	result.DelayMs = ratio(s.delayTicks/float64(r.Rate)*1000, s.frames)
	if s.frames == 0 {
		result.MissingFraction = 1
		result.Notes = append(result.Notes, "no client drew a frame of the measured time, so error and delay are unknown")
	}
}

func (r *run) reportChecks(result *Result, settled bool) {
	var first error
	for _, s := range r.viewing() {
		checked, mismatches, err := s.viewer.verdict(settled)
		result.SamplesChecked += checked
		result.Mismatches += mismatches
		first = cmp.Or(first, err)
	}
	if first != nil {
		result.Notes = append(result.Notes, "the first mismatch: "+first.Error())
	}
	if n := r.books.faults; n > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("%d values were out of range, and were not sent as they are", n))
	}
	mostAhead := 0.0
	for _, s := range r.seats {
		result.LargestDatagram = max(result.LargestDatagram, s.mailbox.largest)
		mostAhead = max(mostAhead, s.mailbox.mostAhead)
	}
	if r.Budget > 0 {
		held := mostAhead <= maxDatagram && result.LargestDatagram <= maxDatagram
		result.Budgeting = &Budgeting{r.Budget, held, rounded(mostAhead)}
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
