package vector

import "math"

// The two 16-bit floats: IEEE's half has 5 bits of exponent, and the "brain" float is the upper
// half of a float32. Conversions to them round to nearest, ties to even.

const (
	halfSign     = 0x8000
	halfInfinity = 0x7c00
	halfNaN      = 0x7e00
	// halfRebias is the ratio between a half and the float32 that has its bits, 13 places up.
	halfRebias = 0x1p112
)

func fromHalf(h uint16) float32 {
	bits := uint32(h&halfSign)<<16 | uint32(h&^halfSign)<<13
	if h&halfInfinity == halfInfinity {
		return math.Float32frombits(bits | 0xff<<23)
	}
	return math.Float32frombits(bits) * halfRebias
}

func toHalf(x float32) uint16 {
	sign, magnitude := uint16(math.Float32bits(x)>>16)&halfSign, math.Abs(float64(x))
	switch {
	case math.IsNaN(magnitude):
		return halfNaN
	case magnitude >= 0x1p16:
		return sign | halfInfinity
	case magnitude < 0x1p-14:
		return sign | uint16(math.RoundToEven(magnitude*0x1p24))
	}
	return sign | roundOff(math.Float32bits(float32(magnitude/halfRebias)), 13)
}

func fromBrain(b uint16) float32 { return math.Float32frombits(uint32(b) << 16) }

func toBrain(x float32) uint16 {
	if math.IsNaN(float64(x)) {
		return 0x7fc0
	}
	return roundOff(math.Float32bits(x), 16)
}

// roundOff drops the n lowest bits. A carry into the exponent gives the right result.
func roundOff(bits uint32, n uint) uint16 { return uint16((bits + 1<<(n-1) - 1 + bits>>n&1) >> n) }
