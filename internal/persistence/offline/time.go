package offline

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

const timeLayout = "2006-01-02T15:04:05.000Z07:00"

// unixTime has too few digits for a count of milliseconds to pass as one of seconds.
var unixTime = regexp.MustCompile(`^@\d{1,10}(\.\d{1,9})?$`)

// ParseTime reads a moment in a form that can mean only one: RFC 3339, which has a zone, or
// "@" and Unix seconds.
func ParseTime(text string) (time.Time, error) {
	if unixTime.MatchString(text) {
		if since, err := time.ParseDuration(text[1:] + "s"); err == nil {
			return time.Unix(0, 0).Add(since), nil
		}
	}
	if at, err := time.Parse(time.RFC3339, strings.ToUpper(strings.Replace(text, " ", "T", 1))); err == nil {
		return at, nil
	}
	return time.Time{}, fmt.Errorf("%q does not name one moment: give the date, the time with seconds and the zone, "+
		"as in 2027-01-31T14:05:00Z or 2027-01-31T15:05:00.250+01:00, or Unix seconds, as in @1801404300", text)
}

// stamp writes Unix milliseconds as ParseTime reads them.
func stamp(ms int64) string { return time.UnixMilli(ms).UTC().Format(timeLayout) }
