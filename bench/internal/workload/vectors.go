package workload

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
)

// VectorKey is the key of the one vector set.
const VectorKey = "vectors"

// Cloud is a set of vectors in clusters of about a thousand. Each component is that of a centre,
// which is normally distributed, plus normal noise that is 0.6 times as wide.
type Cloud struct {
	Size    int
	centres [][]float64
}

// NewCloud returns the same cloud for the same arguments.
func NewCloud(size, dim int) Cloud {
	c, rng := Cloud{size, make([][]float64, max(size/1000, 4))}, rand.New(rand.NewPCG(0, 0))
	for i := range c.centres {
		for range dim {
			c.centres[i] = append(c.centres[i], rng.NormFloat64())
		}
	}
	return c
}

// Vector returns a vector as float32s. Those from Size on are not in the set, and serve as queries.
func (c Cloud) Vector(i int) string {
	rng := rand.New(rand.NewPCG(1, uint64(i)))
	var blob []byte
	for _, x := range c.centres[rng.IntN(len(c.centres))] {
		blob = binary.LittleEndian.AppendUint32(blob, math.Float32bits(float32(x+0.6*rng.NormFloat64())))
	}
	return string(blob)
}

// Set is the cloud as a vector set with a quantisation.
func (c Cloud) Set(quantisation string) Dataset {
	return Dataset{fmt.Sprint(c.Size, " vectors"), c.Size, func(s *Step) {
		s.Do("VADD", VectorKey, "FP32", c.Vector(s.Index), Member(s.Index), quantisation)
	}}
}

// Search returns the i-th query for the ten nearest. NOTHREAD spares Redis a thread for each.
func (c Cloud) Search(i int, options ...string) []string {
	return append([]string{"VSIM", VectorKey, "FP32", c.Vector(c.Size + i), "COUNT", "10", "NOTHREAD"}, options...)
}
