package test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
	"github.com/sorrel-db/sorrel/internal/persistence/offline"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/internal/vfs"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/differential"
	"github.com/sorrel-db/sorrel/test/sorreltest"
	"github.com/sorrel-db/sorrel/test/testserver"
)

// migration is one journey of some data.
type migration struct {
	*testing.T
	catalog *differential.Catalog
	rounds  uint64
	ignored *regexp.Regexp // in a dump, if not nil
}

// readCounts are left out after a replay of the journal, where XGROUP SETID caps a group's count of
// entries read, as in Redis. The random commands can push it beyond the entries that there were.
var readCounts = regexp.MustCompile(`"entries-read": \S+ "lag": [^}]+`)

func (m *migration) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *migration) call(conn *client.Conn, args ...string) string {
	m.Helper()
	reply, err := conn.Call(args...)
	m.check(err)
	return reply.Text
}

// change runs commands of each family, in a database of its own so that none wipes out another's keys.
func (m *migration) change(conn *client.Conn) {
	m.rounds++
	for i, family := range m.catalog.Families() {
		generator, err := m.catalog.Generator(differential.Options{Seed: *seed<<8 + m.rounds, Family: family, Plain: true})
		m.check(err)
		commands := [][]string{{"SELECT", strconv.Itoa(i % 16)}}
		for range *steps / 25 {
			for _, command := range generator.Next() {
				if !strings.HasPrefix(strings.ToUpper(command.Args[0]), "FLUSH") {
					commands = append(commands, command.Args)
				}
			}
		}
		_, err = conn.Pipeline(commands...)
		m.check(err)
	}
	name := "round" + strconv.FormatUint(m.rounds, 10)
	m.call(conn, "FUNCTION", "LOAD", "#!lua name="+name+"\nredis.register_function('"+name+"', function() return 1 end)")
}

func (m *migration) dump(conn *client.Conn) differential.DataSet {
	data, err := m.catalog.Dump(conn)
	m.check(err)
	for key, text := range data {
		if m.ignored != nil {
			data[key] = m.ignored.ReplaceAllString(text, "")
		}
	}
	return data
}

func (m *migration) expect(where string, conn *client.Conn, want differential.DataSet) {
	got := m.dump(conn)
	for _, key := range want.Differences(got) {
		a, b, same := got[key], want[key], 0
		for same < min(len(a), len(b)) && a[same] == b[same] {
			same++
		}
		same = max(same-150, 0)
		m.Errorf("%s, %+v, from byte %d:\n got %.300s\nwant %.300s", where, key, same, a[same:], b[same:])
	}
	for round := range m.rounds {
		m.call(conn, "FCALL", "round"+strconv.FormatUint(round+1, 10), "0")
	}
}

func (m *migration) rewrite(redis *client.Conn) {
	m.call(redis, "BGREWRITEAOF")
	for poll := time.Tick(5 * time.Millisecond); !strings.Contains(m.call(redis, "INFO", "persistence"), "aof_rewrite_in_progress:0"); {
		<-poll
	}
}

func (m *migration) kill(redis *client.Conn) {
	pid, err := strconv.Atoi(regexp.MustCompile(`process_id:(\d+)`).FindStringSubmatch(m.call(redis, "INFO", "server"))[1])
	m.check(err)
	process, err := os.FindProcess(pid)
	m.check(err)
	m.check(process.Kill())
	m.check(redis.ExpectClosed())
}

func (m *migration) export(dir string) string {
	settings, err := config.Load([]string{"--dir", dir}, nil)
	m.check(err)
	target, err := server.NewOffline(settings)
	m.check(err)
	defer target.Engine.Close()
	tool, out := offline.Tool{Layout: datadir.LayoutOf(vfs.OS{}, settings.Current()), Target: target, Out: m.Output()}, m.TempDir()
	m.check(tool.Export(m.Context(), out, rdb.Latest, false))
	return out
}

func TestMigration(t *testing.T) {
	catalog := must(differential.Load())(t).WithoutModules()
	// The steps are Redis's, and end with its being killed.
	for name, c := range map[string]struct {
		redis, steps, sorrel string
		logged               bool // the newest data is only in the append-only files
	}{
		"snapshot":                 {"--appendonly no", "change save", "", false},
		"parts":                    {"--appendonly yes --aof-timestamp-enabled yes", "change rewrite change", "", true},
		"plain base":               {"--appendonly yes --aof-use-rdb-preamble no", "change rewrite change", "--appendonly no", true},
		"parts and older snapshot": {"--appendonly yes", "change save change", "--appendonly no", true},
		"parts and equal snapshot": {"--appendonly yes", "change rewrite save", "--appendonly yes", false},
		"parts and newer snapshot": {"--appendonly yes", "change off change save", "--appendonly yes", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, dir := &migration{T: t, catalog: catalog}, t.TempDir()
			redis := client.Connect(t, testserver.StartRedis(t, append(strings.Fields(c.redis), "--dir", dir)...).Addr, 3)
			for step := range strings.FieldsSeq(c.steps) {
				switch step {
				case "change":
					m.change(redis)
				case "save":
					m.call(redis, "SAVE")
				case "rewrite":
					m.rewrite(redis)
				case "off":
					m.call(redis, "CONFIG", "SET", "appendonly", "no")
					parts, _ := filepath.Glob(filepath.Join(dir, "appendonlydir", "*"))
					for _, part := range parts {
						m.check(os.Chtimes(part, time.Time{}, time.Now().Add(-time.Minute)))
					}
				}
			}
			want := m.dump(redis)
			m.kill(redis)
			if c.logged {
				// Redis does not log all that it holds: not a consumer that has claimed nothing, for one.
				twin := t.TempDir()
				m.check(os.CopyFS(twin, os.DirFS(dir)))
				want = m.dump(client.Connect(t, testserver.StartRedis(t, "--dir", twin, "--appendonly", "yes").Addr, 3))
			}

			srv, err := sorreltest.Launch(t, server.Options{}, append(strings.Fields(c.sorrel), "--dir", dir)...)
			m.check(err)
			sorrel := client.Connect(t, srv.Addresses()[0].String(), 3)
			m.expect("in Sorrel", sorrel, want)
			if _, err := os.Stat(filepath.Join(dir, "appendonlydir")); err == nil || len(want) < 30 {
				t.Errorf("Redis's files are still in force, or %d keys are too few to tell anything", len(want))
			}
			m.change(sorrel)
			if c.sorrel == "--appendonly no" {
				m.call(sorrel, "SAVE")
			} else {
				m.ignored = readCounts
			}
			want = m.dump(sorrel)
			srv.Close()

			out := m.export(dir)
			for _, appendOnly := range []string{"no", "yes"} {
				m.expect("back in Redis with appendonly "+appendOnly, client.Connect(t, testserver.StartRedis(t, "--dir", out, "--appendonly", appendOnly).Addr, 3), want)
			}
		})
	}
}
