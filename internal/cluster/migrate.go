package cluster

import (
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/migration"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errArgument = resp.Error("ERR unknown argument")
	errUnstable = resp.Error("ERR all slot states must be STABLE to start a slot migration task.")
)

func (n *Node) migration(c *engine.Call) error {
	p := c.Parse(2)
	if p.Word("IMPORT") {
		return n.importSlots(c)
	}
	cancels := p.Word("CANCEL")
	if !cancels && !p.Word("STATUS") {
		return errArgument
	}
	chosen := func(string) bool { return true }
	if p.Word("ID") {
		wanted := string(p.Bytes())
		chosen = func(id string) bool { return id == wanted }
	} else if !p.Word("ALL") {
		return errArgument
	}
	if p.End() != nil {
		return engine.WrongArity(c.Command())
	}
	if cancels {
		n.cancelTasks(c, chosen)
		return nil
	}
	tasks := slices.DeleteFunc(n.mover.Tasks(), func(t migration.Status) bool { return !chosen(t.ID) })
	c.Reply.Array(len(tasks))
	for i := range tasks {
		describeTask(&c.Reply, &tasks[i])
	}
	return nil
}

// cancelTasks waits for their end, unless the call holds locks that they need for it.
func (n *Node) cancelTasks(c *engine.Call, chosen func(id string) bool) {
	ends := n.mover.Cancel(chosen)
	ctx, done := n.patience(c)
	defer done()
	for i := 0; i < len(ends) && c.Unlocked(); i++ {
		select {
		case <-ends[i]:
		case <-ctx.Done():
		}
	}
	c.Reply.Count(len(ends))
}

func (n *Node) importSlots(c *engine.Call) error {
	set, err := parseRanges(c, 3)
	if err != nil {
		return err
	}
	v := n.fresh(c)
	if own := v.shard(); len(own.Migrating)+len(own.Importing) > 0 && v.leads() {
		return errUnstable
	}
	id, err := n.mover.Import(set)
	c.Reply.BulkString(id)
	return err
}

func describeTask(w *resp.Writer, t *migration.Status) {
	m := beginMap(w)
	operation := "migrate"
	if t.Imports {
		operation = "import"
	}
	moment := func(at time.Time) int64 {
		if at.IsZero() {
			return -1
		}
		return at.UnixMilli()
	}
	m.text("id", t.ID)
	m.text("slots", t.Slots.String())
	m.text("source", string(t.Source))
	m.text("dest", string(t.Target))
	m.text("operation", operation)
	m.text("state", t.State)
	m.text("last_error", t.LastError)
	m.number("retries", int64(t.Retries))
	m.number("create_time", moment(t.Created))
	m.number("start_time", moment(t.Started))
	m.number("end_time", moment(t.Ended))
	m.number("write_pause_ms", t.Pause.Milliseconds())
	m.end()
}
