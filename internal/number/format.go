package number

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"sync"
)

// AppendFloat appends text that reads back as f, spelled as Redis spells scores: whole
// numbers in full, and an exponent only at the extremes.
func AppendFloat(dst []byte, f float64) []byte {
	if math.IsNaN(f) {
		return append(dst, "nan"...)
	}
	if math.Signbit(f) {
		dst, f = append(dst, '-'), -f
	}
	switch {
	case f <= 1<<62 && f == float64(int64(f)):
		return strconv.AppendInt(dst, int64(f), 10)
	case f < 1e12 && float64(int64(f*1000+0.5))/1000 == f:
		return appendThousandths(dst, int64(f*1000+0.5))
	case math.IsInf(f, 0):
		return append(dst, "inf"...)
	}
	var buf [MaxIntLen]byte
	n, last := decimalOf(f)
	digits := strconv.AppendUint(buf[:0], n, 10)
	// The last digit is worth ten to the power of last, and the first of first.
	switch first := last + len(digits) - 1; {
	case 0 <= last && last < 8:
		return append(append(dst, digits...), "0000000"[:last]...)
	case last >= 0 || last <= -7 && (first <= -4 || first >= 4):
		return appendScientific(dst, digits, first)
	case first < 0:
		return append(append(dst, "0.00000"[:1-first]...), digits...)
	default:
		return append(append(append(dst, digits[:first+1]...), '.'), digits[first+1:]...)
	}
}

// appendThousandths appends n/1000, which is not whole.
func appendThousandths(dst []byte, n int64) []byte {
	dst = append(strconv.AppendInt(dst, n/1000, 10), '.')
	for rest := uint32(n % 1000); rest != 0; rest = rest % 100 * 10 {
		dst = append(dst, byte('0'+rest/100))
	}
	return dst
}

func appendScientific(dst, digits []byte, exponent int) []byte {
	if dst = append(dst, digits[0]); len(digits) > 1 {
		dst = append(append(dst, '.'), digits[1:]...)
	}
	if dst = append(dst, 'e'); exponent >= 0 {
		dst = append(dst, '+')
	}
	return strconv.AppendInt(dst, int64(exponent), 10)
}

// decimalOf returns digits and a power of ten whose product reads back as f, which is
// positive and finite. It is Grisu2, from Loitsch's "Printing Floating-Point Numbers
// Quickly and Accurately with Integers". For about one double in a thousand that gives
// other digits than strconv's shortest, and they are the ones that Redis prints.
func decimalOf(f float64) (digits uint64, power int) {
	low, middle, high, exponent := neighbourhood(f)
	scale := scaleFor(exponent)
	// Each product may be off by one, so the interval is narrowed to be sure of it.
	low, middle, high = scale.times(low)+1, scale.times(middle), scale.times(high)-1
	point := uint(-(exponent + scale.binary + 64))

	// Take ever more digits of high until what is cut off leaves it above low.
	width, excess, unit := high-low, high-middle, uint64(1)<<point
	digits, rest, power := high>>point, high&(unit-1), -scale.decimal
	for digits >= 10 && digits%10*unit+rest <= width {
		digits, rest, unit, power = digits/10, digits%10*unit+rest, unit*10, power+1
	}
	for more := rest > width; more; more = rest >= width {
		rest, width, excess = rest*10, width*10, excess*10
		digits, rest, power = digits*10+rest>>point, rest&(unit-1), power-1
	}
	// Of the candidates with that many digits, go to the one nearest to f.
	for rest < excess && width-rest >= unit && (rest+unit < excess || excess-rest > rest+unit-excess) {
		digits, rest = digits-1, rest+unit
	}
	return digits, power
}

// neighbourhood returns f and the points halfway to the doubles on either side, as
// multiples of one power of two, with the top bit of the highest set.
func neighbourhood(f float64) (low, middle, high uint64, exponent int) {
	const hidden = 1 << 52
	fraction, biased := math.Float64bits(f)%hidden, int(math.Float64bits(f)/hidden)
	if biased > 0 {
		fraction += hidden
	}
	low, middle, high = 4*fraction-2, 4*fraction, 4*fraction+2
	if fraction == hidden {
		low++ // Doubles lie twice as close below a power of two.
	}
	shift := bits.LeadingZeros64(high)
	return low << shift, middle << shift, high << shift, max(biased, 1) - 1077 - shift
}

// powerOfTen is ten to the power of decimal, as mantissa times two to the power of binary.
type powerOfTen struct {
	mantissa        uint64
	binary, decimal int
}

// times returns the top half of the product with x, rounded.
func (p powerOfTen) times(x uint64) uint64 {
	high, low := bits.Mul64(x, p.mantissa)
	return high + low>>63
}

const (
	leastPower = -348
	powerStep  = 8
)

var powersOfTen = sync.OnceValue(func() (powers []powerOfTen) {
	for decimal := leastPower; decimal <= -leastPower; decimal += powerStep {
		exact, _ := new(big.Rat).SetString("1e" + strconv.Itoa(decimal))
		f := new(big.Float).SetPrec(64).SetRat(exact)
		binary := f.MantExp(nil) - 64
		mantissa, _ := f.SetMantExp(f, -binary).Uint64()
		powers = append(powers, powerOfTen{mantissa, binary, decimal})
	}
	return powers
})

// scaleFor returns a power of ten by which a 64-bit number with a binary exponent gets
// 32 to 60 bits after the point.
func scaleFor(exponent int) powerOfTen {
	powers := powersOfTen()
	i := max((-(exponent+64)*30103/100000-leastPower)/powerStep-1, 0)
	for exponent+powers[i].binary+64 < -60 {
		i++
	}
	return powers[i]
}
