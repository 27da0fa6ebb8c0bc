package test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// An invariant is something that writers keep true in each atomic step, over a group of
// keys, and that a reader checks in one.
type invariant struct {
	setUp func(keys []string) [][]string
	write func(rng *rand.Rand, keys []string, from, to string) [][]string
	read  func(keys []string) [][]string
	// holds is given the last reply to read's commands.
	holds func(reply client.Reply) bool
}

const (
	groupKeys = 8
	tokens    = 40
)

func atomically(commands ...[]string) [][]string {
	return slices.Concat([][]string{{"MULTI"}}, commands, [][]string{{"EXEC"}})
}

func forEachKey(name string) func(keys []string) [][]string {
	return func(keys []string) (commands [][]string) {
		for _, key := range keys {
			commands = append(commands, []string{name, key})
		}
		return atomically(commands...)
	}
}

func withAllKeys(name string) func(keys []string) [][]string {
	return func(keys []string) [][]string { return [][]string{append([]string{name}, keys...)} }
}

func fillFirstKey(name string) func(keys []string) [][]string {
	return func(keys []string) [][]string {
		command := []string{name, keys[0]}
		for i := range tokens {
			command = append(command, strconv.Itoa(i))
		}
		return [][]string{command}
	}
}

func addsUpTo(want int) func(client.Reply) bool {
	return func(reply client.Reply) bool {
		sum := 0
		for _, text := range reply.Strings() {
			n, _ := strconv.Atoi(text) // a missing key counts as zero
			sum += n
		}
		return sum == want
	}
}

func setAll(keys []string, value string) [][]string {
	command := []string{"MSET"}
	for _, key := range keys {
		command = append(command, key, value)
	}
	return [][]string{command}
}

var invariants = map[string]invariant{
	"transfer": {
		setUp: func(keys []string) [][]string { return setAll(keys, "100") },
		write: func(rng *rand.Rand, _ []string, from, to string) [][]string {
			amount := strconv.Itoa(rng.IntN(50))
			return atomically([]string{"DECRBY", from, amount}, []string{"INCRBY", to, amount})
		},
		read: withAllKeys("MGET"), holds: addsUpTo(100 * groupKeys),
	},
	// The scripts declare no keys.
	"script": {
		setUp: func(keys []string) [][]string { return setAll(keys, "100") },
		write: func(rng *rand.Rand, _ []string, from, to string) [][]string {
			const take, give = "redis.call('decr', ARGV[1]) ", "redis.call('incr', ARGV[2])"
			switch rng.IntN(3) {
			case 0:
				return atomically([]string{"DECR", from}, []string{"INCR", to})
			case 1:
				return [][]string{{"EVAL", "--!sorrel rollback\n" + take + "error('undo')", "0", from}}
			}
			return [][]string{{"EVAL", take + give, "0", from, to}}
		},
		read: withAllKeys("MGET"), holds: addsUpTo(100 * groupKeys),
	},
	"script-reads": {
		setUp: fillFirstKey("RPUSH"),
		write: func(_ *rand.Rand, _ []string, from, to string) [][]string { return [][]string{{"RPOPLPUSH", from, to}} },
		read: func(keys []string) [][]string {
			const lengths = "for i, key in ipairs(ARGV) do ARGV[i] = redis.call('llen', key) end return ARGV"
			return [][]string{append([]string{"EVAL_RO", lengths, "0"}, keys...)}
		},
		holds: addsUpTo(tokens),
	},
	"mset": {
		setUp: func(keys []string) [][]string { return setAll(keys, "0") },
		write: func(rng *rand.Rand, keys []string, _, _ string) [][]string {
			keys = slices.Clone(keys)
			rng.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
			return setAll(keys, strconv.Itoa(rng.Int()))
		},
		read:  withAllKeys("MGET"),
		holds: func(reply client.Reply) bool { return len(slices.Compact(reply.Strings())) == 1 },
	},
	"rename": {
		setUp: func(keys []string) [][]string { return setAll(keys[:1], "1") },
		write: func(_ *rand.Rand, _ []string, from, to string) [][]string { return [][]string{{"RENAME", from, to}} },
		read:  func(keys []string) [][]string { return [][]string{{"KEYS", keys[0][:len(keys[0])-1] + "?"}} },
		holds: func(reply client.Reply) bool { return len(reply.Strings()) == 1 },
	},
	"lmove": {
		setUp: fillFirstKey("RPUSH"),
		write: func(rng *rand.Rand, _ []string, from, to string) [][]string {
			if rng.IntN(4) == 0 {
				return [][]string{{"BLMOVE", from, to, "LEFT", "RIGHT", "0.001"}}
			}
			return [][]string{{"LMOVE", from, to, "LEFT", "RIGHT"}}
		},
		read: forEachKey("LLEN"), holds: addsUpTo(tokens),
	},
	"smove": {
		setUp: fillFirstKey("SADD"),
		write: func(rng *rand.Rand, _ []string, from, to string) [][]string {
			return [][]string{{"SMOVE", from, to, strconv.Itoa(rng.IntN(tokens))}}
		},
		read: forEachKey("SCARD"), holds: addsUpTo(tokens),
	},
}

// TestAtomicity runs all invariants at once on one server. A deadlock shows as a timeout.
func TestAtomicity(t *testing.T) {
	addr := sorreltest.Start(t).Addr
	rounds := 300
	if testing.Short() {
		rounds = 60
	}
	var wg sync.WaitGroup
	for name, inv := range invariants {
		keys := make([]string, groupKeys)
		for i := range keys {
			keys[i] = fmt.Sprint(name, ":", i)
		}
		if _, err := client.Connect(t, addr, 2).Pipeline(inv.setUp(keys)...); err != nil {
			t.Fatal(err)
		}
		for seed := range uint64(4) {
			conn, rng := client.Connect(t, addr, 2), rand.New(rand.NewPCG(seed, 0))
			wg.Go(func() {
				for range rounds {
					var commands [][]string
					for range 10 {
						commands = append(commands, inv.write(rng, keys, keys[rng.IntN(groupKeys)], keys[rng.IntN(groupKeys)])...)
					}
					replies, err := conn.Pipeline(append(commands, inv.read(keys)...)...)
					if err != nil || !inv.holds(replies[len(replies)-1]) {
						t.Errorf("%s: %v, error %v", name, replies, err)
						return
					}
				}
			})
		}
	}
	wg.Wait()
}
