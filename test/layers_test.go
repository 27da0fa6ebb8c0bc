// Package test holds the tests that span the whole server: its import rules, its transcripts
// and its comparison with real Redis.
package test

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/sorrel-db/sorrel"

// layers lists the product's directories from low to high. A package may import lower layers
// and packages under its own entry, but no other entry of its layer.
var layers = [][]string{
	{"internal/cpu", "internal/glob", "internal/histogram", "internal/info", "internal/murmur", "internal/words", "internal/number", "internal/radix", "internal/slots", "internal/usage", "internal/version", "internal/vfs"},
	{"internal/arena", "internal/pace", "internal/resp", "internal/config", "internal/lua"},
	{"internal/trie", "internal/eviction", "internal/latch", "internal/logs", "internal/service", "internal/record", "internal/journal", "internal/rdb", "internal/tlsconfig", "internal/vector", "internal/remote"},
	{"internal/types"},
	{"internal/keyspace", "internal/preserve"},
	{"internal/codec"},
	{"internal/pubsub", "internal/acl"},
	{"internal/engine"},
	{"internal/commands"},
	{"internal/persistence", "internal/scripting", "internal/monitoring", "internal/search", "internal/console"},
	{"internal/replication", "internal/sentinel"},
	{"internal/cluster"},
	{"internal/server"},
	{"internal/cli"},
	{"."},
	{"cmd", "sorreltest"},
}

var mayUseUnsafe = []string{"bench/internal/poll", "internal/arena", "internal/cpu", "internal/lua", "internal/server"}

func within(dir, parent string) bool { return dir == parent || strings.HasPrefix(dir, parent+"/") }

// locate returns a directory's layer and entry, or -1 if it has none.
func locate(dir string) (int, string) {
	for level, entries := range layers {
		for _, entry := range entries {
			if within(dir, entry) {
				return level, entry
			}
		}
	}
	return -1, ""
}

func checkImport(dir, imported string) error {
	if imported == "unsafe" && !slices.ContainsFunc(mayUseUnsafe, func(p string) bool { return within(dir, p) }) {
		return fmt.Errorf("only %s may import unsafe", strings.Join(mayUseUnsafe, ", "))
	}
	level, entry := locate(dir)
	if level < 0 || !within(imported, module) {
		return nil
	}
	target := path.Clean("." + strings.TrimPrefix(imported, module))
	if targetLevel, targetEntry := locate(target); targetLevel < 0 || targetLevel >= level && targetEntry != entry {
		return fmt.Errorf("%s may not import %s, which is not in a lower layer", dir, target)
	}
	return nil
}

// TestLayers reads the source itself, so that it sees the files of every system and build tag.
// Test files are exempt: a package's tests may start a whole server.
func TestLayers(t *testing.T) {
	err := fs.WalkDir(os.DirFS(".."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		dir := path.Dir(name)
		if level, _ := locate(dir); level < 0 && within(dir, "internal") {
			t.Errorf("%s: the package is in no layer", name)
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join("..", name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, err := strconv.Unquote(spec.Path.Value)
			if err == nil {
				err = checkImport(dir, imported)
			}
			if err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestLayerRules(t *testing.T) {
	for _, c := range []struct {
		dir, imported string
		allowed       bool
	}{
		{"internal/engine", module + "/internal/types/hash", true},
		{"internal/types/hash", module + "/internal/types/set", true},
		{"cmd/sorrel", module, true},
		{"internal/lua/vm", "unsafe", true},
		{"internal/resp", "unsafe", false},
		{"internal/resp", module + "/internal/arena", false},
		{"internal/keyspace", module + "/internal/engine", false},
		{"internal/server", module, false},
		{"internal/server", module + "/test/client", false},
	} {
		if err := checkImport(c.dir, c.imported); (err == nil) != c.allowed {
			t.Errorf("%s importing %s: got %v, want allowed = %v", c.dir, c.imported, err, c.allowed)
		}
	}
}
