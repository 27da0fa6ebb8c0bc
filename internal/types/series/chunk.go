package series

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// A chunk is a run of samples, each told by how it differs from the one before. Measurements
// are mostly short decimals at even intervals, so a value is kept as a whole number of units
// of a power of ten wherever that gives back the very same bits.
//
// A sample is a tag for its time, left out if the interval is unchanged, and one for its value.
const (
	tagByteRise  = 0   // to 127: the change in units
	tagShortRise = 128 // to 191: the same in 14 bits, with the next byte
	tagJitter    = 192 // to 223: the change of the interval
	tagInterval  = 224 // the same in a varint
	tagSameRise  = 225 // the units change as they last did
	tagLongRise  = 226 // the change in units, in a varint
	tagScale     = 227 // a byte for the number of decimals, and the units in a varint
	tagPlain     = 228 // time and value in 16 bytes
	tagLowBytes  = 229 // to 237: that many low bytes of the value's bits change
	tagHighBytes = 238 // to 246: that many high bytes do
)

const (
	// maxChunkBytes bounds the work of changing or finding one sample.
	maxChunkBytes = 1024
	// MinChunkBytes and MaxChunkBytes bound the option ChunkBytes.
	MinChunkBytes = 48
	MaxChunkBytes = 1 << 20

	maxSampleBytes = 24
	maxDecimals    = 7
	maxUnits       = 1 << 53
)

var powersOfTen = [maxDecimals + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}

// Buffer has room for the samples of any chunk and one more.
type Buffer [maxChunkBytes + 1]Sample

// coder is what the next sample is told from. It is zero at the start of a chunk.
type coder struct {
	Sample
	interval    int64
	units, rise int64
	decimals    uint8
}

func zigzag(n int64) uint64   { return uint64(n<<1 ^ n>>63) }
func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

// unitsOf returns v in units with some decimals, if that loses nothing.
func unitsOf(v float64, decimals uint8) (int64, bool) {
	power := powersOfTen[decimals&maxDecimals]
	scaled := v * power
	if !(math.Abs(scaled) < maxUnits) {
		return 0, false
	}
	units := int64(scaled + math.Copysign(0.5, scaled))
	return units, math.Float64bits(float64(units)/power) == math.Float64bits(v)
}

// encode appends a sample to b.
func (c *coder) encode(b []byte, s Sample, plain bool) []byte {
	if plain {
		c.Sample = s
		b = binary.LittleEndian.AppendUint64(append(b, tagPlain), uint64(s.Time))
		return binary.LittleEndian.AppendUint64(b, math.Float64bits(s.Value))
	}
	if interval := s.Time - c.Time; interval != c.interval {
		if jitter := zigzag(interval - c.interval); jitter < tagInterval-tagJitter {
			b = append(b, tagJitter+byte(jitter))
		} else {
			b = binary.AppendUvarint(append(b, tagInterval), jitter)
		}
		c.interval = interval
	}
	if units, ok := unitsOf(s.Value, c.decimals); ok {
		b = c.encodeRise(b, units-c.units)
	} else {
		b = c.encodeOther(b, s.Value)
	}
	c.Sample = s
	return b
}

func (c *coder) encodeRise(b []byte, rise int64) []byte {
	switch z := zigzag(rise); {
	case z < tagShortRise:
		b = append(b, tagByteRise+byte(z))
	case rise == c.rise:
		b = append(b, tagSameRise)
	case z < (tagJitter-tagShortRise)<<8:
		b = append(b, tagShortRise+byte(z>>8), byte(z))
	default:
		b = binary.AppendUvarint(append(b, tagLongRise), z)
	}
	c.units, c.rise = c.units+rise, rise
	return b
}

// encodeOther appends a value that is no whole number of the present units.
func (c *coder) encodeOther(b []byte, v float64) []byte {
	for decimals := range uint8(len(powersOfTen)) {
		if units, ok := unitsOf(v, decimals); ok {
			c.units, c.decimals = units, decimals
			return binary.AppendUvarint(append(b, tagScale, decimals), zigzag(units))
		}
	}
	change := math.Float64bits(v) ^ math.Float64bits(c.Value)
	tag, n := tagLowBytes, 8-bits.LeadingZeros64(change)/8
	if high := 8 - bits.TrailingZeros64(change)/8; high < n {
		tag, n, change = tagHighBytes, high, change>>(64-8*high)
	}
	b = append(b, byte(tag+n))
	return binary.LittleEndian.AppendUint64(b, change)[:len(b)+n]
}

// decode returns the samples of a chunk from one time to another.
func decode(b []byte, from, to int64, buf *Buffer) []Sample {
	var (
		time, interval, units, rise int64
		value                       float64
		power, n                    = 1.0, 0
	)
	for i := 0; i < len(b); {
		tag := b[i]
		i++
		switch {
		case tag < tagShortRise:
			rise = unzigzag(uint64(tag))
		case tag < tagJitter:
			rise = unzigzag(uint64(tag-tagShortRise)<<8 | uint64(b[i]))
			i++
		case tag < tagInterval:
			interval += unzigzag(uint64(tag - tagJitter))
			continue
		case tag == tagInterval:
			jitter, size := binary.Varint(b[i:])
			interval, i = interval+jitter, i+size
			continue
		case tag == tagLongRise:
			long, size := binary.Varint(b[i:])
			rise, i = long, i+size
		case tag == tagScale:
			all, size := binary.Varint(b[i+1:])
			power, units, i = powersOfTen[b[i]], all-rise, i+1+size
		case tag == tagPlain:
			time = int64(binary.LittleEndian.Uint64(b[i:])) - interval
			value, i = math.Float64frombits(binary.LittleEndian.Uint64(b[i+8:])), i+16
		case tag > tagPlain:
			change, size := changedBits(tag, b[i:])
			value, i = math.Float64frombits(math.Float64bits(value)^change), i+size
		}
		if tag < tagPlain {
			units += rise
			value = float64(units) / power
		}
		if time += interval; time > to {
			break
		}
		if time >= from {
			buf[n] = Sample{time, value}
			n++
		}
	}
	return buf[:n]
}

func changedBits(tag byte, b []byte) (change uint64, size int) {
	size, shift := int(tag-tagLowBytes), 0
	if tag >= tagHighBytes {
		size = int(tag - tagHighBytes)
		shift = 64 - 8*size
	}
	if len(b) >= 8 {
		return binary.LittleEndian.Uint64(b) & (1<<(8*size) - 1) << shift, size
	}
	var word [8]byte
	copy(word[:], b[:size])
	return binary.LittleEndian.Uint64(word[:]) << shift, size
}
