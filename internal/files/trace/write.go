package trace

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
)

// Writer streams rows to a trace file.
type Writer struct {
	csv      *csv.Writer
	rotation Rotation
	cells    []string
}

// NewWriter starts a trace that records the given kind of rotation. Call Flush after the last row.
func NewWriter(w io.Writer, rotation Rotation) *Writer {
	out := &Writer{csv: csv.NewWriter(w), rotation: rotation}
	out.cells = strings.Fields("t id x y z " + map[Rotation]string{Yaw: "yaw", Quaternion: "qx qy qz qw"}[rotation])
	_ = out.csv.Write(out.cells) // buffered; a failure sticks until Write or Flush reports it
	return out
}

// Write adds the pose of entity id at time t.
func (w *Writer) Write(t float64, id string, p Pose) error {
	if strings.IndexAny(id, "=+-@\t\r") == 0 && !isNumber(id) {
		id = "'" + id // or a spreadsheet would run it as a formula
	}
	w.cells = append(w.cells[:0], decimal(t), id, decimal(p.X), decimal(p.Y), decimal(p.Z))
	switch w.rotation {
	case Yaw:
		w.cells = append(w.cells, decimal(p.Yaw))
	case Quaternion:
		for _, v := range [...]float32{p.Quat.X, p.Quat.Y, p.Quat.Z, p.Quat.W} {
			w.cells = append(w.cells, decimal(float64(v)))
		}
	}
	return w.csv.Write(w.cells)
}

// Flush writes out buffered rows and returns the first error of any write.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}

// decimal spells v to a millionth, with no exponent and no trailing zeros.
func decimal(v float64) string {
	text := strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(v, 'f', 6, 64), "0"), ".")
	if text == "-0" {
		return "0"
	}
	return text
}
