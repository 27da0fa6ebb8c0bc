package aggregate

import (
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/search/expr"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
)

// maxSample is the largest size of a RANDOM_SAMPLE.
const maxSample = 1000

// A reducer keeps a state for each group. It meets the groups in the order of their numbers.
type reducer interface {
	add(r *run, group int, in row)
	result(r *run, group int) expr.Value
}

// fold is a reducer whose states are of one type, and begin as its zero value. The rows that its
// step sees bear the number of their group.
type fold[S any] struct {
	states []S
	step   func(r *run, state *S, in row)
	finish func(r *run, state *S) expr.Value
}

func (f *fold[S]) add(r *run, group int, in row) {
	if group == len(f.states) {
		f.states = append(f.states, *new(S))
	}
	f.step(r, &f.states[group], row{group, in.values})
}

func (f *fold[S]) result(r *run, group int) expr.Value { return f.finish(r, &f.states[group]) }

type reducerClause struct {
	function, alias string
	args            [][]byte
}

func parseReducer(p *engine.Parser) reducerClause {
	function := strings.ToUpper(argument(p, "REDUCE"))
	list := counted(p, function)
	args := list.Take(list.Left())
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = strings.TrimLeft(string(arg), "@")
	}
	return reducerClause{function, alias(p, strings.ToLower("__generated_alias"+function+strings.Join(names, ","))), args}
}

// reducerParser reads the arguments of one reducer.
type reducerParser struct {
	engine.Parser
	c        *compiler
	function string
}

func (p *reducerParser) slot() int {
	if !p.More() {
		p.Fail(protocol.Errorf("Missing arguments for %s", p.function))
		return 0
	}
	name := property(string(p.Bytes()))
	slot, err := p.c.read(name)
	if err != nil {
		p.Fail(protocol.Errorf("Property is not present in document or pipeline: `%.100s`", name))
	}
	return slot
}

func (clause reducerClause) compile(c *compiler) (reducer, error) {
	p := &reducerParser{engine.ParseArgs(clause.args), c, clause.function}
	r := p.reducer()
	if p.More() {
		p.Fail(protocol.Errorf("Unknown argument `%.100s` at position %d for %s", clause.args[p.Index()], p.Index()+1, p.function))
	}
	return r, p.Err()
}

func (p *reducerParser) reducer() reducer {
	switch p.function {
	case "COUNT":
		p.Require(!p.More(), protocol.Errorf("Count accepts 0 values only"))
		return counter(func(*run, row) bool { return true })
	case "SUM":
		return accumulate(p.slot(), add, (*tally).result)
	case "AVG":
		return accumulate(p.slot(), add, func(t *tally) float64 { return t.value / max(t.count, 1) })
	case "MIN":
		return accumulate(p.slot(), math.Min, (*tally).result)
	case "MAX":
		return accumulate(p.slot(), math.Max, (*tally).result)
	case "STDDEV":
		return deviation(p.slot())
	case "QUANTILE":
		return p.quantile()
	case "COUNT_DISTINCT":
		return countDistinct(p.slot())
	case "COUNT_DISTINCTISH":
		return estimateDistinct(p.slot())
	case "TOLIST":
		return toList(p.slot())
	case "FIRST_VALUE":
		return p.firstValue()
	case "RANDOM_SAMPLE":
		return sample(p.slot(), int(p.IntOr(0, maxSample, protocol.Errorf("Sample size must be from 0 to %d", maxSample))))
	case "COLLECT":
		return p.collect()
	}
	p.Fail(protocol.Errorf("No such reducer: %.100s", p.function))
	return nil
}

// elements returns those of a list, and any other value as the only one.
func elements(in row, slot int) []expr.Value {
	if in.values[slot].Kind() == expr.KindList {
		return in.values[slot].Items()
	}
	return in.values[slot : slot+1]
}

// numeric makes a reducer of the numbers in a property. It passes over anything else, and as in
// Redis a group without numbers gives 0.
func numeric[S any](slot int, step func(r *run, state *S, x float64), finish func(*S) float64) reducer {
	return &fold[S]{
		step: func(r *run, state *S, in row) {
			for _, v := range elements(in, slot) {
				if x, ok := v.Float(); ok {
					step(r, state, x)
				}
			}
		},
		finish: func(_ *run, state *S) expr.Value { return expr.Number(finish(state)) },
	}
}

type tally struct{ count, value float64 }

func (t *tally) result() float64 { return t.value }

func add(a, b float64) float64 { return a + b }

func accumulate(slot int, combine func(a, b float64) float64, finish func(*tally) float64) reducer {
	return numeric(slot, func(_ *run, t *tally, x float64) {
		if t.count++; t.count > 1 {
			x = combine(t.value, x)
		}
		t.value = x
	}, finish)
}

// deviation is that of a sample, by Welford's method, which stays exact far from zero.
func deviation(slot int) reducer {
	type moments struct{ count, mean, squares float64 }
	return numeric(slot, func(_ *run, m *moments, x float64) {
		m.count++
		delta := x - m.mean
		m.mean += delta / m.count
		m.squares += delta * (x - m.mean)
	}, func(m *moments) float64 {
		if m.count < 2 {
			return 0
		}
		return math.Sqrt(m.squares / (m.count - 1))
	})
}

// quantile is exact, so the resolution that may follow it has no effect.
func (p *reducerParser) quantile() reducer {
	errShare := protocol.Errorf("Percentage must be between 0.0 and 1.0")
	slot, share := p.slot(), p.FloatOr(errShare)
	if p.Require(share >= 0 && share <= 1, errShare); p.More() {
		p.IntOr(1, maxSample, protocol.Errorf("Invalid resolution"))
	}
	return numeric(slot, func(r *run, all *[]float64, x float64) {
		*all, r.held = append(*all, x), r.held+10
	}, func(all *[]float64) float64 {
		if len(*all) == 0 {
			return 0
		}
		slices.Sort(*all)
		return (*all)[max(int(math.Ceil(share*float64(len(*all))))-1, 0)]
	})
}

// A distinctSet tells which pairs of a group and a value are new. One map serves all groups, and
// holds hashes so wide that no two collide.
type distinctSet map[xxh3.Uint128]struct{}

func (s distinctSet) add(r *run, group int, values ...expr.Value) bool {
	r.key = expr.Number(float64(group)).AppendKey(r.key[:0])
	for _, v := range values {
		r.key = v.AppendKey(r.key)
	}
	hash := xxh3.Hash128(r.key)
	_, seen := s[hash]
	if !seen {
		s[hash], r.held = struct{}{}, r.held+entryBytes
	}
	return !seen
}

func countDistinct(slot int) reducer {
	seen := distinctSet{}
	return counter(func(r *run, in row) bool {
		return !in.values[slot].Absent() && seen.add(r, in.document, in.values[slot])
	})
}

func counter(counts func(*run, row) bool) reducer {
	return &fold[int]{
		step: func(r *run, n *int, in row) {
			if counts(r, in) {
				*n++
			}
		},
		finish: func(_ *run, n *int) expr.Value { return expr.Number(float64(*n)) },
	}
}

// estimateDistinct keeps the hashes below a bound that halves whenever there are too many. It is
// exact up to that many, and then errs by about 3%.
func estimateDistinct(slot int) reducer {
	const most = 2048
	type sketch struct {
		hashes   []uint64 // in order
		halvings int
	}
	return &fold[sketch]{
		step: func(r *run, s *sketch, in row) {
			r.key = in.values[slot].AppendKey(r.key[:0])
			hash := xxh3.Hash(r.key)
			if in.values[slot].Absent() || hash > math.MaxUint64>>s.halvings {
				return
			}
			if i, seen := slices.BinarySearch(s.hashes, hash); !seen {
				room := cap(s.hashes)
				s.hashes = slices.Insert(s.hashes, i, hash)
				r.held += 8 * (cap(s.hashes) - room)
			}
			for len(s.hashes) > most {
				s.halvings++
				end, _ := slices.BinarySearch(s.hashes, math.MaxUint64>>s.halvings)
				s.hashes = s.hashes[:end]
			}
		},
		finish: func(_ *run, s *sketch) expr.Value { return expr.Number(math.Ldexp(float64(len(s.hashes)), s.halvings)) },
	}
}
