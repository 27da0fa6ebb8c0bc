// Package jsons holds the commands on JSON documents. The server registers its Family.
//
// A command that writes first plans its edits against the document as it is, and makes them
// only when none can fail. What it does depends on nothing but its arguments and the
// document, so it is journaled as it was sent.
package jsons

import (
	"sync"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/json"
)

const (
	reads   = engine.ReadOnly
	changes = engine.Write
	grows   = engine.Write | engine.DenyOOM

	readAccess  = engine.RO | engine.Access
	writeAccess = engine.RW | engine.Access | engine.Update
)

type handler func(*workspace, *engine.Call) error

// A bench lends each running command a workspace.
type bench struct{ pool sync.Pool }

func (b *bench) run(h handler) func(*engine.Call) error {
	return func(c *engine.Call) error {
		w, _ := b.pool.Get().(*workspace)
		if w == nil {
			w = new(workspace)
		}
		err := h(w, c)
		if w.reset() {
			b.pool.Put(w)
		}
		return err
	}
}

// row declares a command whose first argument is its key.
func (b *bench) row(name string, arity int, flags engine.Flags, h handler, since, syntax, summary string) engine.Command {
	keys := engine.OneKey(1, writeAccess)
	if flags == reads {
		keys = engine.OneKey(1, readAccess)
	}
	return engine.Command{Name: "json." + name, Arity: arity, Flags: flags, Keys: keys, Element: 2, Run: b.run(h), Since: since, Syntax: syntax, Summary: summary}
}

// Family returns the JSON commands.
func Family() engine.Family {
	b := new(bench)
	return engine.Family{
		Group: "json", Module: engine.BuiltIn{Name: "ReJSON", Version: 80800}, ACL: engine.CatJSON, Type: json.Type,
		Commands: append(b.oneKeyCommands(), b.otherCommands()...),
	}
}

func (b *bench) oneKeyCommands() []engine.Command {
	const v1, optionalPath, pathValue = "1.0.0", "key [path]", "key path value"
	return []engine.Command{
		b.row("set", -4, grows, set, v1, pathValue+" [NX | XX] [FPHA <FP16 | BF16 | FP32 | FP64>]", "Stores a document, replaces the values at a path or adds a member."),
		b.row("merge", -4, grows, merge, "2.6.0", pathValue, "Applies a merge patch to the values at a path."),
		b.row("get", -2, reads, get, v1, "key [INDENT indent] [NEWLINE newline] [SPACE space] [path [path ...]]", "Gives the values at some paths as JSON text."),
		b.row("del", -2, changes, del, v1, optionalPath, "Removes the values at a path, and counts them."),
		b.row("forget", -2, changes, del, v1, optionalPath, "Is another name for JSON.DEL."),
		b.row("clear", -2, changes, clearValues, "2.0.0", optionalPath, "Empties containers and zeroes numbers, and counts those that changed."),
		b.row("type", -2, reads, typeOf, v1, optionalPath, "Names the types of values."),
		b.row("resp", -2, reads, asReplies, v1, optionalPath, "Gives values as nested replies."),
		b.row("toggle", 3, changes, toggle, "2.0.0", "key path", "Flips booleans."),
		b.row("numincrby", 4, changes, calculate(sum()), v1, pathValue, "Adds to numbers, and gives the results."),
		b.row("nummultby", 4, changes, calculate(product()), v1, pathValue, "Multiplies numbers, and gives the results."),
		b.row("numpowby", 4, changes, calculate(power()), v1, pathValue, "Raises numbers to a power, and gives the results."),
		b.row("strappend", -3, grows, strAppend, v1, "key [path] value", "Extends strings, and gives their lengths."),
		b.row("strlen", -2, reads, strLen, v1, optionalPath, "Gives the lengths of strings in bytes."),
		b.row("arrappend", -3, grows, arrAppend, v1, pathValue+" [value ...]", "Adds elements at the end of arrays, and gives their lengths."),
		b.row("arrinsert", -5, grows, arrInsert, v1, "key path index value [value ...]", "Adds elements before an index of arrays, and gives their lengths."),
		b.row("arrindex", -4, reads, arrIndex, v1, pathValue+" [start [stop]]", "Finds where a value first occurs in arrays."),
		b.row("arrlen", -2, reads, arrLen, v1, optionalPath, "Gives the lengths of arrays."),
		b.row("arrpop", -2, changes, arrPop, v1, "key [path [index]]", "Takes an element out of arrays, by default the last."),
		b.row("arrtrim", 5, changes, arrTrim, v1, "key path start stop", "Cuts arrays down to a range, and gives their lengths."),
		b.row("objkeys", -2, reads, objKeys, v1, optionalPath, "Lists the keys of objects."),
		b.row("objlen", -2, reads, objLen, v1, optionalPath, "Counts the members of objects."),
	}
}

func (b *bench) otherCommands() []engine.Command {
	return []engine.Command{
		{
			Name: "json.mget", Arity: -3, Flags: reads, Keys: engine.KeyRange(1, -2, 1, readAccess), Run: b.run(mget),
			Since: "1.0.0", Syntax: "key [key ...] path", Summary: "Gives the values at one path of several documents.",
		},
		{
			Name: "json.mset", Arity: -4, Flags: grows, Keys: engine.KeyRange(1, -1, 3, writeAccess), Run: b.run(mset),
			Since: "2.6.0", Syntax: "key path value [key path value ...]", Summary: "Sets values in several documents at once.",
		},
		{Name: "json.debug", Arity: -2, Since: "1.0.0", Summary: "Inspects documents.", Subcommands: []engine.Command{
			{
				Name: "memory", Arity: -3, Flags: reads, Keys: engine.OneKey(2, readAccess), Run: b.run(memory),
				Since: "1.0.0", Syntax: "key [path]", Summary: "Gives the bytes that values occupy.",
			},
			engine.HelpRow("1.0.0"),
		}},
	}
}
