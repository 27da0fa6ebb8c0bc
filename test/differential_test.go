package test

import (
	"cmp"
	"flag"
	"fmt"
	"testing"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/differential"
	"github.com/sorrel-db/sorrel/test/sorreltest"
	"github.com/sorrel-db/sorrel/test/testserver"
)

var (
	seed  = flag.Uint64("seed", 1, "seed of the random commands")
	steps = flag.Int("steps", 5000, "random steps per family and protocol; a fifth of it with -short")
)

func TestDifferential(t *testing.T) {
	catalog, err := differential.Load()
	if err != nil {
		t.Fatal(err)
	}
	catalog = catalog.WithoutModules()
	count := *steps
	if testing.Short() {
		count /= 5
	}
	for _, family := range append(catalog.Families(), "") {
		for _, protocol := range []int{2, 3} {
			t.Run(fmt.Sprintf("%s/resp%d", cmp.Or(family, "mixed"), protocol), func(t *testing.T) {
				t.Parallel()
				redis := client.Connect(t, testserver.StartRedis(t).Addr, protocol)
				sorrel := client.Connect(t, sorreltest.Start(t).Addr, protocol)
				options := differential.Options{Seed: *seed, Family: family, Mutation: differential.DefaultMutation}
				if err := catalog.Compare(sorrel, redis, options, count); err != nil {
					t.Error(err)
				}
			})
		}
	}
}
