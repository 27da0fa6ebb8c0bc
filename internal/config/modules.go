package config

import (
	"fmt"
	"slices"
	"strings"
)

// settingPrefixes maps the file of each built-in module, without "lib" and its extension, to
// how the names of its settings start.
var settingPrefixes = map[string][]string{
	"rejson":          nil,
	"redisjson":       nil,
	"redisearch":      {"search-"},
	"redistimeseries": {"ts-"},
	"redisbloom":      {"bf-", "cf-"},
	"rebloom":         {"bf-", "cf-"},
}

// loadModule accepts the file of a module that is built in, without opening it. The
// arguments are pairs that name its settings: RETENTION_POLICY is ts-retention-policy.
func (l *loader) loadModule(at position, file string, args []string) error {
	base := strings.ToLower(file[strings.LastIndexAny(file, `/\`)+1:])
	stem, _, _ := strings.Cut(strings.TrimPrefix(base, "lib"), ".")
	prefixes, builtIn := settingPrefixes[stem]
	if !builtIn {
		return fmt.Errorf("loadmodule: Sorrel cannot load %.200q; only search, JSON, time series and Bloom filters are built in", base)
	}
	for pair := range slices.Chunk(args, 2) {
		name := l.table.moduleSetting(prefixes, pair[0])
		if name == "" {
			return fmt.Errorf("loadmodule: %s has no argument %.200q", base, pair[0])
		}
		if err := l.loadLine(at, append([]string{name}, pair[1:]...)); err != nil {
			return fmt.Errorf("loadmodule: %w", err)
		}
	}
	return nil
}

// moduleSetting returns the name of the setting that a module's argument stands for, or "".
func (t *table) moduleSetting(prefixes []string, argument string) string {
	word := strings.ReplaceAll(strings.ToLower(argument), "_", "-")
	if word == "chunk-type" {
		word = "encoding" // its older name
	}
	for _, prefix := range prefixes {
		if name := prefix + strings.TrimPrefix(word, prefix); t.find(name) != nil {
			return name
		}
	}
	for _, s := range searchSettings(new(Config)) {
		if slices.Contains(prefixes, "search-") && strings.EqualFold(SearchArgument(s.name), argument) {
			return s.name
		}
	}
	return ""
}
