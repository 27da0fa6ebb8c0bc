package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func allGroups() []string {
	return []string{"pipelined", "unpipelined", "large", "messaging", "bulk", "durable", "scripts", "acl", "tls", "cluster", "json", "arrays", "vectors", "search",
		"interfaces", "commands", "growth", "memory", "eviction", "latency", "persistence", "replication"}
}

type options struct {
	peers, sorrel, profile string
	searchModule           string
	groups                 []string
	pattern                *regexp.Regexp
	rounds                 int
	scale                  float64
	list                   bool
}

func parseOptions(args []string) (options, error) {
	o := options{searchModule: os.Getenv("SORREL_SEARCH_MODULE")}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&o.peers, "peers", os.Getenv("SORREL_PEERS"),
		"`directory` of the peers (default $SORREL_PEERS, or sorrel/peers in the user's cache)")
	flags.StringVar(&o.sorrel, "sorrel", "", "measure this `binary` instead of building ./cmd/sorrel")
	flags.StringVar(&o.profile, "profile", "", "save Sorrel's CPU profile of the one selected workload in this `file`")
	groups := flags.String("group", strings.Join(allGroups(), ","), "comma-separated `list` of groups")
	pattern := flags.String("run", "", "run only workloads whose name matches this `regexp`")
	flags.IntVar(&o.rounds, "rounds", 20, "rounds of 100 ms for each server")
	flags.Float64Var(&o.scale, "scale", 1, "multiply the sizes of the commands, growth, vectors, search, memory, eviction, latency and persistence groups, and of the full sync, by this")
	flags.BoolVar(&o.list, "list", false, "print the names of the selected workloads and stop")
	err := flags.Parse(args)
	switch {
	case err != nil:
		return o, err
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q; select workloads with -run", flags.Arg(0))
	case o.rounds < 1:
		return o, errors.New("-rounds must be at least 1")
	}
	if inRange := o.scale >= 0.001 && o.scale <= 10; !inRange {
		return o, errors.New("-scale must be from 0.001 to 10")
	}
	for group := range strings.SplitSeq(*groups, ",") {
		if group = strings.TrimSpace(group); !slices.Contains(allGroups(), group) {
			return o, fmt.Errorf("unknown group %q; there are %s", group, strings.Join(allGroups(), ", "))
		}
		o.groups = append(o.groups, group)
	}
	if o.pattern, err = regexp.Compile("(?i)" + *pattern); err != nil {
		return o, fmt.Errorf("-run: %w", err)
	}
	if o.peers == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return o, fmt.Errorf("pass -peers: %w", err)
		}
		o.peers = filepath.Join(cache, "sorrel", "peers")
	}
	return o, nil
}

func groupOf(id string) string {
	group, _, _ := strings.Cut(id, "/")
	return group
}

func (o options) selects(id string) bool {
	return slices.Contains(o.groups, groupOf(id)) && o.pattern.MatchString(id)
}

func (o options) scaled(n int) int { return int(float64(n) * o.scale) }
