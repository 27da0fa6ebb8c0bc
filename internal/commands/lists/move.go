package lists

import (
	"bytes"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/list"
)

func lmove(c *engine.Call) error {
	p := c.Parse(3)
	from, to := parseEnd(&p), parseEnd(&p)
	if err := p.Err(); err != nil {
		return err
	}
	_, err := move(c, from, to)
	return err
}

func rpoplpush(c *engine.Call) error {
	_, err := move(c, list.Back, list.Front)
	return err
}

func blmove(c *engine.Call) error {
	p := c.Parse(3)
	from, to := parseEnd(&p), parseEnd(&p)
	return blockingMove(c, &p, from, to, "LMOVE")
}

func brpoplpush(c *engine.Call) error {
	p := c.Parse(3)
	return blockingMove(c, &p, list.Back, list.Front, "RPOPLPUSH")
}

// blockingMove reads the timeout, and journals a move under the name of its plain form.
func blockingMove(c *engine.Call, p *engine.Parser, from, to list.End, plain string) error {
	timeout := p.TimeoutSeconds(c.Now())
	if err := p.Err(); err != nil {
		return err
	}
	moved, err := move(c, from, to)
	if moved {
		c.Journal(plain).Bytes(c.Args[1 : len(c.Args)-1]...)
	} else if err == nil && c.CanBlock() {
		return c.Block(engine.Wait{From: 1, Count: 1, Type: list.Type, TimeoutMs: timeout})
	}
	return err
}

// move takes an element from the first key to the second and replies with it, or with a
// null if there is none.
func move(c *engine.Call, from, to list.End) (moved bool, err error) {
	source, err := c.Write(1, list.Type)
	if err != nil || !source.Exists() {
		c.Reply.Null()
		return false, err
	}
	l := list.Of(&source.Record)
	element := l.Peek(from)
	c.Reply.Bulk(element)
	if bytes.Equal(c.Args[1], c.Args[2]) {
		c.Scratch = append(c.Scratch[:0], element...)
		l.Drop(Limit(c), from, 1)
		pushTo(source, to, c.Scratch)
		source.Changed(config.EventList, byEnd(from, "lpop", "rpop"))
		c.CountAs(1)
		return true, nil
	}
	destination, err := c.Write(2, list.Type)
	if err != nil {
		return false, err
	}
	pushTo(destination, to, element)
	drop(source, from, 1)
	return true, nil
}
