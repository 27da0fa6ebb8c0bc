package persistence_test

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
)

var update = flag.Bool("update", false, "rewrite the data directory of the present format in testdata")

// fixtureKeys has, for every type, commands that make a key and what it must read as. % stands for
// its name. The fixture has each once in its base and once in its journal.
var fixtureKeys = []struct{ name, writes, read, want string }{
	{"string", "SET % text PXAT 4102444800000", "GET %", `"text"`},
	{"deadline", "SET % 1 EXAT 4102444800", "EXPIRETIME %", `:4102444800`},
	{"list", "RPUSH % a b c; LPOP %", "LRANGE % 0 -1", `\["b", "c"\]`},
	{"set", "SADD % a 1 2", "SMISMEMBER % a b 2", `\[:1, :0, :1\]`},
	{"zset", "ZADD % 1.5 a -inf b", "ZRANGE % 0 -1 WITHSCORES", `\["b", "-inf", "a", "1.5"\]`},
	{"hash", "HSET % f v g w; HEXPIREAT % 4102444800 FIELDS 1 g", "HEXPIRETIME % FIELDS 2 f g", `\[:-1, :4102444800\]`},
	{"stream", "XADD % 1-1 f v; XGROUP CREATE % g 0; XREADGROUP GROUP g c STREAMS % >", "XPENDING % g", `:1, "1-1", "1-1", \[\["c"`},
	{"array", "ARSET % 1000 far", "ARGET % 1000", `"far"`},
	{"hyperloglog", "PFADD % a b c", "PFCOUNT %", `:3`},
}

var fixtureParts = []string{"base", "journal"}

func TestEveryFormatStillLoads(t *testing.T) {
	if *update {
		writeFixture(t, fmt.Sprint("testdata/format", datadir.ManifestVersion))
	}
	for version := 1; version <= datadir.ManifestVersion; version++ {
		s, files := newSite(t), os.DirFS(fmt.Sprint("testdata/format", version))
		s.must(fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || name == "." {
				return err
			} else if entry.IsDir() {
				return s.fs.Mkdir(s.path(name))
			}
			data, err := fs.ReadFile(files, name)
			s.write(name, data)
			return err
		}))
		n := s.start("")
		n.do("SELECT 3")
		for _, part := range fixtureParts {
			for _, key := range fixtureKeys {
				n.Expect(strings.ReplaceAll(key.read, "%", part+":"+key.name), key.want)
			}
			n.Expect("FCALL "+part+" 0", `"`+part+`"`)
		}
	}
}

func writeFixture(t *testing.T, dir string) {
	s := newSite(t)
	n := s.start("")
	n.do("SELECT 3")
	for _, part := range fixtureParts {
		for _, key := range fixtureKeys {
			n.do(strings.Split(strings.ReplaceAll(key.writes, "%", part+":"+key.name), ";")...)
		}
		_, err := n.Call("FUNCTION", "LOAD", fmt.Sprintf("#!lua name=%s\nredis.register_function('%[1]s', function() return '%[1]s' end)", part))
		if s.must(err); part == "base" {
			s.clock.Advance(time.Minute)
			n.do("SAVE", "BGREWRITEAOF")
			n.settle()
		}
	}
	n.server.Close()
	s.must(os.RemoveAll(dir))
	s.must(os.MkdirAll(filepath.Join(dir, "dump.rdb.journal"), 0o755))
	for _, name := range s.files(`\.rdb$|\.log$|manifest$`) {
		s.must(os.WriteFile(filepath.Join(dir, name), s.read(name), 0o644))
	}
}
