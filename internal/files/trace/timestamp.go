package trace

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// timestampPattern is a time of day or a duration, with perhaps a date before it, and AM or PM and a zone after it.
var timestampPattern = regexp.MustCompile(`(?i)^(?:(\d{4}[-/.]\d\d?[-/.]\d\d?|(\d\d?[-/.]\d\d?[-/.]\d{2,4})),?[t_ ]+)?` +
	`(?:(\d+):)?(\d\d?):(\d\d(?:[.,]\d+)?) ?([ap]m)? ?(?:z|utc|([-+])(\d\d):?(\d\d)?)?$`)

// parseTimestamp returns seconds: since 1970 after a date whose year comes first, and otherwise since midnight. Any
// other date could begin with the day or the month, so it is returned unread.
func parseTimestamp(cell string) (value float64, unreadDate string, ok bool) {
	parts := timestampPattern.FindStringSubmatch(cell)
	if parts == nil {
		return 0, "", false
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
	value = 3600*hours + 60*minutes - zone
	if parts[1] != "" && parts[2] == "" {
		date, err := time.Parse("2006-1-2", strings.NewReplacer("/", "-", ".", "-").Replace(parts[1]))
		if err != nil {
			return 0, "", false
		}
		value += float64(date.Unix())
	}
	return value + secs, parts[2], true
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
