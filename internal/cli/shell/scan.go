package shell

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/cli/display"
)

// Selection is the keys that a scan visits.
type Selection struct {
	Pattern string
	// Count is how many each SCAN is to look at.
	Count int
}

// scan shows visit the keys in batches, and rests after every so many of those.
func (s *Session) scan(ctx context.Context, which Selection, restEvery int, visit func(keys []string) error) error {
	for cursor, batches := "0", 1; ; batches++ {
		reply, err := s.call(ctx, "SCAN", cursor, "MATCH", which.Pattern, "COUNT", strconv.Itoa(which.Count))
		if err != nil {
			return err
		} else if len(reply.Elems) != 2 {
			return errors.New("the reply to SCAN is not a cursor and keys")
		}
		if err, cursor = visit(reply.Elems[1].Strings()), reply.Elems[0].Text; err != nil || cursor == "0" {
			return err
		} else if batches%restEvery == 0 {
			rest(ctx, s.Interval)
		}
	}
}

// ListKeys writes the name of each key on a line.
func (s *Session) ListKeys(ctx context.Context, which Selection) error {
	return s.scan(ctx, which, 1, func(keys []string) error {
		var text strings.Builder
		for _, key := range keys {
			if s.Style.Format == display.Formatted {
				key = s.quote(key)
			}
			text.WriteString(key + "\n")
		}
		return s.print(text.String())
	})
}

func (s *Session) quote(key string) string { return display.Quote(key, s.Style.Readable) }

// sample scans with a measure of its progress, and then begins a summary. If the context ends, that is
// of the keys so far.
func (s *Session) sample(ctx context.Context, which Selection, goal string, visit func(keys []string, percent float64) error) (sampled int64, _ error) {
	size, err := s.call(ctx, "DBSIZE")
	if err != nil {
		return 0, err
	}
	total, _ := size.Int()
	s.Out.Printf("\n# Scanning every key to find %s. With -i 0.1 the scan\n# rests for 0.1 s after each 100 steps.\n\n", goal)
	err = s.scan(ctx, which, 100, func(keys []string) error {
		err := visit(keys, min(ratio(100*sampled, total), 100))
		if err == nil {
			sampled += int64(len(keys))
		}
		return err
	})
	if err != nil && ctx.Err() == nil {
		return 0, err
	}
	s.Out.Printf("\n-------- summary -------\n\nSampled %d keys in the keyspace!\n", sampled)
	return sampled, nil
}

func ratio(a, b int64) float64 { return float64(a) / float64(max(b, 1)) }

// tally sums up the keys of one type.
type tally struct {
	command            []string // measures a key
	unit               string
	keys, sum, largest int64
	largestKey         string
}

func newTallies() map[string]*tally {
	tallies := map[string]*tally{}
	for name, how := range map[string][2]string{"string": {"STRLEN", "bytes"}, "list": {"LLEN", "items"}, "set": {"SCARD", "members"},
		"hash": {"HLEN", "fields"}, "zset": {"ZCARD", "members"}, "stream": {"XLEN", "entries"}} {
		tallies[name] = &tally{command: []string{how[0]}, unit: how[1]}
	}
	return tallies
}

// census finds the largest key of each type.
type census struct {
	*Session
	tallies   map[string]*tally
	nameBytes int64
}

// FindLargest reports the largest key of each type, by its elements or by its memory. Other types
// than the classic six are always measured by memory.
func (s *Session) FindLargest(ctx context.Context, which Selection, byMemory bool) error {
	c := &census{Session: s, tallies: newTallies()}
	for _, t := range c.tallies {
		if byMemory {
			*t = inMemory()
		}
	}
	sampled, err := s.sample(ctx, which, "the biggest of each type", func(keys []string, percent float64) error { return c.measure(ctx, keys, percent) })
	if err != nil {
		return err
	}
	s.Out.Printf("Total key length in bytes is %d (avg len %.2f)\n\n", c.nameBytes, ratio(c.nameBytes, sampled))
	names := slices.Sorted(maps.Keys(c.tallies))
	for _, name := range names {
		if t := c.tallies[name]; t.largest > 0 {
			s.Out.Printf("Biggest %6s found %s has %d %s\n", name, s.quote(t.largestKey), t.largest, t.unit)
		}
	}
	s.Out.Printf("\n")
	for _, name := range names {
		t := c.tallies[name]
		s.Out.Printf("%d %ss with %d %s (%05.2f%% of keys, avg size %.2f)\n", t.keys, name, t.sum, t.unit, ratio(100*t.keys, sampled), ratio(t.sum, t.keys))
	}
	return nil
}

func inMemory() tally { return tally{command: []string{"MEMORY", "USAGE"}, unit: "bytes"} }

func (c *census) measure(ctx context.Context, keys []string, percent float64) error {
	commands := make([][]string, len(keys))
	for i, key := range keys {
		commands[i] = []string{"TYPE", key}
	}
	types, err := c.pipeline(ctx, commands...)
	if err != nil {
		return err
	}
	for i, typ := range types {
		if typ.IsError() {
			return typ.Err()
		} else if typ.Text == "none" {
			continue
		} else if c.tallies[typ.Text] == nil {
			c.tallies[typ.Text] = new(inMemory())
		}
		commands[i] = append(slices.Clone(c.tallies[typ.Text].command), keys[i])
	}
	sizes, err := c.pipeline(ctx, commands...)
	if err != nil {
		return err
	}
	for i, reply := range sizes {
		if reply.IsError() && !strings.HasPrefix(reply.Text, "WRONGTYPE") {
			return reply.Err()
		}
		size, err := reply.Int()
		if err != nil { // the key has gone or changed meanwhile
			continue
		}
		t := c.tallies[types[i].Text]
		if t.keys, t.sum, c.nameBytes = t.keys+1, t.sum+size, c.nameBytes+int64(len(keys[i])); size > t.largest {
			t.largest, t.largestKey = size, keys[i]
			c.Out.Printf("[%05.2f%%] Biggest %-6s found so far %s with %d %s\n", percent, types[i].Text, c.quote(keys[i]), size, t.unit)
		}
	}
	return nil
}

// FindHottest reports the keys that an LFU eviction policy has counted most uses of.
func (s *Session) FindHottest(ctx context.Context, which Selection) error {
	const shown = 16
	type hot struct {
		key     string
		counter int64
	}
	var top []hot
	_, err := s.sample(ctx, which, "those that are used most", func(keys []string, percent float64) error {
		commands := make([][]string, len(keys))
		for i, key := range keys {
			commands[i] = []string{"OBJECT", "FREQ", key}
		}
		replies, err := s.pipeline(ctx, commands...)
		for i, reply := range replies {
			if reply.IsError() {
				return reply.Err()
			} else if counter, _ := reply.Int(); counter > 0 && (len(top) < shown || counter > top[shown-1].counter) {
				s.Out.Printf("[%05.2f%%] Hot key %s found so far with counter %d\n", percent, s.quote(keys[i]), counter)
				top = append(top, hot{keys[i], counter})
				slices.SortStableFunc(top, func(a, b hot) int { return cmp.Compare(b.counter, a.counter) })
				top = top[:min(len(top), shown)]
			}
		}
		return err
	})
	for _, h := range top {
		s.Out.Printf("hot key found with counter: %d\tkeyname: %s\n", h.counter, s.quote(h.key))
	}
	return err
}
