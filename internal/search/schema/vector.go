package schema

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
)

// The algorithms of a vector field.
const (
	Flat   = "FLAT"
	HNSW   = "HNSW"
	Vamana = "SVS-VAMANA"
)

const maxDimensions = 32768

// VectorOptions describe a vector field. Their words are in capitals.
type VectorOptions struct {
	Algorithm string
	// Type is FLOAT32, FLOAT64, FLOAT16, BFLOAT16, INT8 or UINT8, and Metric is L2, IP or COSINE.
	Type, Metric string
	Dimensions   int
	// Links is M or GRAPH_MAX_DEGREE, BuildEffort is EF_CONSTRUCTION or CONSTRUCTION_WINDOW_SIZE,
	// and SearchEffort is EF_RUNTIME or SEARCH_WINDOW_SIZE.
	Links, BuildEffort, SearchEffort int
	Epsilon                          float64
	// These are of SVS-VAMANA, and zero unless given.
	Compression                string
	TrainingThreshold, Reduced int
}

func parseVector(p *protocol.Args) *VectorOptions {
	v := &VectorOptions{Links: 16, BuildEffort: 200, SearchEffort: 10, Epsilon: 0.01}
	if v.Algorithm = choose(p, "vector similarity algorithm", Flat, HNSW, Vamana); v.Algorithm == Vamana {
		v.Links = 32
	}
	n := int(p.Integer("vector similarity number of parameters", 0, math.MaxInt32))
	if n%2 != 0 {
		p.Fail(protocol.Errorf("Bad number of arguments for vector similarity index: got %d but expected even number (as it should be submitted in pairs)", n))
	} else if n > p.Left() {
		p.Fail(protocol.Errorf("Expected %d parameters but got %d", n, p.Left()))
	}
	for end := p.Index() + n; p.More() && p.Index() < end; {
		v.option(p, "vector similarity "+v.Algorithm+" index ")
	}
	for _, required := range []struct {
		name  string
		given bool
	}{{"TYPE", v.Type != ""}, {"DIM", v.Dimensions > 0}, {"DISTANCE_METRIC", v.Metric != ""}} {
		if !required.given {
			p.Fail(protocol.Errorf("Missing mandatory parameter: cannot create %s index without specifying %s argument", v.Algorithm, required.name))
		}
	}
	if v.Algorithm == Vamana {
		p.Require(v.Type == "FLOAT32" || v.Type == "FLOAT16", resp.Error("Not supported data type is given. Expected: FLOAT16, FLOAT32"))
		p.Require(v.TrainingThreshold == 0 || v.Compression != "", resp.Error("TRAINING_THRESHOLD is irrelevant when compression was not requested"))
	}
	return v
}

func (v *VectorOptions) option(p *protocol.Args, of string) {
	hnsw, vamana := v.Algorithm == HNSW, v.Algorithm == Vamana
	count := func(name string, low, high int64) int { return int(p.Integer(of+"`"+name+"`", low, high)) }
	switch {
	case p.Word("TYPE"):
		v.Type = choose(p, of+"`TYPE`", "FLOAT32", "FLOAT64", "FLOAT16", "BFLOAT16", "INT8", "UINT8")
	case p.Word("DISTANCE_METRIC"):
		v.Metric = choose(p, of+"`DISTANCE_METRIC`", "L2", "IP", "COSINE")
	case p.Word("DIM"):
		v.Dimensions = count("DIM", 1, maxDimensions)
	case !vamana && p.Word("INITIAL_CAP"):
		count("INITIAL_CAP", 0, math.MaxInt64)
	case !vamana && p.Word("BLOCK_SIZE"):
		count("BLOCK_SIZE", 1, math.MaxInt64)
	case hnsw && p.Word("M"):
		v.Links = count("M", 2, 512)
	case hnsw && p.Word("EF_CONSTRUCTION"), vamana && p.Word("CONSTRUCTION_WINDOW_SIZE"):
		v.BuildEffort = count("EF_CONSTRUCTION", 1, 1<<16)
	case hnsw && p.Word("EF_RUNTIME"), vamana && p.Word("SEARCH_WINDOW_SIZE"):
		v.SearchEffort = count("EF_RUNTIME", 1, 1<<20)
	case (hnsw || vamana) && p.Word("EPSILON"):
		v.Epsilon = p.Real(of+"`EPSILON`", math.SmallestNonzeroFloat64, math.MaxFloat64)
	case vamana && p.Word("GRAPH_MAX_DEGREE"):
		v.Links = count("GRAPH_MAX_DEGREE", 2, 1024)
	case vamana && p.Word("COMPRESSION"):
		v.Compression = choose(p, of+"`COMPRESSION`", "LVQ8", "LVQ4", "LVQ4x4", "LVQ4x8", "LeanVec4x8", "LeanVec8x8")
	case vamana && p.Word("TRAINING_THRESHOLD"):
		v.TrainingThreshold = count("TRAINING_THRESHOLD", 1024, math.MaxInt32)
	case vamana && p.Word("REDUCE"):
		v.Reduced = count("REDUCE", 1, maxDimensions)
	default:
		p.Fail(protocol.Errorf("Bad arguments for algorithm %s: %s", v.Algorithm, engine.Excerpt(p.Bytes())))
	}
}

func choose(p *protocol.Args, option string, choices ...string) string {
	for _, choice := range choices {
		if p.Word(choice) {
			return choice
		}
	}
	p.Value(option)
	p.Bad(option, "Unknown argument")
	return ""
}

// BlobBytes returns the size of a vector in a hash or a query.
func (v *VectorOptions) BlobBytes() int {
	switch v.Type {
	case "FLOAT64":
		return 8 * v.Dimensions
	case "FLOAT32":
		return 4 * v.Dimensions
	case "FLOAT16", "BFLOAT16":
		return 2 * v.Dimensions
	}
	return v.Dimensions
}
