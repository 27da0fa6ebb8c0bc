package series

import (
	"errors"
	"fmt"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

type checker struct {
	m     *arena.Mem
	buf   Buffer
	last  Sample
	count int
}

func check(r *record.Record) (err error) {
	s := Of(r)
	h, c := s.root(), &checker{m: r.Mem, last: Sample{Time: -1}}
	if h.height > 0 {
		err = c.span(h.top, h.height)
	}
	if err == nil && h.count > 0 {
		err = c.span(h.tail, 0)
	}
	switch l := s.Links(); {
	case err != nil:
		return err
	case c.count != h.count:
		return fmt.Errorf("a series counts %d samples and has %d", h.count, c.count)
	case h.count > 0 && h.coder.Time != c.last.Time:
		return errors.New("a series' encoder is not at its last sample")
	case len(l.Rules) != len(l.Destinations):
		return errors.New("a series' rules and destinations differ in number")
	}
	return nil
}

func (c *checker) span(at span, height int32) error {
	if at.bytes == 0 || at.first <= c.last.Time {
		return fmt.Errorf("the part of a series from %d is empty or out of order", at.first)
	}
	first := int64(0)
	if height > 0 {
		spans := childrenOf(c.m, at)
		for _, child := range spans {
			if err := c.span(child, height-1); err != nil {
				return err
			}
		}
		first = spans[0].first
	} else {
		samples := decode(c.m.Read(at.ref)[:at.bytes], 0, MaxTime, &c.buf)
		for _, s := range samples {
			if s.Time <= c.last.Time || len(samples) != int(at.count) {
				return fmt.Errorf("the chunk from %d is out of order or miscounted", at.first)
			}
			c.last = s
		}
		first, c.count = samples[0].Time, c.count+len(samples)
	}
	if first != at.first || c.last.Time != at.last {
		return fmt.Errorf("the part of a series from %d has other ends than it says", at.first)
	}
	return nil
}
