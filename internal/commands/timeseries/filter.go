package timeseries

import (
	"bytes"
	"slices"

	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/series"
)

const errFilter = resp.Error("ERR TSDB: failed parsing labels")

// condition is one expression of a filter. It holds if the series has the label with one of
// the values or, if negated, does not.
type condition struct {
	label    []byte
	values   [][]byte // in order
	anyValue bool
	negated  bool
}

// narrows reports whether only series that the index lists under the values can fit.
func (c condition) narrows() bool { return !c.anyValue && !c.negated }

func (c condition) holds(s series.Series) bool {
	for name, value := range s.Labels() {
		if bytes.Equal(name, c.label) {
			if _, listed := slices.BinarySearchFunc(c.values, value, bytes.Compare); listed || c.anyValue {
				return !c.negated
			}
		}
	}
	return c.negated
}

// parseCondition reads label=value or label!=value, where the value may be (a,list) or left out.
func parseCondition(text []byte) (c condition, ok bool) {
	label, value, ok := bytes.Cut(text, []byte("="))
	c.label, c.negated = bytes.CutSuffix(label, []byte("!"))
	list, isList := bytes.CutPrefix(value, []byte("("))
	switch {
	case !ok || len(c.label) == 0:
		return c, false
	case len(value) == 0:
		c.anyValue, c.negated = true, !c.negated
	case !isList:
		c.values = [][]byte{value}
	default:
		if list, ok = bytes.CutSuffix(list, []byte(")")); len(list) > 0 {
			c.values = slices.SortedFunc(bytes.SplitSeq(list, []byte(",")), bytes.Compare)
			c.values = slices.CompactFunc(c.values, bytes.Equal)
			ok = ok && len(c.values[0]) > 0
		}
	}
	return c, ok
}

// filter reads conditions, of which at least one narrows.
func (o *options) filter(args [][]byte) (filter []condition) {
	for _, arg := range args {
		c, ok := parseCondition(arg)
		o.require(ok, errFilter)
		filter = append(filter, c)
	}
	o.require(slices.ContainsFunc(filter, condition.narrows), resp.Error("ERR TSDB: please provide at least one matcher"))
	return filter
}
