package catalog

import (
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

func info(c *engine.Call) error {
	commands, start := named(c), c.Reply.Len()
	c.Reply.Array(len(commands))
	for _, cmd := range commands {
		if cmd == nil {
			c.Reply.Null()
		} else {
			replyInfo(&c.Reply, cmd)
		}
		if err := c.CheckReply(start); err != nil {
			return err
		}
	}
	return nil
}

func replyInfo(r *resp.Writer, cmd *engine.Command) {
	r.Array(10)
	r.BulkString(cmd.FullName())
	r.Count(cmd.Arity)
	replyStatuses(r, "", cmd.Flags.Names())
	first, last, step := plainRange(cmd.Keys)
	r.Count(first)
	r.Count(last)
	r.Count(step)
	replyStatuses(r, "@", cmd.ACL.Names())
	tips := strings.Fields(cmd.Tips)
	r.Set(len(tips))
	replyWords(r, tips...)
	r.Set(len(cmd.Keys))
	for _, spec := range cmd.Keys {
		r.Map(3)
		replyWords(r, "flags")
		replyStatuses(r, "", spec.Flags.Names())
		replyBeginSearch(r, spec)
		replyFindKeys(r, spec)
	}
	if len(cmd.Children()) == 0 {
		r.Set(0)
		return
	}
	r.Array(len(cmd.Children()))
	for _, child := range cmd.Children() {
		replyInfo(r, child)
	}
}

func replyStatuses(r *resp.Writer, prefix string, names []string) {
	r.Set(len(names))
	for _, name := range names {
		r.Status(prefix + name)
	}
}

func replyWords(r *resp.Writer, words ...string) {
	for _, word := range words {
		r.BulkString(word)
	}
}

func replyNumber(r *resp.Writer, name string, n int) {
	r.BulkString(name)
	r.Count(n)
}

// plainRange returns the one run of keys that clients from before key specs go by: the first
// that has a fixed place, with those that follow on directly.
func plainRange(specs []engine.KeySpec) (first, last, step int) {
	for _, spec := range specs {
		if spec.Index == 0 || spec.Keyword != "" || spec.Counted || first > 0 && (spec.Index != last+1 || spec.Step != step) {
			continue
		}
		if first == 0 {
			first, step = spec.Index, spec.Step
		}
		if last = spec.Last; last >= 0 {
			last += spec.Index
		}
	}
	return first, last, step
}

// beginMethod starts one half of a key spec, which has a number of parameters.
func beginMethod(r *resp.Writer, half, method string, parameters int) {
	replyWords(r, half)
	r.Map(2)
	replyWords(r, "type", method, "spec")
	r.Map(parameters)
}

func replyBeginSearch(r *resp.Writer, spec engine.KeySpec) {
	switch {
	case spec.Keyword != "":
		beginMethod(r, "begin_search", "keyword", 2)
		replyWords(r, "keyword", spec.Keyword)
		replyNumber(r, "startfrom", spec.Index)
	case spec.Index != 0:
		beginMethod(r, "begin_search", "index", 1)
		replyNumber(r, "index", spec.Index)
	default:
		beginMethod(r, "begin_search", "unknown", 0)
	}
}

func replyFindKeys(r *resp.Writer, spec engine.KeySpec) {
	switch {
	case spec.Counted:
		beginMethod(r, "find_keys", "keynum", 3)
		replyNumber(r, "keynumidx", 0)
		replyNumber(r, "firstkey", 1)
		replyNumber(r, "keystep", spec.Step)
	case spec.Index != 0 || spec.Keyword != "":
		beginMethod(r, "find_keys", "range", 3)
		replyNumber(r, "lastkey", spec.Last)
		replyNumber(r, "keystep", spec.Step)
		replyNumber(r, "limit", spec.Limit)
	default:
		beginMethod(r, "find_keys", "unknown", 0)
	}
}
