package test

import (
	"strconv"
	"testing"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/server"
)

func TestLongReadsHoldUpOnlyWritersOfTheirKey(t *testing.T) {
	e := must(engine.New(engine.Options{Config: must(config.Load(nil, nil))(t)}))(t)
	reading, release := make(chan struct{}), make(chan struct{})
	e.Start(append(server.DataFamilies(), engine.Family{Commands: []engine.Command{{
		Name: "linger", Arity: 2, Flags: engine.ReadOnly | engine.LongRead, Keys: engine.OneKey(1, engine.RO),
		Run: func(c *engine.Call) error {
			k := c.Open(1, engine.ForReading)
			value := k.Value()
			k.ReadLong(func() {
				reading <- struct{}{}
				<-release
				c.Reply.Bulk(value)
			})
			return nil
		},
	}}})...)
	defer e.Close()
	send := func(command string) <-chan string {
		replies := make(chan string, 1)
		go func() {
			s, reply := e.NewSession(directConn{}), ""
			feed(e, s, []byte(command+"\r\n"), func(output []byte) { reply += string(output) })
			s.Close()
			replies <- reply
		}()
		return replies
	}
	<-send("SET k old")
	first, second := send("LINGER k"), send("LINGER k")
	<-reading
	<-reading
	writer := send("SET k new")
	for neighbour := range 10 * keyspace.Shards { // so some are in the same shard
		<-send("INCR " + strconv.Itoa(neighbour))
		if got := <-send("GET k"); got != "$3\r\nold\r\n" {
			t.Errorf("while it is being read, the key is %q", got)
		}
	}
	close(release)
	if got := <-first + <-second + <-writer + <-send("GET k"); got != "$3\r\nold\r\n$3\r\nold\r\n+OK\r\n$3\r\nnew\r\n" {
		t.Errorf("got %q", got)
	}
}
