package jsons

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/json"
	"github.com/sorrel-db/sorrel/internal/types/json/jsonpath"
)

const (
	errWrongType = resp.Error("Existing key has wrong Redis type")
	errNoKey     = resp.Error("ERR could not perform this operation on a key that doesn't exist")
	errTooDeep   = resp.Error("ERR recursion limit exceeded")
	errTooLarge  = resp.Error("ERR the update exceeds maximum allowed size (proto-max-bulk-len)")
	errIndex     = resp.Error("ERR index out of bounds")
	errInteger   = resp.Error("Couldn't parse as integer")
)

// maxIdleBytes bounds what a workspace keeps between commands.
const maxIdleBytes = 1 << 20

// A workspace is the memory in which one command reads its arguments and plans its edits.
type workspace struct {
	parser   json.Parser
	editor   json.Editor
	finder   jsonpath.Finder
	path     jsonpath.Path
	pathText []byte
	values   []byte // only grows during a command, so slices of it stay good
	depth    int    // the greatest of the values that were parsed
	edits    []json.Edit
	planned  int // bytes that the edits add
}

// reset readies the workspace for another command, and reports whether it is worth keeping.
func (w *workspace) reset() bool {
	w.finder.Reset()
	w.values, w.edits, w.depth, w.planned, w.pathText = w.values[:0], w.edits[:0], 0, 0, nil
	return cap(w.values)+w.editor.Held()+w.finder.Held() < maxIdleBytes
}

// open opens the key at an index in the mode that the command's flags imply.
func open(c *engine.Call, index int) (*engine.Key, error) {
	mode := engine.ForReading
	if c.Command().Flags&engine.Write != 0 {
		mode = engine.ForWriting
	}
	k := c.Open(index, mode)
	if k.Exists() && k.Kind() != json.Type.Kind {
		return k, errWrongType
	}
	if k.Exists() {
		cpu.PrefetchBytes(k.Value()) // a packed document arrives while the arguments are parsed
	}
	return k, nil
}

// usePath parses the path at an index of the arguments, or the legacy root if there is none.
func (w *workspace) usePath(c *engine.Call, index int) error {
	if index < len(c.Args) {
		w.pathText = c.Args[index]
	} else {
		w.pathText = []byte(".")
	}
	return asIs(w.path.Parse(w.pathText))
}

// locate opens the first key and parses the path at an index.
func (w *workspace) locate(c *engine.Call, pathIndex int) (*engine.Key, error) {
	k, err := open(c, 1)
	if err != nil {
		return k, err
	}
	return k, w.usePath(c, pathIndex)
}

// asIs makes an error a reply with no code before it, as clients expect of syntax errors.
func asIs(err error) error {
	if err == nil {
		return nil
	}
	return resp.Error(err.Error())
}

// parse returns the values of some texts, one after the other.
func (w *workspace) parse(texts ...[]byte) (_ json.Value, err error) {
	start := len(w.values)
	for _, text := range texts {
		if w.values, err = w.parser.Append(w.values, text); err != nil {
			return nil, asIs(err)
		}
		w.depth = max(w.depth, w.parser.Depth)
	}
	return w.values[start:], nil
}

// made takes over values that has had a value appended, and returns that value.
func (w *workspace) made(values []byte) json.Value {
	v := values[len(w.values):]
	w.values = values
	return v
}

func (w *workspace) find(k *engine.Key) ([]jsonpath.Match, error) {
	if !k.Exists() {
		return nil, errNoKey
	}
	return w.finder.Find(k.Mem, json.Root(&k.Record), &w.path)
}

// noPath returns the error for a legacy path that matches nothing of use.
func (w *workspace) noPath(orElse string) error {
	return resp.Errorf("Path '%s' does not exist%s", engine.Excerpt(w.pathText), orElse)
}

// plan notes an edit whose values are those that were parsed, or scalars.
func (w *workspace) plan(c *engine.Call, edit json.Edit) error {
	depth := len(edit.Route) + w.depth
	if edit.Op == json.Add || edit.Op == json.Splice {
		depth++
	}
	if depth > json.MaxDepth {
		return errTooDeep
	}
	// One edit adds about what the client has sent; many can multiply it.
	if w.planned += len(edit.Values); len(w.edits) > 0 && int64(w.planned) > c.Config().ProtoMaxBulkLen {
		return errTooLarge
	}
	w.edits = append(w.edits, edit)
	return nil
}

// apply makes the planned edits, the last and deepest places first so that all routes stay
// good. A value that the path matches twice changes once. It returns the number of edits.
func (w *workspace) apply(k *engine.Key) int {
	edits := w.edits
	if len(edits) > 1 {
		slices.SortFunc(edits, func(a, b json.Edit) int { return slices.Compare(b.Route, a.Route) })
		edits = slices.CompactFunc(edits, func(a, b json.Edit) bool { return slices.Equal(a.Route, b.Route) })
	}
	for i := range edits {
		k.Ensure(json.Type)
		w.editor.Apply(&k.Record, edits[i])
	}
	w.edits = w.edits[:0]
	return len(edits)
}

// commit is apply, and says what changed with the command's name as the event.
func (w *workspace) commit(c *engine.Call, k *engine.Key) int {
	n := w.apply(k)
	if n > 0 {
		k.Changed(config.EventModule, c.Command().Name)
	}
	return n
}

// update has change plan an edit of each match of a kind and reply for it, and commits. For
// JSONPath the replies form an array, with nulls for other kinds; for a legacy path only the
// last remains.
func (w *workspace) update(c *engine.Call, k *engine.Key, kind json.Kind, change func(jsonpath.Match) error) error {
	matches, err := w.find(k)
	if err != nil {
		return err
	}
	if !w.path.Legacy {
		c.Reply.Array(len(matches))
	}
	start := c.Reply.Len()
	for _, m := range matches {
		switch {
		case m.Value.Kind() == kind:
			if w.path.Legacy {
				c.Reply.Truncate(start)
			}
			if err := change(m); err != nil {
				return err
			}
		case !w.path.Legacy:
			c.Reply.Null()
		}
		if err := c.CheckReply(start); err != nil {
			return err
		}
	}
	if w.path.Legacy && c.Reply.Len() == start {
		return w.noPath(notA(kind))
	}
	w.commit(c, k)
	return nil
}

func notA(kind json.Kind) string {
	return " or not " + [...]string{json.Boolean: "a bool", json.String: "a string", json.Array: "an array", json.Object: "an object"}[kind]
}
