// Package search owns the FT commands: it keeps the catalogue of indexes, has them follow their
// keys, and turns requests into queries and results into replies. The server registers its Family.
//
// Below it, schema reads definitions, query reads queries, document reads keys, index holds the data,
// and protocol has the forms of arguments and replies. A command that runs a query makes a [request],
// and calls its find and load.
package search

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/search/aggregate"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/spelling"
)

// family is the state that the commands of one server share.
type family struct {
	engine *engine.Engine
	// catalog is replaced under all shards.
	catalog atomic.Pointer[catalog]
	// shared names the state of the catalogue and the dictionaries. It changes under the turn.
	shared   atomic.Pointer[engine.Edition]
	searcher index.Searcher
	// loadedGraphs passes the saved graphs of vector fields, by name, from one annex's loader to the next.
	loadedGraphs map[string][]byte

	indexers, searches sync.Pool
	// rooms are for the hits of aggregations, which are often as many as the documents.
	rooms sync.Pool
	// provisional lists the stores that have been shown the middle of a step. It belongs to the turn.
	provisional []*index.Store
	upkeep      upkeep

	cursors      aggregate.Cursors[*searchIndex]
	dictionaries spelling.Dictionaries
}

const (
	// A command that defines takes all shards. One that queries takes the shards of its results one by one.
	defines = engine.Write | engine.Turn
	queries = engine.ReadOnly | engine.MayTurn

	fieldsSyntax = "field [AS alias] <TEXT | TAG | NUMERIC | GEO | GEOSHAPE | VECTOR> [option [option ...]]"
	searchSyntax = "index query [NOCONTENT] [VERBATIM] [NOSTOPWORDS] [WITHSCORES] [WITHPAYLOADS] [WITHSORTKEYS] [EXPLAINSCORE] " +
		"[FILTER field min max] [GEOFILTER field lon lat radius unit] [INKEYS count key [key ...]] [INFIELDS count field [field ...]] " +
		"[RETURN count field [field ...]] [SLOP slop] [INORDER] [TIMEOUT timeout] [LANGUAGE language] [SCORER scorer] [PAYLOAD payload] " +
		"[HIGHLIGHT [FIELDS count field [field ...]] [TAGS open close]] " +
		"[SUMMARIZE [FIELDS count field [field ...]] [FRAGS num] [LEN words] [SEPARATOR separator]] " +
		"[SORTBY field [ASC | DESC]] [LIMIT offset num] [PARAMS nargs name value [name value ...]] [DIALECT dialect]"
)

// Family returns the search commands, with a catalogue of their own.
func Family() engine.Family {
	f := &family{
		indexers: sync.Pool{New: func() any { return new(indexer) }},
		searches: sync.Pool{New: func() any { return new(search) }},
		rooms:    sync.Pool{New: func() any { return new([]index.Hit) }},
		upkeep:   upkeep{wake: pace.NewBell()},
	}
	f.catalog.Store(&catalog{})
	f.shared.Store(new(engine.Edition))
	return engine.Family{
		Group: "search", Module: engine.BuiltIn{Name: "search", Version: 80800}, ACL: engine.CatSearch, Follower: f, Info: f.describe,
		Annexes:  []engine.Annex{f.graphsAnnex(), f.definitionsAnnex(), f.dictionaries.Annex(func() *engine.Engine { return f.engine }), f.editionAnnex()},
		Commands: slices.Concat(f.definingCommands(), f.queryingCommands(), f.aggregatingCommands(), f.spellingCommands()),
	}
}

func (f *family) definingCommands() []engine.Command {
	const grows = defines | engine.DenyOOM
	rows := []engine.Command{
		{Name: "ft.create", Arity: -3, Flags: grows, Run: f.defining(f.create), Since: "1.0.0",
			Syntax: "index [ON <HASH | JSON>] [PREFIX count prefix [prefix ...]] [FILTER filter] [LANGUAGE language] [LANGUAGE_FIELD languagefield] " +
				"[SCORE score] [SCORE_FIELD scorefield] [PAYLOAD_FIELD payloadfield] [MAXTEXTFIELDS] [TEMPORARY seconds] [NOOFFSETS] [NOHL] [NOFIELDS] " +
				"[NOFREQS] [STOPWORDS count word [word ...]] [SKIPINITIALSCAN] SCHEMA " + fieldsSyntax,
			Summary: "Makes an index of hashes or JSON documents."},
		{Name: "ft.alter", Arity: -5, Flags: grows, Run: f.defining(f.alter), Since: "1.0.0",
			Syntax: "index [SKIPINITIALSCAN] SCHEMA ADD " + fieldsSyntax, Summary: "Adds fields to an index."},
		{Name: "ft.dropindex", Arity: -2, Flags: defines, ACL: engine.CatDangerous, Run: everywhere(f.dropIndex), Since: "2.0.0",
			Syntax: "index [DD]", Summary: "Removes an index, and with DD its documents."},
		{Name: "ft.drop", Arity: -2, Flags: defines, ACL: engine.CatDangerous, Run: everywhere(f.drop), Since: "1.0.0",
			Syntax: "index [KEEPDOCS]", Summary: "Removes an index and, unless told to keep them, its documents."},
		{Name: "ft.aliasadd", Arity: 3, Flags: grows, Run: f.defining(f.aliasAdd), Since: "1.0.0", Syntax: "alias index", Summary: "Gives an index a further name."},
		{Name: "ft.aliasupdate", Arity: 3, Flags: grows, Run: f.defining(f.aliasUpdate), Since: "1.0.0",
			Syntax: "alias index", Summary: "Points an alias, new or not, at an index."},
		{Name: "ft.aliasdel", Arity: 2, Flags: defines, Run: f.defining(f.aliasDelete), Since: "1.0.0", Syntax: "alias", Summary: "Removes an alias."},
		{Name: "ft.synupdate", Arity: -4, Flags: grows, Run: f.defining(f.synonymsUpdate), Since: "1.2.0",
			Syntax: "index group [SKIPINITIALSCAN] term [term ...]", Summary: "Adds words to a group of synonyms."},
		{Name: "ft.del", Arity: -3, Flags: engine.Write, Keys: engine.OneKey(2, engine.RM|engine.Delete), Run: f.deleteDocument, Since: "1.0.0",
			Syntax: "index key [DD]", Summary: "Deletes a document's key."},
		{Name: adoptCommand, Arity: 5, Flags: defines | engine.NoScript, ACL: engine.CatDangerous, Run: f.adopt, Since: "8.8.0",
			Syntax: "changes digest indexes dictionaries", Summary: "Takes over another shard's definitions. Only nodes and their journals send it."},
	}
	// Redis journals and replicates these forms.
	for _, form := range []struct {
		name    string
		of      int
		ignored error
	}{
		{"ft._createifnx", 0, errIndexExists}, {"ft._dropindexifx", 2, errUnknownIndex}, {"ft._dropifx", 3, errUnknownIndex},
		{"ft._aliasaddifnx", 4, errAliasExists}, {"ft._aliasdelifx", 6, errNoAlias},
	} {
		row := rows[form.of]
		row.Name, row.Run, row.Summary = form.name, ignoring(form.ignored, row.Run), "Is "+row.Name+", but no error if that has been done."
		rows = append(rows, row)
	}
	return rows
}

func (f *family) queryingCommands() []engine.Command {
	const explainSyntax = "index query [PARAMS nargs name value [name value ...]] [DIALECT dialect]"
	seen := engine.RO | engine.Access
	return []engine.Command{
		{Name: "ft.search", Arity: -3, Flags: queries, Run: engine.Agreeing(f.search), Since: "1.0.0", Syntax: searchSyntax, Summary: "Finds the documents that match a query."},
		{Name: "ft.profile", Arity: -5, Flags: queries, Run: engine.Agreeing(f.profile), Since: "2.2.0",
			Syntax: "index <SEARCH | AGGREGATE | HYBRID> [LIMITED] QUERY query [option [option ...]]", Summary: "Runs a query, and says how it ran."},
		{Name: "ft.explain", Arity: -3, Flags: engine.ReadOnly, Run: informed(f.explain), Since: "1.0.0", Syntax: explainSyntax, Summary: "Shows how a query is understood."},
		{Name: "ft.explaincli", Arity: -3, Flags: engine.ReadOnly, Run: informed(f.explainLines), Since: "1.0.0",
			Syntax: explainSyntax, Summary: "Shows how a query is understood, a line at a time."},
		{Name: "ft.tagvals", Arity: 3, Flags: queries, ACL: engine.CatDangerous, Run: engine.Agreeing(f.tagValues), Since: "1.0.0",
			Syntax: "index field", Summary: "Lists the tags of a field."},
		{Name: "ft.info", Arity: 2, Flags: queries, Run: engine.Agreeing(f.info), Since: "1.0.0", Syntax: "index", Summary: "Describes an index."},
		{Name: "ft._list", Arity: 1, Flags: engine.ReadOnly, ACL: engine.CatAdmin, Run: informed(f.list), Since: "2.0.0", Summary: "Lists the indexes of the database."},
		{Name: "ft.syndump", Arity: 2, Flags: engine.ReadOnly, Run: informed(f.synonymsDump), Since: "1.2.0", Syntax: "index", Summary: "Lists the synonyms and their groups."},
		{Name: "ft.get", Arity: 3, Flags: engine.ReadOnly, Keys: engine.OneKey(2, seen), Run: f.getDocument, Since: "1.0.0",
			Syntax: "index key", Summary: "Returns the fields of a document."},
		{Name: "ft.mget", Arity: -3, Flags: engine.ReadOnly, Keys: engine.KeyRange(2, -1, 1, seen), Run: f.getDocuments, Since: "1.0.0",
			Syntax: "index key [key ...]", Summary: "Returns the fields of several documents."},
		{Name: "ft.config", Arity: -3, Flags: engine.Admin | engine.NoScript, Run: configure, Since: "1.0.0",
			Syntax: "<GET | SET> option [value]", Summary: "Reads or changes a search setting by its older name."},
	}
}
