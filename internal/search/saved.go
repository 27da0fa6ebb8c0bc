package search

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

// A savedIndex is an index as a snapshot holds it, in a JSON array. Its strings are bytes, which JSON keeps whole.
type savedIndex struct {
	DB   int    `json:"db"`
	Name []byte `json:"name"`
	// Args are those of FT.CREATE after the name.
	Args     [][]byte       `json:"args"`
	Aliases  [][]byte       `json:"aliases,omitempty"`
	Synonyms []savedSynonym `json:"synonyms,omitempty"`
}

type savedSynonym struct {
	Term   []byte   `json:"term"`
	Groups [][]byte `json:"groups"`
}

func asBytes(all []string) (converted [][]byte) {
	for _, s := range all {
		converted = append(converted, []byte(s))
	}
	return converted
}

// definitionsAnnex saves the definitions. Loading it builds the indexes, so an annex that has
// something for their vector fields comes before it.
func (f *family) definitionsAnnex() engine.Annex {
	return engine.Annex{Name: "sorrel-search", Save: f.saveDefinitions, Load: f.loadDefinitions, Module: "ft_index0", Import: importDefinitions}
}

func (f *family) saveDefinitions(*engine.Call) (encode func() []byte) {
	all, definitions := *f.catalog.Load(), map[*searchIndex]*schema.Definition{}
	for _, s := range all {
		for _, x := range s.indexes {
			definitions[x] = x.edition.Load().Definition
		}
	}
	if len(definitions) == 0 {
		return nil
	}
	return func() []byte {
		var saved []savedIndex
		for _, db := range slices.Sorted(maps.Keys(all)) {
			for _, x := range all[db].indexes {
				d := definitions[x]
				one := savedIndex{DB: db, Name: []byte(x.name), Args: d.Args, Aliases: asBytes(all[db].aliasesOf(x))}
				for term, groups := range d.Synonyms.All {
					one.Synonyms = append(one.Synonyms, savedSynonym{[]byte(term), asBytes(groups)})
				}
				saved = append(saved, one)
			}
		}
		return encodeSaved(saved)
	}
}

func encodeSaved(saved []savedIndex) []byte {
	data, _ := json.Marshal(saved) //nolint:errchkjson // these types always can be
	return data
}

// loadDefinitions makes the indexes and fills them, so that they are whole when the load ends.
func (f *family) loadDefinitions(data []byte) (err error) {
	if data == nil {
		return nil
	}
	var made []*searchIndex
	f.engine.Exclusively(func(c *engine.Call) {
		made, err = f.install(c, data, nil)
		f.rememberGraphs()
	})
	slicer := f.engine.Gate().Slicer()
	for _, x := range made {
		f.scanFor(x, math.MaxInt, &slicer)
	}
	f.settleGraphs(&slicer)
	return err
}

// install replaces the catalogue, and returns the indexes that it has made, whose scans have begun. It
// keeps those of old that have the same definition.
func (f *family) install(c *engine.Call, data []byte, old catalog) (made []*searchIndex, err error) {
	var saved []savedIndex
	if len(data) > 0 {
		if err := json.Unmarshal(data, &saved); err != nil {
			return nil, err
		}
	}
	all := catalog{}
	for i := range saved {
		x, err := f.restore(c, all, &saved[i], old[saved[i].DB].named(saved[i].Name))
		if err != nil {
			return nil, fmt.Errorf("index %q: %w", engine.Excerpt(saved[i].Name), err)
		} else if x != old[saved[i].DB].named(saved[i].Name) {
			made = append(made, x)
		}
	}
	f.replace(c, func(next catalog) {
		clear(next)
		maps.Copy(next, all)
	})
	return made, nil
}

// restore adds an index to a catalogue: x, which may be nil, if that is the same.
func (f *family) restore(c *engine.Call, into catalog, saved *savedIndex, x *searchIndex) (*searchIndex, error) {
	d, err := schema.Parse(saved.Args)
	s := into[saved.DB]
	switch {
	case err != nil:
		return nil, err
	case saved.DB < 0 || saved.DB >= c.Databases():
		return nil, fmt.Errorf("it is in database %d, but the setting databases is %d", saved.DB, c.Databases())
	case s.named(saved.Name) != nil || len(s.indexes) == maxIndexes:
		return nil, errIndexExists
	case s.aliases == nil:
		s.aliases = map[string]*searchIndex{}
	}
	groups := map[string][]string{}
	for _, synonym := range saved.Synonyms {
		for _, group := range synonym.Groups {
			groups[string(synonym.Term)] = append(groups[string(synonym.Term)], string(group))
		}
	}
	if d.Synonyms = schema.NewSynonyms(groups); x == nil || !slices.EqualFunc(x.edition.Load().Args, d.Args, bytes.Equal) ||
		!maps.EqualFunc(maps.Collect(x.edition.Load().Synonyms.All), groups, slices.Equal) {
		x = f.newIndex(string(saved.Name), d, c.Now())
		x.beginScan(c.Size(saved.DB).Keys)
	}
	for _, alias := range saved.Aliases {
		s.aliases[string(alias)] = x
	}
	s.indexes = append(s.indexes, x)
	into[saved.DB] = s
	return x, nil
}
