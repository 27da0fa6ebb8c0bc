package config

import (
	"os"
	"slices"
	"strings"
)

// A topic is a section of the reference page.
type topic struct {
	title    string
	settings []*setting
}

// A table holds every setting, bound to a draft that only the table changes.
type table struct {
	draft    Config
	topics   []topic
	settings []*setting
	byName   map[string]*setting // aliases too
}

// newTable returns the defaults of a server started in startDir.
func newTable(startDir string) *table {
	t := &table{draft: Config{Dir: startDir}, byName: map[string]*setting{}}
	c := &t.draft
	t.topics = []topic{
		{"Network", networkSettings(c)},
		{"Clients", clientSettings(c)},
		{"Security", securitySettings(c)},
		{"TLS", tlsSettings(c)},
		{"Process and log", processSettings(c)},
		{"Monitoring", monitoringSettings(c)},
		{"Data", dataSettings(c)},
		{"Time series", seriesSettings(&c.Series)},
		{"Bloom and cuckoo filters", filterSettings(c)},
		{"Search", searchSettings(c)},
		{"Memory", memorySettings(c)},
		{"Persistence", persistenceSettings(c)},
		{"Replication", replicationSettings(c)},
		{"Cluster", clusterSettings(c)},
		{"Failover group", groupSettings(&c.Group)},
		{"Redis's internals", internalSettings(c)},
	}
	for _, topic := range t.topics {
		for _, s := range topic.settings {
			t.add(s)
		}
	}
	return t
}

// add panics on a faulty declaration, which any test of the package then shows.
func (t *table) add(s *setting) {
	for _, name := range s.names() {
		if t.byName[name] != nil {
			panic("config: " + name + " is declared twice")
		}
		t.byName[name] = s
	}
	t.settings = append(t.settings, s)
	if s.initial == "" {
		return
	}
	if err := s.parse(s.initial); err != nil {
		panic("config: the default of " + s.name + ": " + err.Error())
	}
}

// find returns the setting with a name or alias in any letter case, or nil.
func (t *table) find(name string) *setting { return t.byName[strings.ToLower(name)] }

// config returns a copy of the draft. A shallow one is enough, because parsers
// replace a slice and never write into it.
func (t *table) config(beingGiven ...*setting) *Config {
	c, limit := t.draft, t.find("maxmemory")
	c.MaxMemoryGiven = limit.given || slices.Contains(beingGiven, limit)
	return &c
}

// workingDirectory falls back on "." where the directory has no name any more.
func workingDirectory() string {
	dir, err := os.Getwd()
	if err != nil {
		return "."
	}
	return dir
}
