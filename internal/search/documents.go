package search

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/search/document"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

// These commands are from the time when an index owned its documents. Clients still offer them.

func (f *family) getDocuments(c *engine.Call) error {
	c.Reply.Array(len(c.Args) - 2)
	return f.getDocument(c)
}

func (f *family) getDocument(c *engine.Call) error {
	x, err := f.indexNamed(c)
	if err != nil {
		return err
	}
	var source document.Source
	for i, start := 2, c.Reply.Len(); i < len(c.Args) && err == nil; i, err = i+1, c.CheckReply(start) {
		k := c.Open(i, engine.ForReading)
		if isDocument(x.edition.Load().Definition, k) {
			mark, n := c.Reply.Begin(), 0
			source.Open(&k.Record)
			source.Each(false, func(name, value []byte) {
				c.Reply.Bulk(name)
				c.Reply.Bulk(value)
				n += 2
			})
			c.Reply.EndArray(mark, n)
		} else {
			c.Reply.Null()
		}
		k.Close()
	}
	return err
}

func isDocument(d *schema.Definition, k *engine.Key) bool {
	return k.Exists() && k.Kind() == document.KindOf(d) && d.Covers(k.Name)
}

func (f *family) deleteDocument(c *engine.Call) error {
	x, err := f.indexNamed(c)
	if err != nil {
		return err
	}
	p := c.Parse(3)
	if p.Word("DD"); p.More() {
		return engine.ErrSyntax
	}
	k := c.Open(2, engine.ForWriting)
	c.Reply.Flag(isDocument(x.edition.Load().Definition, k) && deleteKey(c, k))
	return nil
}
