package pubsub

import (
	"slices"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/glob"
)

// Each pattern is filed under one anchor: literal bytes that every channel which it
// matches has at its start, at its end, or anywhere. A publish looks up the parts of the
// channel that could be anchors, and tests only the patterns filed there.
//
// A pattern takes the first of its anchors that is not crowded, or else the emptiest. So
// "room:7:*", "*:user:7" and "__keyspace@0__:*:cart:7:*" are all found directly, however
// many like them there are. One with no literal to offer, such as "*" or "?[ab]*", is
// filed under the empty prefix and tested for every channel.

const (
	maxAnchorBytes = 255
	// innerBytes is the length of an anchor that may be anywhere.
	innerBytes = 4
	// crowded is the number of patterns under an anchor from which another is sought.
	crowded = 4
)

type patternIndex struct{ prefixes, suffixes, inner anchors }

// anchors are those of one place in a channel's name.
type anchors struct {
	table[anchor]
	lengths  atomic.Pointer[[]uint8] // those in use, ascending
	byLength [maxAnchorBytes + 1]int
}

type anchor struct {
	in    *anchors
	text  string
	first atomic.Pointer[topic]
	count int
}

// filing is a pattern's place in its anchor's list, which readers walk without a lock.
type filing struct {
	pattern  []byte
	anchor   *anchor
	next     atomic.Pointer[topic]
	previous *topic
}

func (x *patternIndex) add(t *topic) {
	t.pattern = []byte(t.name)
	in, text := x.choose(t.pattern)
	a := in.get(text)
	if a == nil {
		a = &anchor{in: in, text: string(text)}
		in.add(a.text, a)
		in.countLength(len(text), 1)
	}
	if first := a.first.Load(); first != nil {
		first.previous = t
		t.next.Store(first)
	}
	t.anchor = a
	a.count++
	a.first.Store(t)
}

func (x *patternIndex) choose(pattern []byte) (best *anchors, bestText []byte) {
	least := -1
	offer := func(in *anchors, text []byte) (good bool) {
		n := 0
		if a := in.get(text); a != nil {
			n = a.count
		}
		if least < 0 || n < least {
			best, bestText, least = in, text, n
		}
		return n < crowded
	}
	prefix, runs := glob.LiteralPrefix(pattern), glob.Literals(pattern)
	if len(prefix) > 0 && offer(&x.prefixes, prefix[:min(len(prefix), maxAnchorBytes)]) {
		return best, bestText
	}
	if suffix := runs[len(runs)-1]; len(suffix) > 0 && offer(&x.suffixes, suffix[max(len(suffix)-maxAnchorBytes, 0):]) {
		return best, bestText
	}
	for _, run := range runs[1:] {
		for ; len(run) >= innerBytes; run = run[1:] {
			if offer(&x.inner, run[:innerBytes]) {
				return best, bestText
			}
		}
	}
	if best == nil {
		return &x.prefixes, nil
	}
	return best, bestText
}

func (t *topic) unfile() {
	a, next := t.anchor, t.next.Load()
	if next != nil {
		next.previous = t.previous
	}
	if t.previous != nil {
		t.previous.next.Store(next)
	} else {
		a.first.Store(next)
	}
	if a.count--; a.count == 0 {
		a.in.remove(a.text)
		a.in.countLength(len(a.text), -1)
	}
}

func (in *anchors) countLength(length, change int) {
	before := in.byLength[length]
	if in.byLength[length] += change; before > 0 && in.byLength[length] > 0 {
		return
	}
	var lengths []uint8
	for length, n := range in.byLength {
		if n > 0 {
			lengths = append(lengths, uint8(length))
		}
	}
	in.lengths.Store(&lengths)
}

// upTo returns the lengths in use that do not exceed n.
func (in *anchors) upTo(n int) []uint8 {
	all := in.lengths.Load()
	if all == nil {
		return nil
	}
	lengths := *all
	for len(lengths) > 0 && int(lengths[len(lengths)-1]) > n {
		lengths = lengths[:len(lengths)-1]
	}
	return lengths
}

// candidates appends, once each, the anchors that a channel has.
func (x *patternIndex) candidates(channel []byte, found []*anchor) []*anchor {
	for _, n := range x.prefixes.upTo(len(channel)) {
		if a := x.prefixes.get(channel[:n]); a != nil {
			found = append(found, a)
		}
	}
	for _, n := range x.suffixes.upTo(len(channel)) {
		if a := x.suffixes.get(channel[len(channel)-int(n):]); a != nil {
			found = append(found, a)
		}
	}
	if x.inner.size.Load() > 0 {
		found = x.innerCandidates(channel, found)
	}
	return found
}

func (x *patternIndex) innerCandidates(channel []byte, found []*anchor) []*anchor {
	const searchable = 32
	var many map[*anchor]bool // those past the searchable ones
	for ; len(channel) >= innerBytes; channel = channel[1:] {
		a := x.inner.get(channel[:innerBytes])
		if a == nil || many[a] || slices.Contains(found[:min(len(found), searchable)], a) {
			continue
		}
		if found = append(found, a); len(found) > searchable {
			if many == nil {
				many = map[*anchor]bool{}
			}
			many[a] = true
		}
	}
	return found
}
