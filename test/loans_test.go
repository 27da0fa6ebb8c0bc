package test

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// Long strings are sent from where they are stored, after their lock has been released.
func TestLongRepliesShowTheValueAsItWas(t *testing.T) {
	addr := sorreltest.Start(t).Addr
	var wg sync.WaitGroup
	for _, size := range []int{16 << 10, 200 << 10, 9 << 20} {
		key := strconv.Itoa(size)
		for _, letters := range []string{"ab", "cd"} {
			conn, a, b := client.Connect(t, addr, 2), strings.Repeat(letters[:1], size), strings.Repeat(letters[1:], size)
			wg.Go(func() {
				for range min(20<<20/size, 100) {
					replies, err := conn.Pipeline([]string{"SET", key, a}, []string{"MGET", key, key}, []string{"SETRANGE", key, "0", b},
						[]string{"GET", key}, []string{"SET", key, a, "GET"}, []string{"GETDEL", key}, []string{"MGET", key})
					if err != nil {
						t.Error(err)
						return
					}
					for _, value := range append(replies[1].Strings(), replies[3].Text, replies[4].Text, replies[5].Text) {
						if value != "" && strings.Count(value, value[:1]) != size {
							t.Errorf("a value of %d bytes is mixed", size)
						}
					}
				}
			})
		}
	}
	wg.Wait()

	conn, old := client.Connect(t, addr, 2), strings.Repeat("x", 20<<10)
	replies, err := conn.Pipeline([]string{"SET", "k", old}, []string{"GET", "k"}, []string{"SETRANGE", "k", "0", "y"}, []string{"GET", "k"})
	if err != nil || replies[1].Text != old || replies[3].Text != "y"+old[1:] {
		t.Errorf("a write shows in the reply before it, or not in the one after; error %v", err)
	}
}

func TestUnreadLongRepliesKeepTheirValuesUntilTheyHaveGone(t *testing.T) {
	const size, gets = 4 << 20, 12
	addr, old := sorreltest.Start(t).Addr, strings.Repeat("x", size)
	c, late, vanishing := sorreltest.Connect(t, addr), sorreltest.Connect(t, addr), sorreltest.Connect(t, addr)
	empty := c.Info("used_memory")
	c.Expect("SET k "+old, "OK")
	for _, reader := range []sorreltest.Client{late, vanishing} {
		reader.Post(append(slices.Repeat([]string{"GET k"}, gets), "INCR done")...)
	}
	sorreltest.Await(t, "the reads to run", func() bool { return c.Ask("GET done").Text == "2" })
	c.Expect("SETRANGE k 0 y", strconv.Itoa(size))
	c.Expect("SET k "+strings.Repeat("z", size), "OK")
	c.Expect("DEL k", "1")
	for range gets {
		if late.Next().Text != old {
			t.Fatal("a reply shows a later write")
		}
	}
	_ = vanishing.Close()
	sorreltest.Await(t, "the value to be freed", func() bool { return c.Info("used_memory") < empty+size/2 })
}
