// Package differential generates seeded random commands from the templates in families/*.txt,
// reads a server's whole data set, and compares two servers on both. Only tests use it, and
// nothing in it needs real Redis. docs/testing.md describes the templates.
package differential

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/test/compare"
)

const sharedPools = "pools.txt"

//go:embed pools.txt families
var files embed.FS

// Catalog holds every family's templates and the readers of every type. It is read-only.
type Catalog struct {
	templates []template
	modules   []string          // The families that plain Redis lacks.
	readers   map[string][]part // By the name that TYPE gives.
}

// template is a few commands that are always sent together.
type template struct {
	family string
	weight int
	parts  []part
	shared bool // Also used in the runs of other families.
	fixed  bool // Never mutated.
	multi  bool // Always inside MULTI, where nothing blocks.
}

type part struct {
	args pattern
	rule compare.Rule
}

// Load parses the files that are built into the package.
func Load() (*Catalog, error) { return load(files) }

func load(fsys fs.FS) (*Catalog, error) {
	names, err := fs.Glob(fsys, "families/*.txt")
	if err != nil {
		return nil, err
	}
	c := &Catalog{readers: map[string][]part{}}
	pools := map[string]pattern{}
	if err := c.parseFile(fsys, sharedPools, pools); err != nil {
		return nil, err
	}
	for _, name := range names {
		if err := c.parseFile(fsys, name, maps.Clone(pools)); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Families returns the names of the families, in order.
func (c *Catalog) Families() []string {
	var names []string
	for _, t := range c.templates {
		names = append(names, t.family)
	}
	return slices.Compact(names)
}

// WithoutModules returns the catalog of the families that plain Redis has.
func (c *Catalog) WithoutModules() *Catalog {
	inModule := func(t template) bool { return slices.Contains(c.modules, t.family) }
	return &Catalog{templates: slices.DeleteFunc(slices.Clone(c.templates), inModule), readers: c.readers}
}

func (c *Catalog) parseFile(fsys fs.FS, name string, pools map[string]pattern) error {
	text, err := fs.ReadFile(fsys, name)
	if err != nil {
		return err
	}
	family := strings.TrimSuffix(path.Base(name), ".txt")
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if err := c.parseLine(family, line, pools); err != nil {
			return fmt.Errorf("%s:%d: %w", name, i+1, err)
		}
	}
	return nil
}

func (c *Catalog) parseLine(family, line string, pools map[string]pattern) error {
	first, rest, _ := strings.Cut(line, " ")
	s := &scanner{rest: strings.TrimSpace(rest), pools: pools, bound: map[string]bool{}}
	var name string
	switch first {
	case "module":
		c.modules = append(c.modules, family)
	case "pool":
		name, s.rest, _ = strings.Cut(s.rest, " ")
		pools[name] = s.alternatives()
	case "read":
		name, s.rest, _ = strings.Cut(s.rest, " ")
		s.pools, s.bound = nil, map[string]bool{"key": true, "count": true, "elements": true}
		var p part
		s.markers(p.rule.Mark)
		p.args = s.sequence()
		c.readers[name] = append(c.readers[name], p)
	default:
		weight, err := strconv.ParseUint(first, 10, 16)
		if err != nil || weight == 0 {
			return errors.New("a line starts with module, pool, read or a positive weight")
		}
		t := template{family: family, weight: int(weight)}
		for more := true; more; more = s.accept(";") {
			t.parsePart(s)
		}
		c.templates = append(c.templates, t)
	}
	return s.finish()
}

func (t *template) parsePart(s *scanner) {
	var p part
	s.markers(func(marker string) error {
		switch marker {
		case "@shared":
			t.shared = true
		case "@fixed":
			t.fixed = true
		case "@multi":
			t.multi = true
		default:
			return p.rule.Mark(marker)
		}
		return nil
	})
	p.args = s.sequence()
	t.parts = append(t.parts, p)
}
