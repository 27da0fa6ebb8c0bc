package test

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// consumeUntilDestroyed reads and acknowledges new entries until the group is gone.
func consumeUntilDestroyed(conn *client.Conn, name string, count int, received func(key, id string)) error {
	for {
		reply, err := conn.Do("XREADGROUP", "GROUP", "g", name, "COUNT", strconv.Itoa(count), "BLOCK", "0", "STREAMS", "a", "b", ">", ">")
		if err != nil || reply.IsError() {
			return err
		}
		for _, stream := range reply.Elems {
			for _, entry := range stream.Elems[1].Elems {
				key, id := stream.Elems[0].Text, entry.Elems[0].Text
				if acked, err := conn.Do("XACK", key, "g", id); err != nil || acked.Text != "1" {
					return fmt.Errorf("acknowledging %s of %s gives %v, %w", id, key, acked, err)
				}
				received(key, id)
			}
		}
	}
}

func TestRacingConsumersReceiveEachEntryOnce(t *testing.T) {
	const consumers, perStream = 8, 1500
	addr := sorreltest.Start(t).Addr
	admin := client.Connect(t, addr, 2)
	if _, err := admin.Pipeline([]string{"XGROUP", "CREATE", "a", "g", "$", "MKSTREAM"}, []string{"XGROUP", "CREATE", "b", "g", "$", "MKSTREAM"}); err != nil {
		t.Fatal(err)
	}
	var clients sync.WaitGroup
	received := make(chan string, 2*perStream*consumers)
	for i := range consumers {
		conn := client.Connect(t, addr, 2)
		clients.Go(func() {
			if err := consumeUntilDestroyed(conn, strconv.Itoa(i), 1+i%3, func(key, id string) { received <- key + " " + id }); err != nil {
				t.Error(err)
			}
		})
	}
	for _, key := range []string{"a", "b"} {
		conn := client.Connect(t, addr, 2)
		clients.Go(func() {
			add := []string{"XADD", key, "*", "f", "v"}
			for range perStream / 3 {
				if _, err := conn.Pipeline(add, add, add); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	seen := map[string]bool{}
	for deadline := time.After(time.Minute); len(seen) < 2*perStream && !t.Failed(); {
		select {
		case entry := <-received:
			if seen[entry] {
				t.Errorf("%s was delivered twice", entry)
			}
			seen[entry] = true
		case <-deadline:
			t.Errorf("only %d entries were delivered", len(seen))
		}
	}
	if _, err := admin.Call("XGROUP", "DESTROY", "a", "g"); err != nil {
		t.Error(err)
	}
	if clients.Wait(); len(received) > 0 {
		t.Errorf("%s was delivered twice", <-received)
	}
}

func TestBlockedReaderClaimsAnEntryOnceItIsIdle(t *testing.T) {
	var now atomic.Int64
	now.Store(1_000_000)
	conn := client.Connect(t, sorreltest.StartWith(t, server.Options{Clock: func() time.Time { return time.UnixMilli(now.Load()) }}).Addr, 2)
	// The replies before a blocked command are sent once it has blocked.
	_, err := conn.Write(client.Encode(
		[]string{"XADD", "s", "1", "f", "v"},
		[]string{"XGROUP", "CREATE", "s", "g", "0"},
		[]string{"XREADGROUP", "GROUP", "g", "a", "STREAMS", "s", ">"},
		[]string{"XREADGROUP", "GROUP", "g", "b", "BLOCK", "0", "CLAIM", "5000", "STREAMS", "s", ">"},
	))
	var reply client.Reply
	for i := 0; i < 4 && err == nil; i++ {
		if i == 3 {
			now.Add(6000)
		}
		reply, err = conn.Receive()
	}
	if want := `[["s", [["1-0", ["f", "v"], :6000, :1]]]]`; err != nil || reply.String() != want {
		t.Errorf("got %v, %v, want %s", reply, err, want)
	}
}
