package trace

import (
	"fmt"
	"math"
)

// Layout says what a file's header does not. Its tags make it flags of the command, by which errors name them.
// A column is given by its heading, or by its number from 1.
type Layout struct {
	Time      string   `placeholder:"COLUMN" help:"The column of times or frame numbers, by its heading or its number from 1."`
	ID        string   `placeholder:"COLUMN" help:"The column that tells bodies apart, or none."`
	Position  []string `placeholder:"COLUMN" help:"The columns of the position: X,Y or X,Y,Z."`
	Rotation  []string `placeholder:"COLUMN" help:"The column of a yaw, X,Y,Z,W of a quaternion, or none."`
	FPS       float64  `placeholder:"RATE" help:"Frames a second, for a file that counts frames."`
	TimeUnit  string   `placeholder:"UNIT" help:"s, ms, us or ns."`
	AngleUnit string   `placeholder:"UNIT" help:"rad or deg."`
	Scale     float64  `placeholder:"METRES" help:"The length of one unit of the position, such as 0.01 for centimetres."`
	Up        string   `placeholder:"AXIS" help:"x, y or z. By default it is y, or the axis that a 2D file lacks."`
}

// none, in place of a column, says that the file has no such thing.
const none = "none"

// Check reports the first setting that makes no sense.
func (l *Layout) Check() error {
	switch {
	case len(l.Position) == 1 || len(l.Position) > 3:
		return fmt.Errorf("--position takes two or three columns, not %d", len(l.Position))
	case len(l.Rotation) > 1 && len(l.Rotation) != 4:
		return fmt.Errorf("--rotation takes one column for a yaw or four for a quaternion, not %d", len(l.Rotation))
	case !(l.FPS >= 0) || math.IsInf(l.FPS, 0):
		return fmt.Errorf("--fps must be a number above 0, not %v", l.FPS)
	case !(l.Scale >= 0) || math.IsInf(l.Scale, 0):
		return fmt.Errorf("--scale must be a number above 0, not %v", l.Scale)
	case l.TimeUnit != "" && timeUnits.find(l.TimeUnit).size == 0:
		return fmt.Errorf("--time-unit must be s, ms, us or ns, not %q", l.TimeUnit)
	case l.TimeUnit != "" && l.FPS != 0:
		return fmt.Errorf("--fps says that the file counts frames, so --time-unit cannot be %s", l.TimeUnit)
	case l.AngleUnit != "" && angleUnits.find(l.AngleUnit).size == 0:
		return fmt.Errorf("--angle-unit must be rad or deg, not %q", l.AngleUnit)
	case l.Up != "" && axisOf(l.Up) < 0:
		return fmt.Errorf("--up must be x, y or z, not %q", l.Up)
	}
	return nil
}

// Reading says in words how a file was read.
type Reading struct {
	Time     string `json:"time"`
	ID       string `json:"id"`
	Position string `json:"position"`
	Rotation string `json:"rotation"`
}
