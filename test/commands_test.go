package test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/differential"
	"github.com/sorrel-db/sorrel/test/sorreltest"
	"github.com/sorrel-db/sorrel/test/testserver"
)

func entry(m client.Reply, name string) client.Reply {
	for pair := range slices.Chunk(m.Elems, 2) {
		if pair[0].Text == name {
			return pair[1]
		}
	}
	return client.Reply{Kind: client.Null, Nil: true}
}

func call(t *testing.T, c *client.Conn, args ...string) client.Reply {
	t.Helper()
	reply, err := c.Call(args...)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func TestEveryCommandIsDocumented(t *testing.T) {
	c := client.Connect(t, sorreltest.Start(t).Addr, 3)
	for _, name := range call(t, c, "COMMAND", "LIST").Strings() {
		docs := call(t, c, "COMMAND", "DOCS", name).Elems[1] // fails unless the syntax parses
		arity, _ := call(t, c, "COMMAND", "INFO", name).Elems[0].Elems[1].Int()
		needsArguments := max(arity, -arity) > int64(1+strings.Count(name, "|")) && entry(docs, "subcommands").Nil
		if entry(docs, "summary").Text == "" || entry(docs, "since").Text == "" || needsArguments && entry(docs, "arguments").Nil {
			t.Errorf("%s: %v", name, docs)
		}
	}
}

// literals returns the literal words in a tree of arguments, and marks for its keys.
func literals(node client.Reply) (words []string) {
	if token := entry(node, "token").Text; token != "" {
		words = strings.Fields(strings.ToUpper(token))
	}
	if entry(node, "type").Text == "key" {
		words = append(words, "a key")
	}
	for _, part := range entry(node, "arguments").Elems {
		words = append(words, literals(part)...)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// facts returns what a server says of a command, without its prose and its subcommands.
func facts(t *testing.T, c *client.Conn, name string) []string {
	info := call(t, c, "COMMAND", "INFO", name).Elems[0]
	if info.Nil {
		return nil
	}
	var all []string
	for _, fact := range info.Elems[:8] {
		all = append(all, fact.String())
	}
	var specs string
	for _, spec := range info.Elems[8].Elems {
		specs += entry(spec, "flags").String() + entry(spec, "begin_search").String() + entry(spec, "find_keys").String()
	}
	docs := call(t, c, "COMMAND", "DOCS", name).Elems[1]
	return append(all, specs, entry(docs, "since").Text, entry(docs, "group").Text, strings.Join(literals(docs), ", "))
}

func TestCommandTableMatchesRedis(t *testing.T) {
	labels := []string{"name", "arity", "flags", "first key", "last key", "step", "categories", "tips", "key specs", "since", "group", "words"}
	// Redis's documentation of the first leaves out words that it accepts, or has both spellings of one.
	// The next two can also end a full sync that is being loaded, and the last tells a replica's role during one.
	differing := []string{"client|kill words", "replicaof flags", "slaveof flags", "cluster|setslot flags"}
	ownSubcommands := []string{"cluster|keep-expired", "cluster|recover"}
	redis := client.Connect(t, testserver.StartRedis(t).Addr, 3)
	sorrel := client.Connect(t, sorreltest.Start(t).Addr, 3)
	for _, name := range call(t, sorrel, "COMMAND", "LIST").Strings() {
		if !entry(call(t, sorrel, "COMMAND", "DOCS", name).Elems[1], "module").Nil {
			continue // plain Redis lacks the built-in modules
		}
		got, want := facts(t, sorrel, name), facts(t, redis, name)
		if want == nil && !strings.HasPrefix(name, "sorrel.") && !slices.Contains(ownSubcommands, name) {
			t.Errorf("Redis has no %s", name)
		}
		for i := range want {
			if got[i] != want[i] && !slices.Contains(differing, name+" "+labels[i]) {
				t.Errorf("%s, %s:\n got %s\nwant %s", name, labels[i], got[i], want[i])
			}
		}
	}
}

func TestKeysOfCommandsMatchRedis(t *testing.T) {
	redis := client.Connect(t, testserver.StartRedis(t).Addr, 3)
	sorrel := client.Connect(t, sorreltest.Start(t).Addr, 3)
	catalog, err := differential.Load()
	if err != nil {
		t.Fatal(err)
	}
	catalog = catalog.WithoutModules()
	generator, err := catalog.Generator(differential.Options{Seed: *seed})
	if err != nil {
		t.Fatal(err)
	}
	// Of several destinations Redis reports the first, though it writes to the last.
	skip := map[string]bool{"GEORADIUS": true, "GEORADIUSBYMEMBER": true}
	for range *steps {
		for _, command := range generator.Next() {
			args := append([]string{"COMMAND", "GETKEYSANDFLAGS"}, command.Args...)
			got, _ := sorrel.Do(args...)
			want, err := redis.Do(args...)
			if (err != nil || got.String() != want.String()) && !skip[args[2]] {
				skip[args[2]] = true // one report for each command
				t.Errorf("%.200s:\n got %.200v\nwant %.200v, %v", client.Format(args), got, want, err)
			}
		}
	}
}
