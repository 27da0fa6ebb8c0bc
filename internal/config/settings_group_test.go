package config

import (
	"slices"
	"strings"
	"testing"
)

func TestGroupSettings(t *testing.T) {
	store, err := Load(strings.Fields("--group main --group-members a:7001,[::1]:7002@9, b:7003"), nil)
	if err != nil {
		t.Fatal(err)
	}
	c := store.Current()
	if want := []GroupMember{{"a", 7001, 17001}, {"::1", 7002, 9}, {"b", 7003, 17003}}; !slices.Equal(c.Group.Members, want) || c.Cluster.NodeTimeoutMs != groupNodeTimeoutMs {
		t.Errorf("got %v and the timeout %d", c.Group.Members, c.Cluster.NodeTimeoutMs)
	}
	for args, want := range map[string]string{
		"--group main":                                        "needs both",
		"--group-members a:1":                                 "needs both",
		"--group main --group-members a":                      "host:port",
		"--group main --group-members :1":                     "host:port",
		"--group main --group-members a:1@0":                  "host:port",
		"--group main --group-members a:60000":                "above 55535",
		"--group main --group-members a:1,a:1":                "twice",
		"--group main --group-members a:1 --replicaof b 1":    "chooses its own",
		"--group m --group-members a:1 --cluster-enabled yes": "chooses its own",
	} {
		if _, err := Load(strings.Fields(args), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func FuzzGroupMember(f *testing.F) {
	f.Add("a:1")
	f.Add("[::1]:7002@9")
	f.Fuzz(func(t *testing.T, text string) {
		if m, err := parseGroupMember(text); err == nil {
			if again, err := parseGroupMember(m.String()); err != nil || again != m {
				t.Errorf("%q is written as %q, which reads as %v, %v", text, m, again, err)
			}
		}
	})
}
