package search

import (
	"strconv"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/aggregate"
	"github.com/sorrel-db/sorrel/internal/search/index"
)

// A profile says how a command has run.
type profile struct {
	plans  []index.Step // one for each find
	shards []index.Step // one for each answer of a cluster's shard
	stages []aggregate.StageProfile
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// A runner runs a query, which is the first of the arguments, and writes the reply. It gives its
// requests the profile.
type runner func(c *engine.Call, name []byte, args [][]byte, profile *profile) error

// runners returns what FT.PROFILE can run, by its word.
func (f *family) runners() map[string]runner {
	return map[string]runner{"SEARCH": f.runSearch, "AGGREGATE": f.runAggregate, "HYBRID": f.runHybrid}
}

func (f *family) profile(c *engine.Call) error {
	run, w, p := f.runners()[strings.ToUpper(string(c.Args[2]))], &c.Reply, c.Parse(3)
	if run == nil {
		return resp.Error("No `SEARCH`, `AGGREGATE`, or `HYBRID` provided")
	}
	limited := p.Word("LIMITED")
	if !p.Option("QUERY") {
		return resp.Error("The QUERY keyword is expected")
	}
	if w.RESP3 {
		w.Map(2)
		w.Status("Results")
	} else {
		w.Array(2)
	}
	var ran profile
	start := time.Now()
	if err := run(c, c.Args[1], c.Args[p.Index():], &ran); err != nil {
		return err
	}
	if w.RESP3 {
		w.Status("Profile")
	}
	w.Map(2)
	w.Status("Shards")
	w.Array(max(len(ran.shards), 1))
	for i := range ran.shards {
		shard := beginRecord(w)
		writeStep(shard.key("Iterators profile"), &ran.shards[i], limited)
		shard.end()
	}
	if len(ran.shards) > 0 {
		w.Status("Coordinator")
	}
	own := beginRecord(w)
	own.number("Total profile time", milliseconds(time.Since(start)))
	ran.write(own, limited)
	if own.end(); len(ran.shards) == 0 {
		w.Status("Coordinator")
		w.Map(0)
	}
	return nil
}

func (p *profile) write(shard *replyRecord, limited bool) {
	if len(p.plans) > 0 {
		writeStep(shard.key("Iterators profile"), &p.plans[len(p.plans)-1], limited)
	}
	if p.stages != nil {
		shard.key("Result processors profile").Array(len(p.stages))
	}
	for _, stage := range p.stages {
		r := beginRecord(shard.w)
		r.word("Type", stage.Kind)
		r.number("Time", milliseconds(stage.Time))
		r.count("Results processed", int64(stage.Rows))
		r.end()
	}
}

func writeStep(w *resp.Writer, step *index.Step, limited bool) {
	r := beginRecord(w)
	if r.word("Type", step.Type); step.Type == "TEXT" || step.Type == "TAG" {
		r.key("Term").BulkString(step.Term)
		r.count("Estimated number of matches", int64(step.Docs))
	}
	if limited && step.Type == "UNION" {
		r.word("Child iterators", "The number of iterators in the union is "+strconv.Itoa(len(step.Children)))
	} else if len(step.Children) > 0 {
		r.key("Child iterators").Array(len(step.Children))
		for i := range step.Children {
			writeStep(w, &step.Children[i], limited)
		}
	}
	r.end()
}
