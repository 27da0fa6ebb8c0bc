package number

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

// The spellings are those of Redis 8.8.
func TestAppendFloat(t *testing.T) {
	for _, text := range []string{
		"0", "-0", "inf", "-inf", "1", "-0.25", "100000000000000000", "4000000000000000000", "5e+18", "1e+22",
		"0.00001", "0.000001", "1e-7", "1.5e-6", "1.2345e-4", "0.0012345678", "1234.1234567", "1.23451234567e+4",
		"123456789.123456", "1234567890000000", "12345678901234568000000", "1.2345678901234566e+25", "5e-324",
		"399999999999999970000000", "1668.3514500000001", "1.7976931348623157e+308",
	} {
		f, ok := ParseFloat([]byte(text))
		if got := AppendFloat(nil, f); !ok || string(got) != text {
			t.Errorf("%s reads as %v, %v and is written as %s", text, f, ok, got)
		}
	}
}

func TestParseFloatAndBound(t *testing.T) {
	bad := math.NaN()
	for text, want := range map[string][2]float64{
		".5": {0.5, 0.5}, "5.": {5, 5}, "+1": {1, 1}, "007": {7, 7}, "-0x1.8": {-1.5, -1.5}, "0x1p4": {16, 16},
		"Infinity": {math.Inf(1), math.Inf(1)}, "1e400": {bad, math.Inf(1)}, "1e-400": {bad, 0},
		"": {bad, 0}, " 1": {bad, 1}, "1\x00x": {bad, 1}, "1 ": {bad, bad}, " ": {bad, bad}, "nan": {bad, bad},
		".": {bad, bad}, "-": {bad, bad}, "-.": {bad, bad}, "1.2.3": {bad, bad}, "0x": {bad, bad}, "1_0": {bad, bad},
	} {
		for i, parse := range []func([]byte) (float64, bool){ParseFloat, ParseBound} {
			if got, ok := parse([]byte(text)); ok == math.IsNaN(want[i]) || ok && got != want[i] {
				t.Errorf("parser %d reads %q as %v, %v; want %v", i, text, got, ok, want[i])
			}
		}
	}
}

func TestShortDecimalsKeepTheirSpelling(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		f := float64(rng.Int64N(1<<rng.IntN(49))-100) / math.Pow10(rng.IntN(4))
		want := strconv.FormatFloat(f, 'f', -1, 64)
		if read, _ := ParseFloat([]byte(want)); read != f || string(AppendFloat(nil, f)) != want {
			t.Fatalf("%s reads as %v and is written as %s", want, read, AppendFloat(nil, f))
		}
	}
}

func FuzzFloat(f *testing.F) {
	for _, seed := range []string{"-0", "12.625", "1e-7", "0x1.8", " 1", "999999999.999999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		bound, isBound := ParseBound([]byte(text))
		got, ok := ParseFloat([]byte(text))
		if !ok {
			return
		}
		same := func(other float64) bool { return math.Float64bits(other) == math.Float64bits(got) }
		if want, err := strconv.ParseFloat(text, 64); math.IsNaN(got) || err == nil && !same(want) || !isBound || !same(bound) {
			t.Fatalf("%q reads as %v and, as a bound, %v; strconv gives %v, %v", text, got, bound, want, err)
		}
		if again, ok := ParseFloat(AppendFloat(nil, got)); !ok || !same(again) {
			t.Fatalf("%v is written as %s", got, AppendFloat(nil, got))
		}
	})
}
