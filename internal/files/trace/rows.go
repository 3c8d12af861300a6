package trace

import "github.com/afterimage/afterimage/geom"

// rows holds a track's numbers in pages, so that a long one grows without being copied. It sorts by time.
type rows struct {
	pages        [][]float64
	width, count int
}

const pageRows = 4096

// A row has these, and then the yaw or the quaternion if the trace has one.
const (
	atTime = iota
	atLine
	atX
	atY
	atZ
	atRotation
)

func (r *rows) add(row []float64) {
	if r.count%pageRows == 0 {
		// Most tracks are short, so the first page starts empty.
		r.pages = append(r.pages, make([]float64, 0, min(r.count, pageRows)*len(row)))
	}
	last := &r.pages[len(r.pages)-1]
	*last, r.width, r.count = append(*last, row...), len(row), r.count+1
}

func (r *rows) at(i int) []float64 { return r.pages[i/pageRows][i%pageRows*r.width:][:r.width] }

func (r *rows) truncate(count int) {
	kept := (count + pageRows - 1) / pageRows
	clear(r.pages[kept:])
	r.pages, r.count = r.pages[:kept], count
}

func (r *rows) time(i int) float64 { return r.at(i)[atTime] }

func (r *rows) pose(i int) Pose {
	row := r.at(i)
	pose := Pose{X: row[atX], Y: row[atY], Z: row[atZ]}
	switch turn := row[atRotation:]; len(turn) {
	case 1:
		pose.Yaw = turn[0]
	case 4:
		pose.Quat = geom.Quat{X: float32(turn[0]), Y: float32(turn[1]), Z: float32(turn[2]), W: float32(turn[3])}.Normalize()
	}
	return pose
}

func (r *rows) Len() int           { return r.count }
func (r *rows) Less(i, j int) bool { return r.time(i) < r.time(j) }

func (r *rows) Swap(i, j int) {
	a, b := r.at(i), r.at(j)
	for k := range a {
		a[k], b[k] = b[k], a[k]
	}
}
