package stress

import (
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/sorrel-db/sorrel/internal/engine"
)

var passes = flag.Int("passes", 1, "how often TestEveryCommand goes through the table in each way")

// leftOut reports whether a command would reach for a host or a path, or end the server.
func leftOut(name string) bool {
	return slices.Contains([]string{"replicaof", "slaveof", "failover", "cluster|meet", "module|load", "module|loadex", "shutdown"}, name)
}

// TestEveryCommand gives every row random arguments: directly, in a transaction and from a script.
func TestEveryCommand(t *testing.T) {
	t.Parallel()
	const parts = 4
	called, accepted := map[string]bool{}, map[string]bool{}
	for episode := range *passes * parts {
		t.Run(strconv.Itoa(episode), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(*seed, uint64(episode)))
			s := newSubject(t, rng, (episode+episode/parts)%parts == 3)
			for _, i := range rng.Perm(len(s.rows)) {
				for how := range ways {
					if cmd := s.rows[i]; i%parts == episode%parts && (!testing.Short() || how == way(i)%ways) {
						ok := s.try(cmd, how)
						called[cmd.FullName()], accepted[cmd.FullName()] = true, accepted[cmd.FullName()] || ok
					}
				}
			}
			s.compareWithFiles()
		})
	}
	maps.DeleteFunc(called, func(name string, _ bool) bool { return accepted[name] })
	t.Logf("refused every time: %v", slices.Sorted(maps.Keys(called)))
	if len(called) > len(accepted)*2/3 {
		t.Errorf("%d of %d commands never got past their checks", len(called), len(accepted))
	}
}

// FuzzCommands runs a few commands of one family, so that they meet each other's results.
func FuzzCommands(f *testing.F) {
	f.Add(uint64(1), []byte{})
	f.Add(uint64(2), []byte("steers the first choices"))
	f.Fuzz(func(t *testing.T, seed uint64, input []byte) {
		rng := rand.New(&choices{input, rand.NewPCG(seed, 0)})
		s := newSubject(t, rng, false)
		s.tryFamily(pick(rng, s.rows...).Group(), 100)
		s.compareWithFiles()
	})
}

// TestFamilies is FuzzCommands for each family in turn, and for longer.
func TestFamilies(t *testing.T) {
	if *passes == 1 {
		t.Skip("this test runs with -passes 2 or more")
	}
	families := slices.Sorted(maps.Keys(fixtureKeys()))
	for episode := range *passes * len(families) {
		family := families[episode%len(families)]
		t.Run(family+strconv.Itoa(episode), func(t *testing.T) {
			s := newSubject(t, rand.New(rand.NewPCG(*seed, uint64(episode))), episode/len(families)%4 == 1)
			s.tryFamily(family, 300)
			s.compareWithFiles()
		})
	}
}

// tryFamily mixes in RESTORE, whose damaged payloads give the family's commands odd values to work on.
func (s *subject) tryFamily(family string, steps int) {
	rows := slices.DeleteFunc(slices.Clone(s.rows), func(cmd *engine.Command) bool { return cmd.Group() != family })
	for range steps {
		if payloads := s.values[family+" payload"]; payloads != nil && s.oneIn(8) {
			s.run(s.row("restore"), words("RESTORE", pick(s.rng, s.values[family+" key"]...), "0", s.damagePayload(pick(s.rng, payloads...)), "REPLACE"), directly)
		}
		s.try(pick(s.rng, rows...), way(s.rng.IntN(int(ways))))
	}
}
