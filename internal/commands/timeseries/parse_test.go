package timeseries

import (
	"math"
	"strconv"
	"testing"
)

func FuzzValuesAndConditions(f *testing.F) {
	for _, seed := range []string{"0.1", "-1.25", "1e21", "5e-324", "1234567.001", "nan", "a=(b,c)", "a!=", "a=("} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if v, ok := parseValue(text); ok && !math.IsNaN(v) {
			if back, err := strconv.ParseFloat(string(appendValue(nil, v)), 64); err != nil || back != v {
				t.Errorf("%v is spelled %s", v, appendValue(nil, v))
			}
		}
		if c, ok := parseCondition(text); ok && (len(c.label) == 0 || c.anyValue && len(c.values) > 0) {
			t.Errorf("%q gives %+v", text, c)
		}
	})
}
