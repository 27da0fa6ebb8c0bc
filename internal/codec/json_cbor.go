package codec

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/types/json"
)

// cbor turns CBOR (RFC 8949) of definite lengths, with little-endian typed arrays
// (RFC 8746), into JSON text.
type cbor struct {
	rest []byte
	bad  bool
}

// The major types.
const (
	cborUnsigned = iota
	cborNegative
	cborBytes
	cborText
	cborArray
	cborMap
	cborTag
	cborSimple
)

// cborBrainFloats is RedisJSON's own tag for an array of bfloat16.
const cborBrainFloats = 0x10000

func (c *cbor) ok() bool { return !c.bad }

func (c *cbor) take(n uint64) (b []byte) {
	if c.bad = c.bad || n > uint64(len(c.rest)); !c.bad {
		b, c.rest = c.rest[:n], c.rest[n:]
	}
	return b
}

// head reads an item's major type and argument, which has taken some further bytes.
func (c *cbor) head() (major byte, argument uint64, size int) {
	first := c.take(1)
	if c.bad = c.bad || first[0]&31 > 27; c.bad {
		return 0, 0, 0
	}
	if major, argument = first[0]>>5, uint64(first[0]&31); argument < 24 {
		return major, argument, 0
	}
	size, argument = 1<<(argument-24), 0
	for _, b := range c.take(uint64(size)) {
		argument = argument<<8 | uint64(b)
	}
	return major, argument, size
}

func (c *cbor) appendValue(dst []byte, depth int) []byte {
	switch major, n, size := c.head(); {
	case major == cborUnsigned:
		return strconv.AppendUint(dst, n, 10)
	case major == cborNegative && n <= math.MaxInt64:
		return strconv.AppendInt(dst, ^int64(n), 10)
	case major == cborText:
		return appendJSONString(dst, c.take(n))
	case (major == cborArray || major == cborMap) && depth < json.MaxDepth:
		return appendJSONContainer(dst, major == cborMap, n, c.ok, func(dst []byte) []byte {
			if major == cborMap {
				dst = append(c.appendValue(dst, depth+1), ':')
			}
			return c.appendValue(dst, depth+1)
		})
	case major == cborTag:
		return c.appendTypedArray(dst, n)
	case major == cborSimple && size > 1:
		return appendJSONFloat(dst, floatOfBits(n, size))
	case major == cborSimple && 20 <= n && n <= 22:
		return append(dst, [...]string{"false", "true", "null"}[n-20]...)
	}
	c.bad = true
	return dst
}

func floatOfBits(bits uint64, size int) float64 {
	switch size {
	case 8:
		return math.Float64frombits(bits)
	case 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch exponent {
	case 0:
		return sign * math.Ldexp(fraction, -24)
	case 31:
		return math.NaN()
	}
	return sign * math.Ldexp(1024+fraction, exponent-25)
}

// appendTypedArray reads the bytes after a tag, whose bits are 010, then float, signed and
// little-endian, then two for the size.
func (c *cbor) appendTypedArray(dst []byte, tag uint64) []byte {
	float, signed, size := tag&16 != 0, tag&8 != 0, 1<<(tag&3+tag>>4&1)
	if tag == cborBrainFloats {
		float, size = true, 2
	} else if tag < 64 || tag > 86 || size > 8 || size > 1 && tag&4 == 0 {
		c.bad = true
	}
	major, n, _ := c.head()
	data := c.take(n)
	c.bad = c.bad || major != cborBytes || len(data)%size != 0
	return appendJSONContainer(dst, false, n/uint64(size), c.ok, func(dst []byte) []byte {
		var word [8]byte
		data = data[copy(word[:], data[:size]):]
		bits, spare := binary.LittleEndian.Uint64(word[:]), 64-8*size
		switch {
		case tag == cborBrainFloats:
			return appendRounded(dst, floatOfBits(bits<<16, 4), json.BF16)
		case float:
			return appendRounded(dst, floatOfBits(bits, size), [...]int{json.FP16, json.FP32, json.FP64}[tag&3])
		case signed:
			return strconv.AppendInt(dst, int64(bits<<spare)>>spare, 10)
		}
		return strconv.AppendUint(dst, bits, 10)
	})
}

// appendRounded writes a number with no more digits than its format needs.
func appendRounded(dst []byte, f float64, precision int) []byte {
	short, _ := json.Precisions()[precision].Shortest(f) // it came from that format
	return appendJSONFloat(dst, short)
}
