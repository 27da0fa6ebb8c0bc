package lists

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/list"
)

const (
	errNumKeys = resp.Error("ERR numkeys should be greater than 0")
	errCount   = resp.Error("ERR count should be greater than 0")
)

func parseEnd(p *engine.Parser) list.End {
	if p.Word("LEFT") {
		return list.Front
	}
	p.Require(p.Word("RIGHT"), engine.ErrSyntax)
	return list.Back
}

// drop removes n elements at one end of a key's list and says so.
func drop(k *engine.Key, end list.End, n int) {
	list.Of(&k.Record).Drop(Limit(k.Call()), end, n)
	k.Shrank(config.EventList, byEnd(end, "lpop", "rpop"))
	k.Call().CountAs(n)
}

// popOne replies with the element at one end and removes it.
func popOne(c *engine.Call, k *engine.Key, end list.End) {
	c.Reply.Bulk(list.Of(&k.Record).Peek(end))
	drop(k, end, 1)
}

// popMany replies with up to count elements at one end, removes them and returns their number.
func popMany(c *engine.Call, k *engine.Key, end list.End, count int64) int {
	l := list.Of(&k.Record)
	n := min(int(count), l.Len())
	if replyElements(c, l.CursorAt(end), n); n > 0 {
		drop(k, end, n)
	}
	return n
}

func pop(end list.End) func(*engine.Call) error {
	return func(c *engine.Call) error {
		count, counted := int64(0), len(c.Args) > 2
		if counted {
			p := c.Parse(2)
			if len(c.Args) > 3 {
				return engine.WrongArity(c.Command())
			} else if count = p.Count(); p.Err() != nil {
				return p.Err()
			}
		}
		switch k, err := c.Write(1, list.Type); {
		case err != nil:
			return err
		case k.Exists() && counted:
			popMany(c, k, end, count)
		case k.Exists():
			popOne(c, k, end)
		case counted:
			c.Reply.NullArray()
		default:
			c.Reply.Null()
		}
		return nil
	}
}

// popFirst replies with the name of the first list among the keys of a wait, and lets take
// add what it pops. If there is none, it blocks or replies with a null.
func popFirst(c *engine.Call, wait engine.Wait, take func(*engine.Key)) error {
	for i := range wait.Count {
		k, err := c.Write(wait.From+i, list.Type)
		if err != nil {
			return err
		}
		if k.Exists() {
			c.Reply.Array(2)
			c.Reply.Bulk(k.Name)
			take(k)
			return nil
		}
		k.Close()
	}
	if c.Command().Flags&engine.Blocking != 0 && c.CanBlock() {
		wait.Type = list.Type
		return c.Block(wait)
	}
	c.Reply.NullArray()
	return nil
}

func blockingPop(end list.End) func(*engine.Call) error {
	return func(c *engine.Call) error {
		p := c.Parse(len(c.Args) - 1)
		wait := engine.Wait{From: 1, Count: len(c.Args) - 2, TimeoutMs: p.TimeoutSeconds(c.Now())}
		if err := p.Err(); err != nil {
			return err
		}
		return popFirst(c, wait, func(k *engine.Key) {
			popOne(c, k, end)
			c.Journal(byEnd(end, "LPOP", "RPOP")).Bytes(k.Name)
		})
	}
}

// multiPop is the arguments of LMPOP.
type multiPop struct {
	wait  engine.Wait
	end   list.End
	count int64
}

func parseMultiPop(c *engine.Call, from int) (multiPop, error) {
	m, p := multiPop{count: 1}, c.Parse(from)
	m.wait.From, m.wait.Count = from+1, len(p.Take(int(p.IntOr(1, math.MaxInt64, errNumKeys))))
	if m.end = parseEnd(&p); p.Option("COUNT") {
		m.count = p.IntOr(1, math.MaxInt64, errCount)
	}
	return m, p.End()
}

func (m multiPop) run(c *engine.Call) error {
	return popFirst(c, m.wait, func(k *engine.Key) {
		n := popMany(c, k, m.end, m.count)
		c.Journal(byEnd(m.end, "LPOP", "RPOP")).Bytes(k.Name).Int(int64(n))
	})
}

func lmpop(c *engine.Call) error {
	m, err := parseMultiPop(c, 1)
	if err != nil {
		return err
	}
	return m.run(c)
}

func blmpop(c *engine.Call) error {
	m, err := parseMultiPop(c, 2)
	if err != nil {
		return err
	}
	p := c.Parse(1)
	if m.wait.TimeoutMs = p.TimeoutSeconds(c.Now()); p.Err() != nil {
		return p.Err()
	}
	return m.run(c)
}
