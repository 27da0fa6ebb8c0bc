package search

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/query"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

func (f *family) tagValues(c *engine.Call) error {
	var r request
	if f.begin(&r, c, c.Args[1]) != nil {
		return errUnknownIndex
	}
	field := r.Field(string(c.Args[2]))
	if field == nil {
		return resp.Error("No such field")
	} else if field.Kind != schema.Tag {
		return resp.Error("Not a tag field")
	}
	r.setDeadline()
	parts, err := fromEachShard(&r, func() (tags []string, _ error) {
		if err := r.catchUp(); err != nil {
			return nil, err
		}
		terms, err := f.searcher.Terms(r.store, &r.Query, field, query.New(query.Prefix))
		for _, term := range terms {
			tags = append(tags, term.Text)
		}
		return tags, err
	})
	tags := slices.Compact(slices.Sorted(slices.Values(slices.Concat(parts...))))
	c.Reply.Set(len(tags))
	for _, tag := range tags {
		c.Reply.BulkString(tag)
	}
	return err
}
