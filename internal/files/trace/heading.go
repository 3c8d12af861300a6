package trace

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A heading is a cell of the header. Its name has only letters and digits, in lower case and without the unit, so
// "Pos.X (cm)", "pos_x_cm" and "POSXCM" are the same.
type heading struct {
	cell             int
	text, name, unit string
}

// maxHeading is the most bytes in a heading whose name is recognised.
const maxHeading = 100

var bracketed = regexp.MustCompile(`^(.+)[(\[](.*)[)\]]$`)

// A unit with no brackets is known by the name before it.
var unitsAfter = []struct {
	name  *regexp.Regexp
	units units
}{
	{regexp.MustCompile(`^ts?$|(time|stamp|elapsed|clock)$`), timeUnits},
	{regexp.MustCompile(`[xyz](pos|position|coord)?$`), lengthUnits},
	{regexp.MustCompile(`(yaw|heading|psi)(angle)?$`), angleUnits},
}

var (
	wordPattern = regexp.MustCompile(`[\pL\d]+`)
	// A unit within a name is known by the rest of it.
	timeName, axisName = regexp.MustCompile(`time|stamp|elapsed|clock|^since`), regexp.MustCompile(`^[xyz]|[xyz]$`)
	geographic         = regexp.MustCompile(`^(gps)?(lat|latitude|lon|lng|long|longitude)$`)
)

// innerUnit splits a heading such as time_ms_utc or pos_cm_x. The cm that begins cm_x is a centre of mass.
func innerUnit(text string) (name, unit string) {
	words := wordPattern.FindAllString(text, -1)
	for i := range len(words) - 1 {
		name, unit = strings.Join(slices.Concat(words[:i], words[i+1:]), ""), words[i]
		isTime := timeUnits.find(unit).size > 0 && unit != "min" && timeName.MatchString(name)
		isLength := lengthUnits.find(unit).name != "" && unit != "in" && i > 0 && axisName.MatchString(name)
		if len(unit) > 1 && (isTime || isLength) {
			return name, unit
		}
	}
	return "", ""
}

func parseHeading(cell int, text string) heading {
	h := heading{cell: cell, text: strings.ToLower(text)}
	if len(text) > maxHeading {
		return h
	}
	if parts := bracketed.FindStringSubmatch(h.text); parts != nil && !slices.Contains(strings.Split("xyzw", ""), parts[2]) {
		h.name, h.unit = lettersAndDigits(parts[1]), strings.Trim(parts[2], " -")
		return h
	}
	if h.name, h.unit = innerUnit(h.text); h.unit != "" {
		return h
	}
	h.name = lettersAndDigits(h.text)
	if geographic.MatchString(h.name) {
		h.unit = degrees.name
		return h
	}
	if slices.Contains([]string{"ts", "times", "timestamps"}, h.text) {
		h.name = "time" // that s is no unit
	} else if len(h.name) > 1 && timeUnits.find(h.name).size > 0 && timeUnits.find(h.name).size <= 1 {
		h.name, h.unit = "elapsed", h.name
	}
	for end := 1; end < len(h.name) && h.unit == ""; end++ {
		for _, kind := range unitsAfter {
			if name := strings.TrimSuffix(h.name[:end], "in"); kind.name.MatchString(name) && kind.units.find(h.name[end:]).name != "" {
				h.name, h.unit = name, h.name[end:]
				break
			}
		}
	}
	return h
}

func lettersAndDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, text)
}

// A vocabulary has the names of one kind of column, the surest first.
type vocabulary struct {
	ranks []*regexp.Regexp
	never *regexp.Regexp
}

func newVocabulary(never string, ranks ...string) vocabulary {
	v := vocabulary{never: regexp.MustCompile(never)}
	for _, rank := range ranks {
		v.ranks = append(v.ranks, regexp.MustCompile(rank))
	}
	return v
}

const (
	counter = `(s|id|idx|index|no|nr|num|number|count)`
	mover   = `(entity|player|agent|track|trajectory|obj|object|ped|pedestrian|person|vehicle|veh|car|actor|body|unit|` +
		`character|particle|individual|animal|robot|drone|tag|marker)`
	rate = `vel|speed|rate|acc|delta|diff|err|std|var|cov`
)

var (
	timeNames  = newVocabulary(`delta|lap(time)?$|duration|remaining|left|step|frame|zone`, `^t$`, `^time(stamp)?$`, `time|stamp|elapsed|clock`, `^(date|utc)$|^since`)
	frameNames = newVocabulary(rate, `^(frame|tick)`+counter+`?$`, `(frame|tick|^step|timestep|^fr)`+counter+`?$`)
	idNames    = newVocabulary(`frame|tick|step|time|valid$|grid$|[^y]oid$|^(row|sample|record|packet|message|event)id$`,
		`^id$`, `^`+mover+`id$`, `^`+mover+`$`, `^`+mover+counter+`$`, `^`+mover+`?name$`, `id$`)
	yawNames = newVocabulary(rate, `^yaw$`, `^(heading|psi|yaw)(angle|est)?$`, `yaw$`)

	// These match a vector's name with * for the axis.
	positionNames = newVocabulary(rate+`|rot|quat|orient|ang|euler|gyr|mag|force|scale|size|dir|forward|^q|^[adfgmrsvw]\*`,
		`^\*$`, `^(pos|position|loc|location|p|t)\*$|^\*(pos|position|loc|location)$`, `pos|loc|coord|transl|cent`, `\*`)
	quaternionNames = newVocabulary(rate, `^q\*$`, `^q|rot|quat|orient`)
)

// best returns those of the candidates that have the surest name.
func best[T any](v vocabulary, candidates []T, name func(T) string) (found []T) {
	for _, rank := range v.ranks {
		for _, c := range candidates {
			if rank.MatchString(name(c)) && !v.never.MatchString(name(c)) {
				found = append(found, c)
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

// A vector is the headings whose names differ only in an x, y, z or w. An axis that it lacks is nil.
type vector struct {
	name string
	axes [4]*heading
}

const axisNames = "xyzw"

// axisOf returns -1 for what is not x, y or z.
func axisOf(name string) int { return slices.Index([]string{"x", "y", "z"}, strings.ToLower(name)) }

// vectorsIn returns one for each heading with an x that has a y or a z beside it. A repeated heading makes it twice.
func vectorsIn(headings []heading) (found []vector) {
	named := map[string][]*heading{}
	for i := range headings {
		named[headings[i].name] = append(named[headings[i].name], &headings[i])
	}
	for _, h := range headings {
		for at, letter := range h.name {
			if letter != 'x' || named[h.name][0].cell != h.cell {
				continue
			}
			first := vector{name: h.name[:at] + "*" + h.name[at+1:]}
			last := first
			for axis := range first.axes {
				if same := named[h.name[:at]+axisNames[axis:axis+1]+h.name[at+1:]]; same != nil {
					first.axes[axis], last.axes[axis] = same[0], same[len(same)-1]
				}
			}
			if first.axes[1] != nil || first.axes[2] != nil {
				found = append(found, slices.Compact([]vector{first, last})...)
			}
		}
	}
	return found
}
