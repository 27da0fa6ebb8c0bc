package search

import (
	"errors"
	"maps"
	"slices"

	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

const (
	// maxIndexes bounds the indexes, and maxAliases the aliases, of one database.
	maxIndexes  = 10_000
	maxAliases  = 10_000
	maxSynonyms = 1 << 20

	errUnknownIndex = resp.Error("Unknown index name")
	errIndexExists  = resp.Error("Index already exists")
	errAliasExists  = resp.Error("Alias already exists")
	errNoAlias      = resp.Error("Alias does not exist")
	errAliasTarget  = resp.Error("Unknown index name (or name is an alias itself)")
	errAliasIsIndex = resp.Error("Alias conflicts with an existing index name")
	errRollback     = resp.Error("ERR a change of an index's schema or synonyms cannot be rolled back, so this script cannot make it")
	errOthersKeys   = resp.Error("NOPERM No permissions to delete the index's documents")
)

// ignoring returns a handler for which one error is success.
func ignoring(ignored error, run func(c *engine.Call) error) func(c *engine.Call) error {
	return func(c *engine.Call) error {
		err := run(c)
		if errors.Is(err, ignored) {
			c.Reply.OK()
			return nil
		}
		return err
	}
}

// indexNamed returns the index that a command's first argument names, or whose alias it is.
func (f *family) indexNamed(c *engine.Call) (*searchIndex, error) {
	if x := f.shelf(c.DB()).find(c.Args[1]); x != nil {
		return x, nil
	}
	return nil, errUnknownIndex
}

func done(c *engine.Call) error {
	c.Changed()
	c.Reply.OK()
	return nil
}

func (f *family) create(c *engine.Call) error {
	s := f.shelf(c.DB())
	if s.find(c.Args[1]) != nil {
		return errIndexExists
	}
	if len(s.indexes) == maxIndexes {
		return protocol.Errorf("Maximum number of indexes (%d) reached", maxIndexes)
	}
	d, err := schema.Parse(c.Args[2:])
	if err != nil {
		return err
	}
	c.LockAll()
	c.ShowChanges()
	x := f.newIndex(string(c.Args[1]), d, c.Now())
	f.edit(c, c.DB(), func(s *shelf) { s.indexes = append(s.indexes, x) })
	if !d.SkipInitialScan {
		f.scanSoon(c, x)
	}
	return done(c)
}

func (f *family) alter(c *engine.Call) error {
	x, err := f.indexNamed(c)
	if err != nil {
		return err
	}
	p := c.Parse(2)
	skip := p.Word("SKIPINITIALSCAN")
	p.Require(p.Word("SCHEMA"), resp.Error("ALTER must be followed by SCHEMA"))
	p.Require(p.Word("ADD"), resp.Error("Unknown action passed to ALTER SCHEMA"))
	if p.Require(p.More(), resp.Error("No fields provided")); p.Err() != nil {
		return p.Err()
	}
	d, err := x.edition.Load().WithFields(c.Args[p.Index():])
	if err != nil {
		return err
	}
	return f.redefine(c, x, d, !skip)
}

func (f *family) dropIndex(c *engine.Call) error { return f.dropWith(c, false, "DD") }
func (f *family) drop(c *engine.Call) error      { return f.dropWith(c, true, "KEEPDOCS") }

// dropWith drops an index. An option turns around whether the documents go with it.
func (f *family) dropWith(c *engine.Call, documents bool, option string) error {
	if len(c.Args) > 3 {
		return engine.WrongArity(c.Command())
	}
	x, err := f.indexNamed(c)
	if err != nil {
		return err
	}
	switch p := c.Parse(2); {
	case p.Word(option):
		documents = !documents
	case p.Word("_FORCEKEEPDOCS"):
		documents = false
	case p.More() && !p.Word(""):
		return resp.Error("Unknown argument")
	}
	if c.ShowChanges(); documents && c.Restricted() {
		for key := range x.edition.Load().store.Keys {
			if !c.May(acl.Write, key) {
				return errOthersKeys
			}
		}
	}
	doomed := f.remove(c, x)
	for err = done(c); documents && err == nil && doomed.deleteSome(c); {
		err = c.NextStep()
	}
	return err
}

// A purge deletes the documents that an index had when it was dropped, a few at a time. The journal
// names each key, since an index that is being built has only some.
type purge struct {
	*schema.Definition
	db   int
	next func() ([]byte, bool)
}

// remove drops an index of the selected database, under all shards.
func (f *family) remove(c *engine.Call, x *searchIndex) *purge {
	f.edit(c, c.DB(), func(s *shelf) {
		s.indexes = slices.DeleteFunc(s.indexes, func(other *searchIndex) bool { return other == x })
		maps.DeleteFunc(s.aliases, func(_ string, target *searchIndex) bool { return target == x })
	})
	c.Journal("FT.DROPINDEX").Word(x.name)
	f.advance(c, "ft.dropindex", []byte(x.name))
	e := x.edition.Load()
	return &purge{e.Definition, c.DB(), e.store.KeyReader()}
}

// deleteSome needs the turn, and reports whether more may be left.
func (p *purge) deleteSome(c *engine.Call) bool {
	const batch = 64
	for range batch {
		name, more := p.next()
		if !more {
			return false
		}
		if c.Engine().Hides(name) || c.Session() != nil && !c.May(acl.Write, name) {
			continue
		}
		k := c.OpenIn(p.db, name, engine.ForWriting)
		if isDocument(p.Definition, k) {
			deleteKey(c, k)
		}
		k.Close()
	}
	return true
}

func deleteKey(c *engine.Call, k *engine.Key) (existed bool) {
	if existed = k.Exists(); existed {
		k.Delete()
		k.Changed(config.EventGeneric, "del")
		c.Journal("DEL").Bytes(k.Name)
	}
	return existed
}

func (f *family) aliasAdd(c *engine.Call) error {
	if s := f.shelf(c.DB()); s.aliases[string(c.Args[1])] != nil && s.named(c.Args[2]) != nil {
		return errAliasExists
	}
	return f.aliasUpdate(c)
}

func (f *family) aliasUpdate(c *engine.Call) error {
	s, alias := f.shelf(c.DB()), string(c.Args[1])
	x := s.named(c.Args[2])
	switch {
	case x == nil:
		return errAliasTarget
	case s.named(c.Args[1]) != nil:
		return errAliasIsIndex
	case len(s.aliases) == maxAliases && s.aliases[alias] == nil:
		return protocol.Errorf("Maximum number of aliases (%d) reached", maxAliases)
	}
	f.edit(c, c.DB(), func(s *shelf) { s.aliases[alias] = x })
	return done(c)
}

func (f *family) aliasDelete(c *engine.Call) error {
	if f.shelf(c.DB()).aliases[string(c.Args[1])] == nil {
		return errNoAlias
	}
	f.edit(c, c.DB(), func(s *shelf) { delete(s.aliases, string(c.Args[1])) })
	return done(c)
}

func (f *family) synonymsUpdate(c *engine.Call) error {
	x, err := f.indexNamed(c)
	if err != nil {
		return err
	}
	p, old := c.Parse(3), x.edition.Load()
	skip := p.Word("SKIPINITIALSCAN")
	if old.Synonyms.Len()+p.Left() > maxSynonyms {
		return protocol.Errorf("Maximum number of synonyms (%d) reached", maxSynonyms)
	}
	return f.redefine(c, x, old.WithSynonyms(string(c.Args[2]), c.Args[p.Index():]), !skip)
}

func (f *family) synonymsDump(c *engine.Call) error {
	x, err := f.indexNamed(c)
	if err != nil {
		return err
	}
	synonyms := &x.edition.Load().Synonyms
	c.Reply.Map(synonyms.Len())
	for term, groups := range synonyms.All {
		c.Reply.BulkString(term)
		writeStrings(&c.Reply, groups)
	}
	return nil
}

func (f *family) list(c *engine.Call) error {
	indexes := f.shelf(c.DB()).indexes
	c.Reply.Set(len(indexes))
	for _, x := range indexes {
		c.Reply.BulkString(x.name)
	}
	return nil
}
