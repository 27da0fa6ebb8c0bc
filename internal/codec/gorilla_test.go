package codec

import (
	"math"
	"testing"

	"github.com/sorrel-db/sorrel/internal/types/series"
)

// FuzzGorilla checks that whatever decodes is encoded so that it decodes the same.
func FuzzGorilla(f *testing.F) {
	f.Add([]byte("\x00\x15\x83\x01any bytes \xff\x3f are some samples"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var samples []series.Sample
		in, out := newGorilla(series.Sample{}, data), newGorilla(series.Sample{}, nil)
		for s, ok := in.decode(); ok; s, ok = in.decode() {
			samples = append(samples, s)
			out.encode(s)
		}
		in = newGorilla(series.Sample{}, out.data)
		for _, want := range samples {
			if got, ok := in.decode(); !ok || got.Time != want.Time || math.Float64bits(got.Value) != math.Float64bits(want.Value) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}
