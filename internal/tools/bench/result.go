package bench

import (
	"fmt"
	"strings"

	"github.com/afterimage/afterimage/internal/files/trace"
)

// A Result holds a run's figures. Scripts rely on its JSON keys. docs/benchmarks.md defines payload, error, delay,
// missing, CPU and heap.
type Result struct {
	Scheme    string  `json:"scheme"`
	Net       string  `json:"net"`
	Transport string  `json:"transport"`
	Rate      int     `json:"rate"`
	Tolerance float64 `json:"tolerance"`
	Seed      uint64  `json:"seed"`
	Entities  int     `json:"entities"`
	Clients   int     `json:"clients"`
	Ticks     int64   `json:"ticks"`

	PayloadBytesPerClientS float64 `json:"payload_bytes_per_client_s"`
	WireBytesPerClientS    float64 `json:"wire_bytes_per_client_s"`
	BytesPerEntityTick     float64 `json:"bytes_per_entity_tick"` // payload ÷ (entities in view × ticks)
	Fields                 []Field `json:"fields,omitempty"`      // splits that by what the decoding clients read
	MeanVisible            float64 `json:"mean_visible"`
	LargestDatagram        int     `json:"largest_datagram"`

	ErrorP50M           float64 `json:"error_p50_m"`
	ErrorP99M           float64 `json:"error_p99_m"`
	ErrorP999M          float64 `json:"error_p999_m"`
	ErrorMaxM           float64 `json:"error_max_m"`
	RotationErrorP99Deg float64 `json:"rotation_error_p99_deg"`
	MissingFraction     float64 `json:"missing_fraction"`
	DelayMs             float64 `json:"delay_ms"`
	LongestWaitS        float64 `json:"longest_wait_s"` // that an entity in view was due an update and got none
	Frames              int64   `json:"frames"`

	SamplesChecked int64  `json:"samples_checked"`
	Mismatches     int64  `json:"mismatches"`             // samples unlike the server's, plus wrong entities after settling
	MissedTicks    *int64 `json:"missed_ticks,omitempty"` // over UDP: those that began more than a tick late

	ReadAs *trace.Reading `json:"read_as,omitempty"` // the columns and units that replay took
	*Cost
	*Budgeting
	*Packing
	Notes []string `json:"notes,omitempty"`
}

// A Field is one part of BytesPerEntityTick.
type Field struct {
	Name               string  `json:"name"`
	BytesPerEntityTick float64 `json:"bytes_per_entity_tick"`
}

// Cost is what the server took. Only a benchmark has it.
type Cost struct {
	Workers       int     `json:"workers"`
	CPUMsPerTick  float64 `json:"cpu_ms_per_tick"`
	WallMsPerTick float64 `json:"wall_ms_per_tick"`
	AllocsPerTick float64 `json:"allocs_per_tick"` // the whole process's, so a few may not be the server's
	ServerHeapMiB float64 `json:"server_heap_mib"`
}

// Budgeting says whether every client got at most its budget plus one datagram, in every window of whole ticks.
type Budgeting struct {
	Budget      int     `json:"budget"`
	BudgetHeld  bool    `json:"budget_held"`
	ExcessBytes float64 `json:"budget_excess_bytes"` // the most that any window was over
}

// Packing is what plain bit packing would take for random motion, with no ids or headers.
type Packing struct {
	AllFields float64 `json:"packed_bytes_per_entity_tick"`
	Motion    float64 `json:"packed_motion_bytes_per_entity_tick"`
}

// Err returns an error if there were mismatches.
func (r *Result) Err() error {
	if r.Mismatches > 0 {
		return fmt.Errorf("%d mismatches between the clients and the server", r.Mismatches)
	}
	return nil
}

// String returns the figures as a table.
func (r *Result) String() string {
	var t table
	fmt.Fprintf(&t, "%s: %s, %s, %s at %d Hz, %s network (%s)\n", r.Scheme, counted(r.Entities, "entity", "entities"),
		counted(r.Clients, "client", "clients"), counted(int(r.Ticks), "tick", "ticks"), r.Rate, r.Net, r.Transport)

	if r.ReadAs != nil {
		t.section("Read as")
		t.row("time", "%s", r.ReadAs.Time)
		t.row("id", "%s", r.ReadAs.ID)
		t.row("position", "%s", r.ReadAs.Position)
		t.row("rotation", "%s", r.ReadAs.Rotation)
	}

	t.section("Bytes")
	t.row("payload per client", "%.0f B/s, with %.1f in view", r.PayloadBytesPerClientS, r.MeanVisible)
	t.row("on the wire", "%.0f B/s", r.WireBytesPerClientS)
	t.row("per entity and tick", "%.3f B", r.BytesPerEntityTick)
	for _, f := range r.Fields {
		if r.BytesPerEntityTick > 0 {
			t.row("  "+f.Name, "%.3f B %3.0f%%", f.BytesPerEntityTick, 100*f.BytesPerEntityTick/r.BytesPerEntityTick)
		}
	}
	if r.Packing != nil {
		t.row("plain bit packing", "%.3f B, or %.3f B for position and yaw alone", r.AllFields, r.Motion)
	}

	t.section("On screen")
	t.row("position error", "%.4f m median, %.4f m p99, %.4f m max", r.ErrorP50M, r.ErrorP99M, r.ErrorMaxM)
	t.row("position error, p99.9", "%.4f m", r.ErrorP999M)
	t.row("rotation error", "%.2f° p99", r.RotationErrorP99Deg)
	t.row("missing", "%.3f%%", 100*r.MissingFraction)
	t.row("delay", "%.0f ms", r.DelayMs)
	t.row("longest wait for an update", "%.2f s", r.LongestWaitS)

	if r.Cost != nil {
		t.section("Server, " + counted(r.Workers, "worker", "workers"))
		t.row("per tick", "%.2f ms CPU, %.2f ms wall, %.2f allocations", r.CPUMsPerTick, r.WallMsPerTick, r.AllocsPerTick)
		t.row("heap", "%.1f MiB", r.ServerHeapMiB)
	}

	t.section("Checks")
	t.row("mismatches", "%d in %d samples", r.Mismatches, r.SamplesChecked)
	if r.Budgeting != nil {
		outcome := map[bool]string{true: "held", false: "BROKEN"}[r.BudgetHeld]
		t.row("budget", "%s: at most %.0f B over %d B/s in any window", outcome, r.ExcessBytes, r.Budget)
	}
	if r.MissedTicks != nil {
		t.row("missed ticks", "%d", *r.MissedTicks)
	}
	return t.String()
}

type table struct{ strings.Builder }

func (t *table) section(title string) { fmt.Fprintf(t, "\n%s\n", title) }

func (t *table) row(name, format string, values ...any) {
	fmt.Fprintf(t, "  %-37s %s\n", name, fmt.Sprintf(format, values...))
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}
