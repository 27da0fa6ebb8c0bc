package sorting

import (
	"bytes"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/radix"
)

// An ordering is total, so that a result never depends on the algorithm. Equal scores are
// ordered by element; equal texts keep their order if the collection has one.
type ordering struct {
	elements [][]byte
	// texts are what ALPHA sorts by. A missing one is nil, and comes first.
	texts     [][]byte
	byElement bool
	desc      bool
}

// weigh appends an item for each element, with a key that orders all but the ties.
func (o *options) weigh(c *engine.Call, by *ordering, items []radix.Item) ([]radix.Item, error) {
	if o.alpha {
		by.texts = o.by.texts(c, by.elements)
	}
	shared := sharedBytes(by.texts)
	for i, element := range by.elements {
		key := radix.OfFloat(0)
		if o.alpha {
			key = radix.OfText(by.texts[i][shared:])
		} else if value, found := o.by.follow(c, element); found {
			score, ok := number.ParseFloat(value)
			if !ok {
				return nil, errScores
			}
			key = radix.OfFloat(score)
		}
		if o.desc {
			key = ^key
		}
		items = append(items, radix.Item{Key: key, Index: i})
	}
	return items, nil
}

func (p *pattern) texts(c *engine.Call, elements [][]byte) [][]byte {
	if p.itself {
		return elements
	}
	texts := make([][]byte, len(elements))
	for i, element := range elements {
		if value, found := p.follow(c, element); found && value == nil {
			texts[i] = []byte{}
		} else if found {
			texts[i] = value
		}
	}
	return texts
}

// sharedBytes returns the length of the start that all texts have in common.
func sharedBytes(texts [][]byte) int {
	if len(texts) == 0 {
		return 0
	}
	start := texts[0]
	for _, text := range texts {
		if !bytes.HasPrefix(text, start) {
			n := 0
			for n < len(text) && text[n] == start[n] {
				n++
			}
			start = start[:n]
		}
	}
	return len(start)
}

func (by *ordering) tie(i, j int) (order int) {
	if by.texts != nil {
		switch a, b := by.texts[i], by.texts[j]; {
		case a == nil && b != nil:
			order = -1
		case a != nil && b == nil:
			order = 1
		default:
			order = bytes.Compare(a, b)
		}
	}
	if order == 0 && by.byElement {
		order = bytes.Compare(by.elements[i], by.elements[j])
	}
	if order == 0 {
		return i - j
	}
	if by.desc {
		return -order
	}
	return order
}

// firstOf returns the n least items in order. For a small n it sorts only a window of
// candidates, into which an item gets by beating the nth best so far.
func (by *ordering) firstOf(items []radix.Item, n int) []radix.Item {
	if n == 0 {
		return nil
	}
	window := items[:min(len(items), 2*n)]
	radix.SortItems(window, by.tie)
	kept := n
	for _, it := range items[len(window):] {
		if last := window[n-1]; it.Key > last.Key || it.Key == last.Key && by.tie(it.Index, last.Index) > 0 {
			continue
		}
		window[kept] = it
		if kept++; kept == len(window) {
			radix.SortItems(window, by.tie)
			kept = n
		}
	}
	if kept > n {
		radix.SortItems(window[:kept], by.tie)
	}
	return window[:n]
}
