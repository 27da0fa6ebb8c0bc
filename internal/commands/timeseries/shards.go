package timeseries

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/series"
)

// An entry is what a shard of a cluster says of one series.
type entry struct {
	Name []byte
	// Reply is its piece of the reply. For GROUPBY there are instead the Label's value and the Rows,
	// as each time followed by the bits of its value.
	Reply, Label []byte
	Rows         []uint64
}

// gather returns the entries of all shards, by name.
func gather(c *engine.Call) ([]entry, error) {
	parts, err := engine.Gather[[]entry](c, true, time.Time{})
	all := slices.Concat(parts...)
	slices.SortFunc(all, func(a, b entry) int { return bytes.Compare(a.Name, b.Name) })
	return all, err
}

// answer gives gather the entries that find adds.
func answer(c *engine.Call, find func(add func(entry) error) error) error {
	return engine.Answer(c, func(bool) (all []entry, _ error) {
		size := 0
		err := find(func(e entry) error {
			if all, size = append(all, e), size+len(e.Name)+len(e.Reply)+8*len(e.Rows); size > engine.MaxPartBytes {
				return engine.ErrHugePart
			}
			return nil
		})
		return all, err
	})
}

// replyAll is each, on all shards, for a visit that writes a piece of the reply. It counts the series.
func (f *family) replyAll(c *engine.Call, filter []condition, lenient bool, visit func(k *engine.Key) error) (n int, err error) {
	switch w := &c.Reply; {
	case c.Gathers():
		all, err := gather(c)
		for i := range all {
			w.Buf = append(w.Buf, all[i].Reply...)
		}
		return len(all), err
	case c.Answers():
		return 0, answer(c, func(add func(entry) error) error {
			return f.each(c, filter, lenient, func(k *engine.Key) error {
				start := w.Len()
				defer w.Truncate(start)
				if err := visit(k); err != nil {
					return err
				}
				return add(entry{Name: k.Name, Reply: bytes.Clone(w.Buf[start:])})
			})
		})
	}
	err = f.each(c, filter, lenient, func(k *engine.Key) error {
		n++
		return visit(k)
	})
	return n, err
}

// eachMember visits, by name and on all shards, the series that have the label of a GROUPBY.
func (f *family) eachMember(c *engine.Call, m *multiRange, join func(value, name []byte, rows []series.Sample)) error {
	local := func(take func(value, name []byte, rows []series.Sample) error) error {
		return f.each(c, m.filter, false, func(k *engine.Key) error {
			value, ok := seriesOf(k).Label(m.groupBy)
			if !ok {
				return nil
			}
			rows, err := m.rowsOf(k)
			if err != nil {
				return err
			}
			return take(value, k.Name, rows)
		})
	}
	switch {
	case c.Gathers():
		all, err := gather(c)
		for _, e := range all {
			join(e.Label, e.Name, unpack(e.Rows))
		}
		return err
	case c.Answers():
		return answer(c, func(add func(entry) error) error {
			return local(func(value, name []byte, rows []series.Sample) error {
				return add(entry{Name: name, Label: bytes.Clone(value), Rows: pack(rows)})
			})
		})
	}
	return local(func(value, name []byte, rows []series.Sample) error {
		join(value, name, rows)
		return nil
	})
}

func pack(rows []series.Sample) []uint64 {
	packed := make([]uint64, 0, 2*len(rows))
	for _, s := range rows {
		packed = append(packed, uint64(s.Time), math.Float64bits(s.Value))
	}
	return packed
}

func unpack(packed []uint64) []series.Sample {
	rows := make([]series.Sample, len(packed)/2)
	for i := range rows {
		rows[i] = series.Sample{Time: int64(packed[2*i]), Value: math.Float64frombits(packed[2*i+1])}
	}
	return rows
}
