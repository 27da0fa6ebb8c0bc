// Package compare holds the rules by which transcripts and differential tests compare replies
// that may rightly differ: in order, with the time of day, or in their last digits.
package compare

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/test/client"
)

// Rule says what to ignore in a reply. The zero Rule ignores nothing, and no rule ignores
// a wire type, the length of an aggregate or the text of an error.
type Rule struct {
	group     int            // Sorts elements in groups of this many.
	shape     bool           // Hides scalars.
	round     int64          // Rounds integers to a multiple of this.
	only      *regexp.Regexp // Keeps only these parts of strings.
	Tolerance float64        // The relative difference that Equal allows between numbers.
}

// Mark adds a marker to the rule: @sorted, @pairs, @shape, @round=N, @only=REGEXP or @approx[=RATIO].
func (r *Rule) Mark(marker string) error {
	var err error
	name, value, hasValue := strings.Cut(marker, "=")
	switch {
	case marker == "@sorted":
		r.group = 1
	case marker == "@pairs":
		r.group = 2
	case marker == "@shape":
		r.shape = true
	case marker == "@approx":
		r.Tolerance = 1e-9
	case name == "@approx":
		r.Tolerance, err = strconv.ParseFloat(value, 64)
	case name == "@round":
		r.round, err = strconv.ParseInt(value, 10, 64)
	case name == "@only" && hasValue:
		r.only, err = regexp.Compile(value)
	default:
		return fmt.Errorf("unknown marker %s", marker)
	}
	if err != nil {
		return fmt.Errorf("marker %s: %w", marker, err)
	}
	return nil
}

// Normalize returns a copy of the reply without what the rule ignores, apart from Tolerance.
func (r Rule) Normalize(reply client.Reply) client.Reply {
	reply = r.mask(reply)
	if r.group > 0 {
		sortElems(&reply, r.group)
	}
	return reply
}

// Equal reports whether two replies agree under the rule.
func (r Rule) Equal(a, b client.Reply) bool { return r.near(r.Normalize(a), r.Normalize(b)) }

func (r Rule) near(a, b client.Reply) bool {
	if a.Kind != b.Kind || a.Nil != b.Nil ||
		!slices.EqualFunc(a.Elems, b.Elems, r.near) || !slices.EqualFunc(a.Attrs, b.Attrs, r.near) {
		return false
	}
	if a.Text == b.Text || r.Tolerance == 0 {
		return a.Text == b.Text
	}
	x, errX := strconv.ParseFloat(a.Text, 64)
	y, errY := strconv.ParseFloat(b.Text, 64)
	return errX == nil && errY == nil && math.Abs(x-y) <= r.Tolerance*min(math.Abs(x), math.Abs(y))
}

func (r Rule) mask(reply client.Reply) client.Reply {
	switch {
	case reply.IsAggregate():
		reply.Elems = slices.Clone(reply.Elems)
		for i, elem := range reply.Elems {
			reply.Elems[i] = r.mask(elem)
		}
	case reply.Nil || reply.IsError() || reply.Kind == client.Simple:
	case reply.Kind == client.Integer && (reply.Text == "-1" || reply.Text == "-2"):
		// These stand for "no deadline" and "no key", which do not depend on the time.
	case r.shape:
		reply.Text = "?"
	case reply.Kind == client.Integer && r.round > 0:
		if n, err := reply.Int(); err == nil {
			reply.Text = strconv.FormatInt((n+r.round/2)/r.round*r.round, 10)
		}
	case r.only != nil && (reply.Kind == client.Bulk || reply.Kind == client.Verbatim):
		reply.Text = strings.Join(r.only.FindAllString(reply.Text, -1), " ")
	}
	return reply
}

func sortElems(reply *client.Reply, group int) {
	elems := reply.Elems
	switch {
	case len(elems) == 0:
		return
	case len(elems) == 2 && !elems[0].IsAggregate() && elems[1].IsAggregate():
		sortElems(&elems[1], group) // A cursor and its page.
		return
	case reply.Kind == client.Map:
		group = 2
	case elems[0].IsAggregate():
		group = 1 // RESP3 nests the pairs that RESP2 flattens.
	}
	type entry struct {
		text  string
		elems []client.Reply
	}
	var entries []entry
	for chunk := range slices.Chunk(elems, group) {
		entries = append(entries, entry{fmt.Sprint(chunk), chunk})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.text, b.text) })
	reply.Elems = nil
	for _, e := range entries {
		reply.Elems = append(reply.Elems, e.elems...)
	}
}
