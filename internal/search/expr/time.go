package expr

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

const (
	// maxSeconds is about two billion years, which is what C's calendar holds.
	maxSeconds = 6e16
	// maxLayoutBytes bounds the format of a time, and the sets of characters of split.
	maxLayoutBytes = 1024
)

var errLayout = fmt.Errorf("A time format or a set of separators is longer than %d bytes", maxLayoutBytes)

func timeOf(v Value) (time.Time, bool) {
	f, ok := v.Float()
	if !ok || !(math.Abs(f) < maxSeconds) {
		return time.Time{}, false
	}
	return time.Unix(int64(f), 0).UTC(), true
}

// calendar makes a function of a time in seconds since 1970. It is null for any earlier time.
func calendar(part func(time.Time) int64) function {
	return function{least: 1, most: 1, call: func(a arguments) (Value, error) {
		t, ok := timeOf(a.values[0])
		if f, _ := a.values[0].Float(); !ok || f < 0 {
			return Null(), nil
		}
		return Number(float64(part(t))), nil
	}}
}

func formatTime(a arguments) (Value, error) {
	layout := a.textOr(1, "%FT%TZ")
	if len(layout) > maxLayoutBytes {
		return Value{}, errLayout
	}
	t, ok := timeOf(a.values[0])
	if err := a.expect(KindMissing, KindString); err != nil || !ok || layout == "" {
		return Null(), err
	}
	return String(timefmt.Format(t, layout)), nil
}

func parseTime(a arguments) (Value, error) {
	if err := a.expect(KindString, KindString); err != nil {
		return Value{}, err
	}
	if len(a.values[1].text) > maxLayoutBytes {
		return Value{}, errLayout
	}
	text, layout := a.values[0].text, a.values[1].text
	t, err := timefmt.Parse(text, layout)
	// Unlike strptime, the library refuses text after what the layout covers, and quotes that text.
	if err != nil {
		if _, rest, found := strings.Cut(err.Error(), `": unparsed string `); found {
			rest, _ = strconv.Unquote(rest)
			t, err = timefmt.Parse(strings.TrimSuffix(text, rest), layout)
		}
	}
	if err != nil {
		return Null(), nil
	}
	return Number(float64(t.Unix())), nil
}
