package nearest

import (
	"math"
	"strings"

	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

const (
	badOptions = "Error parsing vector similarity parameters: "

	errOption     = resp.Error(badOptions + "Invalid option")
	errTwice      = resp.Error(badOptions + "Parameter was specified twice")
	errValue      = resp.Error(badOptions + "Invalid value was given")
	errNotHybrid  = resp.Error(badOptions + "hybrid query attributes were sent for a non-hybrid query")
	errNotRanged  = resp.Error(badOptions + "range query attributes were sent for a non-range query")
	errPolicy     = resp.Error(badOptions + "invalid hybrid policy was given")
	errScanBatch  = resp.Error(badOptions + "'batch size' is irrelevant for 'ADHOC_BF' policy")
	errScanEffort = resp.Error(badOptions + "'EF_RUNTIME' is irrelevant for 'ADHOC_BF' policy")
	errRatio      = resp.Error("Invalid shard k ratio value: Shard k ratio must be greater than 0 and at most 1")
)

// The values of HYBRID_POLICY.
const (
	scanPolicy  = "ADHOC_BF"
	graphPolicy = "BATCHES"
)

// tuning is what the attributes of a clause ask for.
type tuning struct {
	effort  int
	epsilon float64
	policy  string
}

func (f *Field) tune(q *index.VectorQuery) (tuning, error) {
	t := tuning{effort: f.options.SearchEffort, epsilon: f.options.Epsilon}
	given := make(map[string]bool)
	for _, o := range q.Options {
		name := strings.ToUpper(o.Name)
		if given[name] {
			return t, errTwice
		}
		given[name] = true
		if err := t.set(name, o.Value, f.options.Algorithm, q); err != nil {
			return t, err
		}
	}
	switch {
	case t.policy == scanPolicy && given["BATCH_SIZE"]:
		return t, errScanBatch
	case t.policy == scanPolicy && given["EF_RUNTIME"]:
		return t, errScanEffort
	}
	return t, nil
}

// set checks one attribute. Those that tune what this engine lacks, which is batches, a second
// level of compression and other shards, have no effect.
func (t *tuning) set(name, value, algorithm string, q *index.VectorQuery) error {
	count, whole := number.ParseInt([]byte(value))
	fraction, numeric := number.ParseFloat([]byte(value))
	word, valid, vamana := strings.ToUpper(value), whole && count > 0, algorithm == schema.Vamana
	switch {
	case !q.Ranged && (name == "EF_RUNTIME" && algorithm == schema.HNSW || name == "SEARCH_WINDOW_SIZE" && vamana):
		t.effort = int(min(count, math.MaxInt32))
	case name == "SEARCH_BUFFER_CAPACITY" && vamana:
	case name == "USE_SEARCH_HISTORY" && vamana:
		valid = word == "ON" || word == "OFF" || word == "AUTO"
	case name == "EPSILON" && algorithm != schema.Flat:
		if t.epsilon, valid = fraction, numeric && fraction > 0; !q.Ranged {
			return errNotRanged
		}
	case name == "SHARD_K_RATIO" && !q.Ranged:
		if valid = true; !numeric || fraction <= 0 || fraction > 1 {
			return errRatio
		}
	case name != "BATCH_SIZE" && name != "HYBRID_POLICY":
		return errOption
	case !q.Filtered:
		return errNotHybrid
	case name == "HYBRID_POLICY":
		if t.policy, valid = word, true; word != scanPolicy && word != graphPolicy {
			return errPolicy
		}
	}
	if !valid {
		return errValue
	}
	return nil
}
