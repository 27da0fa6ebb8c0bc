package differential

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/test/client"
)

// Key names one key of one database.
type Key struct {
	DB   int
	Name string
}

// DataSet maps each key to a rendering of its type, deadline and contents.
// Two data sets are comparable if they were read in the same protocol.
type DataSet map[Key]string

var databaseLine = regexp.MustCompile(`(?m)^db(\d+):`)

// Dump reads every key of a server that nobody is writing to. It leaves database 0 selected.
func (c *Catalog) Dump(conn *client.Conn) (DataSet, error) {
	info, err := conn.Call("INFO", "keyspace")
	if err != nil {
		return nil, err
	}
	data := DataSet{}
	for _, match := range databaseLine.FindAllStringSubmatch(info.Text, -1) {
		db, err := strconv.Atoi(match[1])
		if err != nil {
			return nil, err
		}
		if _, err := conn.Call("SELECT", match[1]); err != nil {
			return nil, err
		}
		keys, err := conn.Call("KEYS", "*")
		if err != nil {
			return nil, err
		}
		for _, name := range keys.Strings() {
			if data[Key{db, name}], err = c.readKey(conn, name); err != nil {
				return nil, err
			}
		}
	}
	_, err = conn.Call("SELECT", "0")
	return data, err
}

func (c *Catalog) readKey(conn *client.Conn, name string) (string, error) {
	head, err := conn.Pipeline([]string{"TYPE", name}, []string{"PEXPIRETIME", name})
	if err != nil {
		return "", err
	}
	readers := c.readers[head[0].Text]
	if readers == nil || head[1].IsError() {
		return "", fmt.Errorf("no family has a read line for key %q, of type %v and deadline %v", name, head[0], head[1])
	}
	texts := []string{head[0].Text, "deadline" + head[1].String()}
	e := &expansion{random: rand.New(rand.NewPCG(0, 0)), bound: map[string][]string{"key": {name}}}
	for i, reader := range readers {
		reply, err := conn.Call(reader.args(e)...)
		if err != nil {
			return "", err
		}
		reply = reader.rule.Normalize(reply)
		if i == 0 {
			e.bound["elements"], e.bound["count"] = reply.Strings(), []string{strconv.Itoa(len(reply.Elems))}
		}
		texts = append(texts, reply.String())
	}
	return strings.Join(texts, " "), nil
}

// Differences returns, in order, the keys that one data set lacks or that differ.
func (d DataSet) Differences(other DataSet) []Key {
	both := DataSet{}
	maps.Copy(both, d)
	maps.Copy(both, other)
	maps.DeleteFunc(both, func(key Key, _ string) bool { return d[key] == other[key] })
	return slices.SortedFunc(maps.Keys(both), func(a, b Key) int {
		if a.DB != b.DB {
			return a.DB - b.DB
		}
		return strings.Compare(a.Name, b.Name)
	})
}
