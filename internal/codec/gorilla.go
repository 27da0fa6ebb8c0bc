package codec

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/types/series"
)

// A compressed chunk of a series follows the paper "Gorilla: A Fast, Scalable, In-Memory Time
// Series Database". Its bits fill each byte from the lowest.
//
// A time is the change of the interval: n ones, a zero unless n is the largest, and as many bits
// as timeWidths gives for n. A value is 0 if it is unchanged. Otherwise it is 1 and the bits that
// change within a window: 0 for the last window, or 1, its leading zeros and its width less one.
var timeWidths = [...]uint{0, 5, 8, 11, 15, 32, 64}

// gorilla is the state of the encoder or decoder of a chunk.
type gorilla struct {
	data              []byte
	at                uint // in bits
	time, interval    int64
	value             uint64
	leading, trailing uint
}

func newGorilla(first series.Sample, data []byte) gorilla {
	return gorilla{data: data, time: first.Time, value: math.Float64bits(first.Value), leading: 32, trailing: 32}
}

// put appends the low n bits of v, and keeps the data a whole number of words.
func (g *gorilla) put(v uint64, n uint) {
	if g.at+n >= uint(len(g.data))*8 {
		g.data = append(g.data, make([]byte, 16)...)
	}
	v &= 1<<n - 1
	word, shift := g.data[g.at/64*8:], g.at%64
	binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|v<<shift)
	if shift+n > 64 {
		binary.LittleEndian.PutUint64(word[8:], v>>(64-shift))
	}
	g.at += n
}

// take reads n bits. Past the end of the data they are zeros.
func (g *gorilla) take(n uint) uint64 {
	var b [9]byte
	copy(b[:], g.data[min(g.at/8, uint(len(g.data))):])
	shift := g.at % 8
	g.at += n
	return (binary.LittleEndian.Uint64(b[:])>>shift | uint64(b[8])<<(64-shift)) & (1<<n - 1)
}

// extend returns the signed number in the low n bits of v.
func extend(v uint64, n uint) int64 { return int64(v<<(64-n)) >> (64 - n) }

func (g *gorilla) encode(s series.Sample) {
	jitter, n := s.Time-g.time-g.interval, uint(0)
	for extend(uint64(jitter), timeWidths[n]) != jitter {
		n++
	}
	g.put(1<<n-1, min(n+1, uint(len(timeWidths)-1)))
	g.put(uint64(jitter), timeWidths[n])
	change := math.Float64bits(s.Value) ^ g.value
	g.time, g.interval, g.value = s.Time, s.Time-g.time, g.value^change
	if change == 0 {
		g.put(0, 1)
		return
	}
	const windowBits = 11
	leading, trailing := uint(min(bits.LeadingZeros64(change), 31)), uint(bits.TrailingZeros64(change))
	if leading >= g.leading && trailing >= g.trailing && leading+trailing < g.leading+g.trailing+windowBits {
		g.put(0b01, 2)
	} else {
		g.leading, g.trailing = leading, trailing
		g.put(uint64(0b11|leading<<2|(63-leading-trailing)<<7), 2+windowBits)
	}
	g.put(change>>g.trailing, 64-g.leading-g.trailing)
}

// decode reads the next sample, and reports whether the data held one.
func (g *gorilla) decode() (series.Sample, bool) {
	n := 0
	for n < len(timeWidths)-1 && g.take(1) == 1 {
		n++
	}
	g.interval += extend(g.take(timeWidths[n]), timeWidths[n])
	g.time += g.interval
	if g.take(1) == 1 {
		if g.take(1) == 1 {
			g.leading = uint(g.take(5))
			width := uint(g.take(6)) + 1
			if g.leading+width > 64 {
				return series.Sample{}, false
			}
			g.trailing = 64 - g.leading - width
		}
		g.value ^= g.take(64-g.leading-g.trailing) << g.trailing
	}
	return series.Sample{Time: g.time, Value: math.Float64frombits(g.value)}, g.at <= uint(len(g.data))*8
}
