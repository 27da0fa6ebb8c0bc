package config

import (
	"slices"
	"testing"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/testserver"
)

func TestDeclarationsAgreeWithRedis(t *testing.T) {
	redis := client.Connect(t, testserver.StartRedis(t).Addr, 2)
	all, err := redis.Call("CONFIG", "GET", "*")
	must(t, err)
	if len(all.Elems) == 0 {
		t.Fatal("Redis lists no settings")
	}
	defaults := mustLoad(t)
	for pair := range slices.Chunk(all.Strings(), 2) {
		name, initial := pair[0], pair[1]
		s := defaults.table.find(name)
		if s == nil || s.is(hidden|directive) {
			t.Errorf("CONFIG GET * lacks %s", name)
			continue
		}
		// Redis was started with its own values for these, and must keep them.
		if slices.Contains([]string{"port", "bind", "dir", "save"}, name) {
			continue
		}
		// Sorrel is durable by default.
		if name != "appendonly" {
			wantValue(t, defaults, name, initial)
		}
		probes := []string{initial}
		if s.status != statusNotBuilt && s.accepts != "text" {
			probes = append(probes, "zz", "-999999999999", "1kb")
		}
		for _, probe := range probes {
			reply, err := redis.Do("CONFIG", "SET", name, probe)
			must(t, err)
			got := "OK"
			if err := defaults.Set([]Pair{{name, probe}}); err != nil {
				got = "ERR " + err.Error()
			}
			if got != reply.Text {
				t.Errorf("CONFIG SET %s %q:\n got %s\nwant %s", name, probe, got, reply.Text)
			}
		}
		// An alias is compared with the default too. An immutable setting refuses this.
		_ = defaults.Set([]Pair{{name, initial}})
	}
}
