package vsets

import (
	"encoding/binary"
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/vset"
	"github.com/sorrel-db/sorrel/internal/vector"
)

const (
	errVector = resp.Error("ERR invalid vector specification")
	errEffort = resp.Error("ERR invalid EF")
	maxEffort = 1_000_000
)

// parseVector takes a vector into values.
func (w *workspace) parseVector(p *engine.Parser) {
	w.values = w.values[:0]
	switch {
	case p.Option("FP32"):
		blob := p.Bytes()
		p.Require(len(blob) > 0 && len(blob)%4 == 0 && len(blob) <= 4*vector.MaxDim, errVector)
		for ; p.Err() == nil && len(blob) > 0; blob = blob[4:] {
			w.values = append(w.values, math.Float32frombits(binary.LittleEndian.Uint32(blob)))
		}
	case p.Option("VALUES"):
		for range p.IntOr(1, int64(min(p.Left()-1, vector.MaxDim)), errVector) {
			w.values = append(w.values, float32(p.FloatOr(errVector)))
		}
	default:
		p.Fail(errVector)
	}
	p.Require(finite(w.values), errVector)
}

func finite(values []float32) bool {
	const exponent = 0xff << 23
	for _, x := range values {
		if math.Float32bits(x)&exponent == exponent {
			return false
		}
	}
	return true
}

// project replaces values, which have the set's input dimension, with their projection. Sums that
// overflow are clamped.
func (w *workspace) project(s vset.Set) {
	w.values, w.projected = s.Project(w.projected[:0], w.values), w.values
	for i, x := range w.values {
		w.values[i] = min(max(x, -math.MaxFloat32), math.MaxFloat32)
	}
}

// quantise makes row from values, and returns their norm.
func (w *workspace) quantise(s vset.Set) (norm float32) {
	w.row, norm = s.Space().Quantise(w.row, w.values)
	return norm
}

func wrongDim(got int, shape vset.Shape) error {
	return resp.Errorf("Vector dimension mismatch - got %d but set has %d", got, shape.Dim)
}

func wrongInputDim(got int, shape vset.Shape) error {
	return resp.Errorf("Input dimension mismatch for projection - got %d but projection expects %d", got, shape.InputDim)
}

// element opens the first key and finds the element that the next argument names.
func element(c *engine.Call, mode engine.Mode) (k *engine.Key, id vector.ID, found bool, err error) {
	if k = c.Open(1, mode); !k.Exists() {
		return k, 0, false, nil
	}
	if !k.Is(vset.Type) {
		return k, 0, false, engine.ErrWrongType
	}
	id, found = vset.Read(&k.Record).Find(c.Args[2])
	return k, id, found, nil
}
