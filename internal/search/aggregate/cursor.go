package aggregate

import (
	"math"
	"sync"

	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/expr"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
)

const (
	defaultPageRows = 1000
	// MaxCursorBytes bounds what all cursors hold together.
	MaxCursorBytes = 2 * MaxBytes
)

// CursorOptions are those of WITHCURSOR.
type CursorOptions struct {
	pageRows int
	idleMs   int64
}

func parseCursorOptions(p *engine.Parser) *CursorOptions {
	o := &CursorOptions{pageRows: defaultPageRows, idleMs: math.MaxInt64}
	for {
		switch {
		case p.Word("COUNT"):
			o.pageRows = int(p.IntOr(1, math.MaxInt32, protocol.BadArguments("COUNT", protocol.WrongType)))
		case p.Word("MAXIDLE"):
			if ms := p.IntOr(0, math.MaxInt64, protocol.BadArguments("MAXIDLE", protocol.WrongType)); ms > 0 {
				o.idleMs = ms
			}
		default:
			return o
		}
	}
}

// CursorLimits are the settings that bound cursors.
type CursorLimits struct {
	PerIndex int
	IdleMs   int64
}

// Cursors holds the results that clients are paging through. Each is complete from the start, so
// its pages agree with each other whatever is written meanwhile. The zero value is ready, and any
// goroutine may call it.
type Cursors[Index comparable] struct {
	mu      sync.Mutex
	open    map[int64]*cursor[Index]
	byIndex map[Index]int
	bytes   int64
}

type cursor[Index comparable] struct {
	CursorOptions
	result *Result
	index  Index
	// rules are those under which the rows were read. Other rules may not allow them.
	rules    *acl.User
	deadline int64
	bytes    int64
	position int64 // in the journal, on which the rows depend
}

// Reply writes the first page of a result, and keeps any others for [Cursors.Read].
func (cs *Cursors[Index]) Reply(c *engine.Call, index Index, result *Result, o CursorOptions, limits CursorLimits) (err error) {
	c.Reply.Array(2)
	var id int64
	if result.Write(&c.Reply, o.pageRows); result.Len() > 0 {
		id, err = cs.Open(c, index, result, o, limits)
	}
	c.Reply.Int(id)
	return err
}

// Open keeps a result, and returns the number of its cursor.
func (cs *Cursors[Index]) Open(c *engine.Call, index Index, result *Result, o CursorOptions, limits CursorLimits) (int64, error) {
	o.idleMs = min(o.idleMs, limits.IdleMs, math.MaxInt64/2)
	cur := &cursor[Index]{
		CursorOptions: o, result: result, index: index, rules: c.Session().User().Rules(),
		deadline: c.Now() + o.idleMs, bytes: int64(expr.Bytes(result.values)), position: c.Position(),
	}
	cs.Expire(c.Engine(), func(Index) bool { return false })
	cs.mu.Lock()
	defer cs.mu.Unlock()
	switch {
	case cs.byIndex[index] >= limits.PerIndex:
		return 0, protocol.Errorf("INDEX_CURSOR_LIMIT of %d has been reached for an index", limits.PerIndex)
	case cs.bytes+cur.bytes > MaxCursorBytes || !c.Affords(cur.bytes):
		return 0, protocol.Errorf("Not enough memory for a cursor; together they are limited to %d bytes and by maxmemory", MaxCursorBytes)
	case cs.open == nil:
		cs.open, cs.byIndex = map[int64]*cursor[Index]{}, map[Index]int{}
	}
	var id int64
	for id == 0 || cs.open[id] != nil {
		id = c.Rand().Int64N(math.MaxInt32)
	}
	cs.open[id], cs.bytes = cur, cs.bytes+cur.bytes
	cs.byIndex[index]++
	c.Engine().ChargeIndex(cur.bytes)
	return id, nil
}

func (cs *Cursors[Index]) find(c *engine.Call, index Index, id int64) *cursor[Index] {
	cur := cs.open[id]
	if cur == nil || cur.index != index || cur.deadline < c.Now() || c.Restricted() && cur.rules != c.Session().User().Rules() {
		return nil
	}
	return cur
}

// Read writes a cursor's next page. A count of 0 keeps the size of the last.
func (cs *Cursors[Index]) Read(c *engine.Call, index Index, id int64, count int) error {
	cs.mu.Lock()
	cur := cs.find(c, index, id)
	if cur == nil {
		cs.mu.Unlock()
		return protocol.Errorf("Cursor not found, id: %d", id)
	}
	if count > 0 {
		cur.pageRows = count
	}
	page := cur.result.cut(cur.pageRows)
	if cur.deadline = c.Now() + cur.idleMs; cur.result.Len() == 0 {
		cs.close(c.Engine(), id)
		id = 0
	}
	cs.mu.Unlock()
	c.DependOn(cur.position)
	c.Reply.Array(2)
	page.Write(&c.Reply, page.Len())
	c.Reply.Int(id)
	return nil
}

// Delete closes a cursor.
func (cs *Cursors[Index]) Delete(c *engine.Call, index Index, id int64) error {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.find(c, index, id) == nil {
		return resp.Error("Cursor does not exist")
	}
	cs.close(c.Engine(), id)
	return nil
}

// Expire closes the cursors that have been idle for too long or whose index is dropped, and returns their number.
func (cs *Cursors[Index]) Expire(e *engine.Engine, dropped func(Index) bool) (closed int) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	now := e.Clock().UnixMilli()
	for id, cur := range cs.open {
		if cur.deadline < now || dropped(cur.index) {
			cs.close(e, id)
			closed++
		}
	}
	return closed
}

// Count returns the number of cursors of an index, and of all.
func (cs *Cursors[Index]) Count(index Index) (own, all int) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.byIndex[index], len(cs.open)
}

func (cs *Cursors[Index]) close(e *engine.Engine, id int64) {
	cur := cs.open[id]
	delete(cs.open, id)
	if cs.byIndex[cur.index]--; cs.byIndex[cur.index] == 0 {
		delete(cs.byIndex, cur.index)
	}
	cs.bytes -= cur.bytes
	e.ChargeIndex(-cur.bytes)
}
