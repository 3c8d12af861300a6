package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/afterimage/afterimage/internal/files/trace"
	"github.com/afterimage/afterimage/internal/tools/bench"
)

const commonKeys = "payload_bytes_per_client_s wire_bytes_per_client_s bytes_per_entity_tick error_p50_m error_p99_m " +
	"error_p999_m error_max_m rotation_error_p99_deg missing_fraction delay_ms mismatches longest_wait_s"

func command(t *testing.T, wantStatus int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	if status := run(t.Context(), args, console{&out, &errOut}); status != wantStatus {
		t.Fatalf("%v: status %d, want %d\n%s%s", args, status, wantStatus, &out, &errOut)
	}
	return out.String(), errOut.String()
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func figures(t *testing.T, keys string, args ...string) (all map[string]any) {
	t.Helper()
	out, _ := command(t, 0, append(args, "--json")...)
	if err := json.Unmarshal([]byte(out), &all); err != nil {
		t.Fatal(err)
	}
	for key := range strings.FieldsSeq(commonKeys + " " + keys) {
		if _, isNumber := all[key].(float64); !isNumber {
			t.Errorf("no figure %s in %s", key, out)
		}
	}
	return all
}

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "trace.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// driving is a car that does 5 m/s from t = 10 to 12, in map coordinates.
func driving(t *testing.T) string {
	text := "t,id,x,y,z,yaw\n"
	for row := range 21 {
		text += fmt.Sprintf("%g,car,%.2f,0,0,1\n", 10+float64(row)/10, 5e6+float64(row)/2)
	}
	return saved(t, text)
}

func TestReplayPrintsATableAndWritesWhatWasDrawn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "drawn.csv")
	out, _ := command(t, 0, "replay", driving(t), "--out", path)
	contains(t, out, `"x", "y", "z" in metres, with y up`, "Position", "Yaw", "headers", "delay", "mismatches")
	drawn, err := trace.Open(path, trace.Layout{})
	if err != nil {
		t.Fatal(err)
	}
	car := drawn.Tracks[0]
	if car.ID != "car" || drawn.Rotation != trace.Yaw || car.Len() < 110 || car.Len() > 130 {
		t.Fatalf("drew %q in %d frames, with rotation %v", car.ID, car.Len(), drawn.Rotation)
	}
	for i := range car.Len() {
		row := car.Row(i)
		if want := 5e6 + 5*(row.Time-10); math.Abs(row.X-want) > 0.01 {
			t.Fatalf("at t = %v, x is %v, want %v", row.Time, row.X, want)
		}
	}
}

func TestReplayTakesALayoutFromItsFlags(t *testing.T) {
	path := filepath.Join(t.TempDir(), "drawn.csv")
	command(t, 0, "replay", saved(t, "a 0 0 100 300\na 20 200 100 300\n"), "--out", path,
		"--id", "1", "--time", "2", "--fps", "10", "--position", "3,4,5", "--scale", "0.01", "--up", "z")
	drawn, err := trace.Open(path, trace.Layout{})
	if err != nil {
		t.Fatal(err)
	}
	if got := drawn.Tracks[0].At(1.5); got.Distance(trace.Pose{X: 1.5, Y: 3, Z: 1}) > 0.01 {
		t.Errorf("drew %+v", got)
	}
}

func TestReplayOverUDP(t *testing.T) {
	t.Parallel()
	figures(t, "missed_ticks", "replay", driving(t), "--transport", "udp", "--net", "average")
}

func TestReplayShowsTheReadersNotes(t *testing.T) {
	path := saved(t, "t,id,x,y,z,team\n0,a,0,0,0,red\n1,a,1,0,0,red\n")
	recording, err := trace.Open(path, trace.Layout{})
	if err != nil || len(recording.Notes) == 0 {
		t.Fatalf("the trace should be read with a note; error %v", err)
	}
	_, stderr := command(t, 0, "replay", path)
	contains(t, stderr, recording.Notes...)
}

func TestBenchSchemes(t *testing.T) {
	bytes := map[string]float64{}
	for _, scheme := range []string{"afterimage", "plain20", "plain20-grid"} {
		all := figures(t, "cpu_ms_per_tick wall_ms_per_tick allocs_per_tick server_heap_mib",
			"bench", "--entities", "50", "--clients", "3", "--ticks", "20", "--scheme", scheme)
		bytes[scheme] = all["payload_bytes_per_client_s"].(float64)
	}
	if bytes["plain20"] != bytes["plain20-grid"] || 5*bytes["afterimage"] > bytes["plain20"] {
		t.Errorf("bytes a second: %v", bytes)
	}
}

func TestBenchWritesAProfile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cpu.pprof")
	out, _ := command(t, 0, "bench", "--entities=20", "--clients=1", "--random", "--budget=900", "--cpuprofile", path)
	contains(t, out, "plain bit packing", "held")
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		t.Errorf("no profile; error %v", err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for args, cause := range map[string]string{
		"bench --net dialup":                  "perfect, clean",
		"bench --rate 0":                      "--rate",
		"bench --tolerance NaN":               "--tolerance",
		"bench --budget -1":                   "--budget must",
		"bench --transport tcp":               "sim or udp",
		"bench --smoothing cubic":             "--smoothing",
		"bench --scheme other":                "--scheme",
		"bench --entities 5":                  "cannot exceed --entities",
		"bench --ticks 0":                     "--ticks",
		"bench --workers many":                "--workers",
		"bench --scheme plain20 --budget 100": "has no",
		"bench --scheme plain20 --rich":       "has no",
		"replay trace.csv --net mixed":        "replay has one",
		"demo --duration -1s":                 "negative",
		"demo --walkers 0":                    "--walkers",
		"demo --servers 9":                    "--servers must",
		"demo --nats nats://127.0.0.1:1":      "add --servers",
		"replay":                              "<file>",
	} {
		_, stderr := command(t, exitUsage, strings.Fields(args)...)
		contains(t, stderr, cause)
	}
	for path, cause := range map[string]string{
		filepath.Join(t.TempDir(), "absent.csv"):                           "absent.csv",
		saved(t, "t,id,x,y,z\n0,a,0,0,0\n1,a,1,0,0\n1700000000,a,2,0,0\n"): "t=1700000000",
		saved(t, "t,id,x,y,z\n0,a,0,0,0\n0.01,a,0,0,0\n"):                  "less than one tick",
	} {
		_, stderr := command(t, exitFailure, "replay", path)
		contains(t, stderr, cause)
	}
	path := driving(t)
	_, stderr := command(t, exitUsage, "replay", path, "--out", path)
	contains(t, stderr, "overwrite")
}

func TestMismatchesFailTheCommand(t *testing.T) {
	mismatched := func() (*bench.Result, error) { return &bench.Result{Mismatches: 1}, nil }
	if err := (console{io.Discard, io.Discard}).measure(new(bench.Options), format{}, mismatched); err == nil {
		t.Error("no error")
	}
}

func TestDemoEndsByItself(t *testing.T) {
	t.Parallel()
	out, _ := command(t, 0, "demo", "--duration", "1s", "--walkers", "100")
	contains(t, out, "Play at http://127.0.0.1:", "   1 s ", "missed ticks")
}

// An interrupter presses Ctrl-C when the first live figures appear.
type interrupter context.CancelFunc

func (stop interrupter) Write(text []byte) (int, error) {
	if strings.HasPrefix(string(text), "   1 s ") {
		stop()
	}
	return len(text), nil
}

func TestDemoEndsCleanlyOnInterrupt(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var stderr strings.Builder
	args := []string{"demo", "--walkers", "100"}
	if status := run(ctx, args, console{interrupter(stop), &stderr}); status != 0 || stderr.Len() > 0 {
		t.Errorf("status %d: %s", status, &stderr)
	}
}
