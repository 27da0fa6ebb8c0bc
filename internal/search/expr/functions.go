package expr

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/types/geo"
)

type function struct {
	least, most int // arguments
	call        func(arguments) (Value, error)
	op          operator // instead of call, where not every argument may be evaluated
}

const maxArguments = 1024

var functions = map[string]function{
	"exists": {least: 1, most: 1, op: opExists},
	"case":   {least: 3, most: 3, op: opCase},

	"abs":   numeric(math.Abs),
	"ceil":  numeric(math.Ceil),
	"floor": numeric(math.Floor),
	"exp":   numeric(math.Exp),
	"log":   numeric(math.Log),
	"log2":  numeric(math.Log2),
	"sqrt":  numeric(math.Sqrt),

	"lower":         {least: 1, most: 1, call: lower},
	"upper":         {least: 1, most: 1, call: upper},
	"strlen":        {least: 1, most: 1, call: strlen},
	"startswith":    {least: 2, most: 2, call: startsWith},
	"contains":      {least: 2, most: 2, call: contains},
	"substr":        {least: 3, most: 3, call: substr},
	"format":        {least: 1, most: maxArguments, call: format},
	"split":         {least: 1, most: 3, call: split},
	"to_number":     {least: 1, most: 1, call: toNumber},
	"to_str":        {least: 1, most: 1, call: toString},
	"matched_terms": {least: 0, most: 1, call: matchedTerms},

	"timefmt":     {least: 1, most: 2, call: formatTime},
	"parsetime":   {least: 2, most: 2, call: parseTime},
	"minute":      calendar(func(t time.Time) int64 { return t.Truncate(time.Minute).Unix() }),
	"hour":        calendar(func(t time.Time) int64 { return t.Truncate(time.Hour).Unix() }),
	"day":         calendar(func(t time.Time) int64 { return t.Truncate(24 * time.Hour).Unix() }),
	"month":       calendar(func(t time.Time) int64 { return time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC).Unix() }),
	"year":        calendar(func(t time.Time) int64 { return int64(t.Year()) }),
	"dayofweek":   calendar(func(t time.Time) int64 { return int64(t.Weekday()) }),
	"dayofmonth":  calendar(func(t time.Time) int64 { return int64(t.Day()) }),
	"dayofyear":   calendar(func(t time.Time) int64 { return int64(t.YearDay() - 1) }),
	"monthofyear": calendar(func(t time.Time) int64 { return int64(t.Month() - 1) }),

	"geodistance": {least: 2, most: 4, call: geoDistance},
}

// arguments are those of one call. They live until it returns.
type arguments struct {
	function string
	values   []Value
}

// expect checks the kinds of the arguments that are present. KindMissing admits any.
func (a arguments) expect(kinds ...Kind) error {
	for i, kind := range kinds[:min(len(kinds), len(a.values))] {
		if kind != KindMissing && a.values[i].Kind() != kind {
			want := "string"
			if kind == KindNumber {
				want = "number"
			}
			return fmt.Errorf("Invalid type for argument %d in function '%s': expected a %s", i, a.function, want)
		}
	}
	return nil
}

// textOr returns the text of an optional argument.
func (a arguments) textOr(i int, otherwise string) string {
	if i < len(a.values) {
		return a.values[i].text
	}
	return otherwise
}

func numeric(f func(float64) float64) function {
	return function{least: 1, most: 1, call: func(a arguments) (Value, error) {
		x, ok := a.values[0].Float()
		if !ok {
			return Number(math.NaN()), nil
		}
		return Number(f(x)), nil
	}}
}

func toNumber(a arguments) (Value, error) {
	x, ok := a.values[0].Float()
	if !ok {
		return Value{}, fmt.Errorf("to_number: cannot convert string '%.100s'", a.values[0].text)
	}
	return Number(x), nil
}

// matchedTerms has the row's terms as a first argument that the parser adds.
func matchedTerms(a arguments) (Value, error) {
	const most = 100
	terms, limit := a.values[0].Items(), most
	if f, ok := a.values[len(a.values)-1].Float(); ok && f >= 1 && f < most {
		limit = int(f)
	}
	if len(terms) == 0 {
		return Null(), nil
	}
	return List(terms[:min(limit, len(terms))]), nil
}

// geoDistance takes two places, each a string "lon,lat" or two numbers, and gives metres.
func geoDistance(a arguments) (Value, error) {
	from, rest, okFrom := place(a.values)
	to, rest, okTo := place(rest)
	if !okFrom || !okTo || len(rest) > 0 {
		return Number(math.NaN()), nil
	}
	return Number(math.Round(geo.Distance(from, to)*100) / 100), nil
}

func place(values []Value) (p geo.Point, rest []Value, ok bool) {
	var lon, lat Value
	switch {
	case len(values) > 0 && strings.ContainsAny(values[0].text, ", "):
		parts := strings.FieldsFunc(values[0].text, func(r rune) bool { return r == ',' || r == ' ' })
		if len(parts) != 2 {
			return p, nil, false
		}
		lon, lat, rest = String(parts[0]), String(parts[1]), values[1:]
	case len(values) > 1:
		lon, lat, rest = values[0], values[1], values[2:]
	}
	x, okLon := lon.Float()
	y, okLat := lat.Float()
	return geo.Point{Longitude: x, Latitude: y}, rest, okLon && okLat && math.Abs(x) <= 180 && math.Abs(y) <= 90
}
