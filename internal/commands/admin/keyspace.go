package admin

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/record"
)

// databases returns those that have keys, or none for a report that lacks the turn.
func (r *report) databases() []engine.DBSize {
	if !r.c.HasTurn() {
		return nil
	}
	return r.c.Sizes()
}

func (r *report) keyspace() {
	for _, size := range r.databases() {
		r.field("db"+strconv.Itoa(size.DB), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=%d,subexpiry=%d",
			size.Keys, size.Volatile, size.AverageTTLMs, r.c.ValueSizes(size.DB).TimedHashes))
	}
}

func (r *report) keySizes() {
	names := [keyspace.SizedKinds]string{
		record.String: "strings_sizes", record.List: "lists_items", record.Set: "sets_items",
		record.SortedSet: "zsets_items", record.Hash: "hashes_items",
	}
	for _, size := range r.databases() {
		for kind, counts := range &r.c.ValueSizes(size.DB).ByKind {
			var bins []string
			for bin, n := range counts {
				if n != 0 {
					bins = append(bins, fmt.Sprintf("%s=%d", binName(bin), n))
				}
			}
			if len(bins) > 0 {
				r.field(fmt.Sprintf("db%d_distrib_%s", size.DB, names[kind]), strings.Join(bins, ","))
			}
		}
	}
}

// binName spells the least length of a bin: 0, 1, 2, 4 and so on to 512, 1K, 2K.
func binName(bin int) string {
	if bin == 0 {
		return "0"
	}
	return strconv.Itoa(1<<((bin-1)%10)) + [...]string{"", "K", "M", "G", "T"}[(bin-1)/10]
}
