package trace_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/afterimage/afterimage/internal/files/trace"
)

const (
	head  = "t,id,x,y,z\n"
	rows  = "0,José,1200.5,0,-3.25\n0.5,José,1201,0.125,-4\n0.5,red car,7,8,9\n"
	plain = head + rows
)

func read(t *testing.T, text string) *trace.Trace {
	t.Helper()
	tr, err := trace.Read(strings.NewReader(text), trace.Layout{})
	if err != nil {
		t.Fatal(err)
	}
	return tr
}

// rewrite returns a trace as the writer spells it, track by track.
func rewrite(t *testing.T, tr *trace.Trace) string {
	t.Helper()
	var out strings.Builder
	w := trace.NewWriter(&out, tr.Rotation)
	for _, track := range tr.Tracks {
		for i := range track.Len() {
			row := track.Row(i)
			if err := w.Write(row.Time, track.ID, row.Pose); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

func inUTF16(text string, order binary.ByteOrder) string {
	out, _ := binary.Append(nil, order, utf16.Encode([]rune(text)))
	return string(out)
}

func swap(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(plain) }

func TestReadsCSVAsPeopleSaveIt(t *testing.T) {
	for name, text := range map[string]string{
		"plain":               plain,
		"gzip":                gzipped(plain),
		"BOM and CRLF":        "\ufeff" + swap("\n", "\r\n"),
		"CR":                  swap("\n", "\r"),
		"UTF-16 with tabs":    inUTF16("\ufeff"+swap(",", "\t"), binary.LittleEndian),
		"upper case":          strings.ToUpper(head) + rows,
		"empty rows":          "\n" + swap("\n", "\n\n,,,,\n"),
		"a title of names":    "Positions x y z over time t, by id\n" + swap(",", " ", "red car", `"red car"`),
		"a title of values":   "Version,1.2,Rate,120,Frames,3,Bodies,2\n" + plain,
		"decimal commas, tab": swap(",", "\t", ".", ","),
		"decimal commas":      swap(",", ";", ".", ","),
		"spaced thousands":    swap(",", ";", "1200.5", "1\u202f200,500", ".", ","),
		"grouped thousands":   swap("1200.5", `"1,200.5"`),
		"separator hint":      "sep=:\n" + swap(",", ":"),
		"aligned":             swap(",", "   ", "red car", `"red car"`),
		"quotes, padding":     swap("José", ` "José"`, "-4", " −4e0 ", "red car", "\u00a0red car"),
		"titles":              "Match 3, \"final\n\n,,,,\n" + plain + ",,,,\n# saved, at last\nEnd of export\n```",
		"header as comment":   "# " + plain,
		"rule":                head + "---,,-,-,-\n" + rows,
		"joined files":        plain + "\ufeff" + plain,
		"trailing commas":     swap("\n", ",,\n"),
		"shuffled": "Z,note,ID,Time,x_speed,Y,X\n9,5\" tall,red car,.5,,8,7\n" +
			"-4,\"two\nlines\",José,.5,,.125,1201\n-3.25,,José,0,,0,1200.5",
		"units in headings": "t_ms,id,x [m],y (cm),z\n0,José,1200.5,0,-3.25\n500,José,1201,12.5,-4\n500,red car,7,800,9",
		"row of units":      head + "ms,-,m,cm,m\n0,José,1200.5,0,-3.25\n500,José,1201,12.5,-4\n500,red car,7,800,9",
	} {
		t.Run(name, func(t *testing.T) {
			if got := rewrite(t, read(t, text)); got != plain {
				t.Errorf("read as\n%s", got)
			}
		})
	}
}

func TestRefusalsNameTheLineAndTheCause(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{" \n", "the file is empty"},
		{"hello\n", "neither a header nor a row"},
		{"PK\x03\x04\x14\x00", "save the file as CSV"},
		{gzipped(plain)[:40], "cannot be read to its end"},
		{plain + "\x00", "line 5: binary data"},
		{plain + strings.Repeat("1", 2<<20), "line 5: it is over the limit"},
		{head, "line 1: no rows"},
		{rows, "line 1: data with no header row"},
		{rows + plain, "line 1: data with no header row"},
		{"t,id,x,y,z,qx,qy,qz\n", "line 1: the header lacks qw"},
		{head + "beats,,m,m,m\n" + rows, `line 2: t is "beats"`},
		{plain + "\n1,a,NaN,0,0\n", "line 6: no value for x"},
		{plain + "1,a,inf,0,0\n", `line 5: x is "inf"`},
		{plain + "1,a,1e30,0,0\n", "line 5: x is 1e30, beyond the limit"},
		{plain + "#REF!,a,1,0,0\n", `line 5: t is "#REF!"`},
		{plain + "1,,0,0,0\n", "line 5: no value for id"},
		{plain + "1,José,0,0", "line 5: no value for z"},
		{head + "0,a,0,0\n1,a,0,0,0\n", "line 2: no value for z"},
		{plain + "a;1;0;0;0", `line 5: t is "a;1;0;0;0"`},
		{plain + "00:01.5,a,0,0,0", "line 5: t is \"00:01.5\", so the column has both"},
		{plain + "1,a,1,5,0,0\n", "line 5: 6 values under 5 headings"},
		{plain + "1,\"a,0,0,0\n2,a,0,0,0\n", "line 5: a quote is not closed"},
		{plain + "1,a,\"1,234\",0,0\n", `line 5: cannot tell whether "1,234"`},
		{"t;id;x;y;z\n0;a;1.234;0;0\n0,5;a;0;0;0\n", `line 2: cannot tell whether "1.234"`},
		{plain + "0,José,1,2,3\n", `line 5: id "José" has the same time as on line 2`},
		{head + "0,a,0,0,0\n0,b,0,0,0\n", "every row has the same time"},
		{head + "1/2/2024 23:59:59,a,0,0,0\n2/2/2024 00:00:00,a,0,0,0\n", "line 3: the date of"},
		{"t,id,x,y,z,qx,qy,qz,qw\n0,a,0,0,0,0,0,0,0\n", "line 2: the quaternion has length 0"},
	} {
		if _, err := trace.Read(strings.NewReader(c.text), trace.Layout{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.100q gave %v, want %q", c.text, err, c.want)
		}
	}
}

func TestIDsInAnotherEncodingStayApart(t *testing.T) {
	if tr := read(t, head+"0,Jos\xe9,0,0,0\n0,Jos\xe8,1,0,0\n1,Jos\xe8,2,0,0\n"); len(tr.Tracks) != 2 {
		t.Errorf("%d tracks", len(tr.Tracks))
	}
}

func TestRowsInAnyOrderAreSortedAcrossPages(t *testing.T) {
	const count = 10_000
	var text strings.Builder
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(2 * count) {
		fmt.Fprintf(&text, "%d,a,%[1]d,0,0\n", i%count)
	}
	track := read(t, head+text.String()).Tracks[0]
	for i := range count {
		if row := track.Row(i); row.Time != float64(i) || row.X != row.Time || track.Len() != count {
			t.Fatalf("row %d of %d is %+v", i, track.Len(), row)
		}
	}
}

func TestARowTakesLittleMoreThanItsNumbers(t *testing.T) {
	const count = 200_000
	text := head + strings.Repeat("0,a,0,0,0\n1,a,1,0,0\n", count/2)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	read(t, text)
	runtime.ReadMemStats(&after)
	// At the limit of 25 million lines, this is 2 GB.
	if perRow := (after.TotalAlloc - before.TotalAlloc) / count; perRow > 80 {
		t.Errorf("allocated %d bytes a row", perRow)
	}
}

func TestAFileOverTheLimitIsRefusedBeforeItsRowsAreRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "long.csv.gz")
	if err := os.WriteFile(path, []byte(gzipped(head+"wrong,a,0,0,0\n")+strings.Repeat(gzipped(strings.Repeat("\n", 1e6)), 25)), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := trace.Open(path, trace.Layout{}); err == nil || !strings.Contains(err.Error(), "25 million lines") {
		t.Errorf("got %v", err)
	}
}

func TestNotesTellWhatWasSkippedOrIsDoubtful(t *testing.T) {
	for text, want := range map[string]string{
		"t,id,x,y,z,team\n" + rows:         `ignored columns: "team"`,
		plain + "Second half\n":            "skipped rows of text: 1, the first on line 5",
		plain + "1,José,NaN,,NA\n":         "skipped rows with no position: 1, the first on line 5",
		head + "0,a,0,0,0\n0.1,a,50,0,0\n": "1 of 1 steps are faster than 60 m/s",
		plain + rows:                       "skipped repeated rows: 3",
		plain + "1,7,0,0,0\n2,7.0,0,0,0":   `ids "7" and "7.0" count as different entities`,
		head + "0,a,0,0,0\n50,a,1,0,0\n":   "rows are 50 s or more apart",
		head + "0,a,0,0,0\n0.1,b,1,0,0\n":  "no id has more than one row",
	} {
		if notes := read(t, text).Notes; len(notes) != 1 || !strings.HasPrefix(notes[0], want) {
			t.Errorf("%q gave notes %q, want %q", text, notes, want)
		}
	}
}

func TestOpenNamesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "match.csv")
	if err := os.WriteFile(path, []byte(head), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := trace.Open(path, trace.Layout{}); err == nil || !strings.Contains(err.Error(), "match.csv: line 1") {
		t.Errorf("got %v", err)
	}
}
