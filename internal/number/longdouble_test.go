package number

import (
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// checkSum compares the sum and the order of two numbers with math/big's.
func checkSum(t *testing.T, a, b string) {
	x, xOK := ParseLongDouble([]byte(a))
	y, yOK := ParseLongDouble([]byte(b))
	got, finite := AddLongDouble(nil, x, y)
	if !xOK || !yOK || !finite {
		return
	}
	bigX, _, errX := big.ParseFloat(a, 0, 64, big.ToNearestEven)
	bigY, _, errY := big.ParseFloat(b, 0, 64, big.ToNearestEven)
	if errX != nil || errY != nil {
		t.Fatalf("%q or %q was accepted", a, b)
	}
	want := strings.TrimSuffix(strings.TrimRight(new(big.Float).Add(bigX, bigY).Text('f', 17), "0"), ".")
	if want == "-0" {
		want = "0"
	}
	if string(got) != want || x.Cmp(y) != bigX.Cmp(bigY) {
		t.Fatalf("%s + %s = %s, want %s; order %d", a, b, got, want, x.Cmp(y))
	}
}

func TestLongDoubleAgainstBigFloat(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	random := func() string {
		text := strconv.FormatInt(int64(rng.Uint64())>>rng.IntN(64), 10)
		switch rng.IntN(4) {
		case 0:
			return text
		case 1:
			return text + "e" + strconv.Itoa(rng.IntN(80)-50)
		}
		return text + "." + strconv.FormatUint(rng.Uint64()>>rng.IntN(64), 10)
	}
	for range 30000 {
		a := random()
		checkSum(t, a, random())
		checkSum(t, a, "-"+a+"1")
	}
	for _, text := range []string{"", " 1", "1 ", "nan", ".", "-", "1e5000", "1e-5000", "1_0", "0b1"} {
		if x, ok := ParseLongDouble([]byte(text)); ok || x != (LongDouble{}) {
			t.Errorf("%q gave %v, %v", text, x, ok)
		}
	}
}

func FuzzLongDouble(f *testing.F) {
	f.Add("10.5", "-0x1p-3")
	f.Add("11E99999991", "1")
	f.Fuzz(checkSum)
}
