package test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
	"github.com/sorrel-db/sorrel/test/testserver"
)

// vectorWrites returns commands that leave about two thirds of n elements in the key v.
func vectorWrites(n int, before, after string) (commands [][]string) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range n {
		values := ""
		for range 6 {
			values += fmt.Sprintf(" %.3f", rng.NormFloat64())
		}
		commands = append(commands, strings.Fields(fmt.Sprintf(`VADD v %s VALUES 6 %s e%d EF 30 SETATTR {"n":%d} %s`, before, values, i, i, after)))
		if i%3 == 2 {
			commands = append(commands, []string{"VREM", "v", fmt.Sprint("e", rng.IntN(i))})
		}
	}
	return commands
}

// vectorContents reads every element, with its links in order.
func vectorContents(t *testing.T, c *client.Conn) (lines []string) {
	var reads [][]string
	for _, name := range must(c.Call("VRANGE", "v", "-", "+"))(t).Strings() {
		reads = append(reads, []string{"VEMB", "v", name, "RAW"}, []string{"VGETATTR", "v", name}, []string{"VLINKS", "v", name})
	}
	for i, reply := range must(c.Pipeline(reads...))(t) {
		line := reply.String()
		if reads[i][0] == "VLINKS" {
			line = ""
			for _, level := range reply.Elems {
				line += fmt.Sprint(slices.Sorted(slices.Values(level.Strings())))
			}
		}
		lines = append(lines, fmt.Sprint(reads[i], line))
	}
	return lines
}

func TestVectorSetsTravelWithTheirGraphs(t *testing.T) {
	t.Parallel()
	redis := client.Connect(t, testserver.StartRedis(t).Addr, 2)
	sorrel := client.Connect(t, sorreltest.Start(t).Addr, 2)
	for _, options := range [][2]string{{"", ""}, {"", "NOQUANT M 9"}, {"", "BIN M 64"}, {"REDUCE 4", ""}} {
		for _, pair := range [][2]*client.Conn{{redis, sorrel}, {sorrel, redis}} {
			from, to := pair[0], pair[1]
			must(from.Call("DEL", "v"))(t)
			must(from.Pipeline(vectorWrites(150, options[0], options[1])...))(t)
			must(to.Call("RESTORE", "v", "0", must(from.Call("DUMP", "v"))(t).Text, "REPLACE"))(t)
			want, got := vectorContents(t, from), vectorContents(t, to)
			if len(want) < 200 || !slices.Equal(got, want) {
				t.Fatalf("%q, to Redis = %v: %d lines became %d, or they differ", options, to == redis, len(want), len(got))
			}
			// The copy must be fit for further changes, and for the way back.
			must(to.Pipeline(vectorWrites(200, options[0], options[1])[100:]...))(t)
			must(from.Call("RESTORE", "v", "0", must(to.Call("DUMP", "v"))(t).Text, "REPLACE"))(t)
		}
	}
}

// Searches run without their key's shard, so the race detector and poisoned memory show any
// change that does not wait for them.
func TestVectorSearchesAmongChanges(t *testing.T) {
	t.Parallel()
	addr := sorreltest.Start(t).Addr
	writer := sorreltest.Connect(t, addr)
	must(writer.Pipeline(vectorWrites(400, "", "")...))(t)
	payload := must(writer.Call("DUMP", "v"))(t).Text
	var readers sync.WaitGroup
	done := make(chan struct{})
	defer readers.Wait()
	defer close(done)
	for range 3 {
		c := client.Connect(t, addr, 2)
		readers.Go(func() {
			for {
				reply, err := c.Call("VSIM", "v", "VALUES", "6", "1", "2", "3", "4", "5", "6", "FILTER", ".n >= 0", "WITHATTRIBS")
				if got := reply.Strings(); err != nil || len(got) != 0 && (len(got) != 20 || got[1] != `{"n":`+got[0][1:]+"}") {
					t.Errorf("got %v, %v", reply, err)
					return
				}
				select {
				case <-done:
					return
				default:
				}
			}
		})
	}
	for i := range 60 {
		change := [][]string{
			{"VREM", "v", "e" + strconv.Itoa(i)}, {"DEL", "v"}, {"FLUSHALL"}, {"RENAME", "v", "w"}, {"PEXPIRE", "v", "0"},
			{"EVAL", "return redis.call('DEL', 'v')", "0"},
		}[i%6]
		must(writer.Call(change...))(t)
		must(writer.Call("RESTORE", "v", "0", payload, "REPLACE"))(t)
		must(writer.Call("VSIM", "v", "ELE", "e399"))(t)
	}
}
