package cases

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel"
	"github.com/sorrel-db/sorrel/bench/internal/wire"
	"github.com/sorrel-db/sorrel/bench/internal/workload"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/sorreltest"
)

func load(t *testing.T) *Catalog {
	t.Helper()
	catalog, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	return catalog
}

// dataCommands leaves out messaging, transactions and search, which have groups of their own.
func dataCommands() (names []string) {
	for _, f := range server.DataFamilies() {
		if f.ACL&(engine.CatConnection|engine.CatTransaction) != 0 || f.Group == "pubsub" || f.Group == "search" {
			continue
		}
		for _, cmd := range f.Commands {
			if cmd.Run != nil {
				names = append(names, strings.ToUpper(cmd.Name))
			}
			for _, sub := range cmd.Subcommands {
				names = append(names, strings.ToUpper(cmd.Name+" "+sub.Name))
			}
		}
	}
	return names
}

func TestEveryDataCommandHasACaseOrAReason(t *testing.T) {
	catalog, timed, named := load(t), map[string]bool{}, map[string]bool{}
	for _, s := range catalog.Sections {
		for _, c := range s.Cases {
			if named[c.Name] {
				t.Errorf("%s is declared twice", c.Name)
			}
			named[c.Name] = true
			for _, cmd := range c.commands {
				timed[cmd.words[0]] = true
				timed[strings.Join(cmd.words[:min(2, len(cmd.words))], " ")] = true
			}
		}
	}
	names := dataCommands()
	for _, name := range names {
		if reason := catalog.Skipped[name]; timed[name] == (reason != "") {
			t.Errorf("%s needs either a case or a reason; it has a case: %v, and the reason %q", name, timed[name], reason)
		}
	}
	for name := range catalog.Skipped {
		if !slices.Contains(names, name) {
			t.Errorf("%s is skipped but is no data command", name)
		}
	}
}

func TestNoCaseGetsAnError(t *testing.T) {
	port := int(netip.MustParseAddrPort(sorreltest.StartWith(t, sorrel.Options{Addr: "127.0.0.1:0"}).Addr()).Port())
	for _, s := range load(t).Sections {
		t.Run(s.Name, func(t *testing.T) {
			client, err := wire.Dial(port)
			check := func(what string, err error) {
				t.Helper()
				if err != nil {
					t.Fatalf("%s: %v", what, err)
				}
			}
			check("dialling", err)
			defer func() { _ = client.Close() }()
			_, err = client.Do("FLUSHALL")
			check("flushing", err)
			h := s.Large(0)
			for _, data := range s.Data(h) {
				check("loading", client.Pipe(data.Batches()))
			}
			for _, c := range s.Cases {
				var reply []string
				if question := c.Question(h); question != nil {
					reply, err = client.Strings(question...)
					check(c.Name, err)
				}
				cursor := workload.EncodeSteps(c.Step(h, reply), 20).Cursor()
				check(c.Name, client.Pipe(func(yield func([]byte, int) bool) { yield(cursor.Next(1000, 0)) }))
			}
		})
	}
}

func TestMistakesInALineAreRefused(t *testing.T) {
	for _, line := range []string{"2 GET {k}", "1 GET {nothing}", "1 GET {k+x}", "1 GET {k", "1 | {k}", "= name keys=many", "= name wide=1"} {
		if p := (parser{Catalog: Catalog{Sections: []*Section{{}}}}); p.line(line) == nil {
			t.Errorf("%q is accepted", line)
		}
	}
}
