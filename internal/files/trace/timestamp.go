package trace

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// timestampPattern is a time of day or a duration, with perhaps a date before it, and AM or PM and a zone after it.
// pandas begins a duration with its days, and Go follows a zone's offset with its name and a monotonic reading.
var timestampPattern = regexp.MustCompile(`(?i)^(?:(\d{4}[-/.]\d\d?[-/.]\d\d?|(\d\d?[-/.]\d\d?[-/.]\d{2,4})),?[t_ ]+|0 days )?` +
	`(?:(\d+):)?(\d\d?):(\d\d(?:[.,]\d+)?) ?([ap]m)? ?(?:z|utc|([-+])(\d\d):?(\d\d)?(?: [-+\w]+(?: m=\S+)?)?)?$`)

const hour, day = 3600, 24 * 3600

// A timestamp has seconds since 1970 after a date whose year comes first, and otherwise since midnight.
type timestamp struct {
	seconds float64
	// unreadDate is any other date, which could begin with the day or the month.
	unreadDate string
	// period is when a time with no date starts again: after a day or, if it has no hours, an hour.
	period float64
}

func parseTimestamp(cell string) (stamp timestamp, ok bool) {
	parts := timestampPattern.FindStringSubmatch(cell)
	if parts == nil {
		return stamp, false
	}
	number := func(i int) float64 {
		n, _ := strconv.ParseFloat(strings.Replace(cmp.Or(parts[i], "0"), ",", ".", 1), 64) // it has only digits
		return n
	}
	hours, minutes, secs := number(3), number(4), number(5)
	if parts[3] == "" && parts[1]+parts[6] != "" { // 12:30 is minutes and seconds only by itself
		hours, minutes, secs = minutes, secs, 0
	}
	if parts[6] != "" && hours == 12 {
		hours = 0
	}
	if strings.EqualFold(parts[6], "pm") {
		hours += 12
	}
	zone := 3600*number(8) + 60*number(9)
	if parts[7] == "-" {
		zone = -zone
	}
	value := 3600*hours + 60*minutes - zone
	if parts[1] != "" && parts[2] == "" {
		date, err := time.Parse("2006-1-2", strings.NewReplacer("/", "-", ".", "-").Replace(parts[1]))
		if err != nil {
			return stamp, false
		}
		value += float64(date.Unix())
	}
	stamp = timestamp{seconds: value + secs, unreadDate: parts[2]}
	if parts[1]+parts[3]+parts[6] == "" {
		stamp.period = hour
	} else if parts[1] == "" {
		stamp.period = day
	}
	return stamp, true
}

// unixUnit returns the unit in which a number is a Unix time in this century, or else seconds.
func unixUnit(value float64) unit {
	for _, u := range timeUnits {
		if t := u.size * value; u.size < 1 && t > 946e6 && t < 4103e6 {
			return u
		}
	}
	return seconds
}
