package stress

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// node is a server and a connection from which to look at it.
type node struct {
	sorreltest.Client
	t      *testing.T
	server *server.Server
	addr   string
	scope  *scope
}

// scope is a test whose cleanups can run early. It then forgets them, so that a server which has
// been stopped does not stay on the heap and pass for a leak.
type scope struct {
	testing.TB
	cleanups []func()
}

func (s *scope) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *scope) end() {
	for _, f := range slices.Backward(s.cleanups) {
		f()
	}
	s.cleanups = nil
}

func launch(t *testing.T, opts server.Options, dir, settings string) *node {
	t.Helper()
	args := append([]string{"--dir", dir, "--save", "", "--enable-debug-command", "yes"}, strings.Fields(settings)...)
	life := &scope{TB: t}
	t.Cleanup(life.end)
	srv, err := sorreltest.Launch(life, opts, args...)
	if err != nil {
		t.Fatal(err)
	}
	addr := srv.Addresses()[0].String()
	return &node{sorreltest.Connect(life, addr), t, srv, addr, life}
}

func (n *node) stop() { n.scope.end() }

// do runs commands that must succeed, and returns the last reply.
func (n *node) do(commands ...[]string) client.Reply {
	n.t.Helper()
	replies, err := n.Pipeline(commands...)
	if err != nil {
		n.t.Fatal(err)
	}
	for i, reply := range replies {
		if reply.IsError() {
			n.t.Fatalf("%.300s: %s", client.Format(commands[i]), reply.Text)
		}
	}
	return replies[len(replies)-1]
}

func (n *node) digest() string { return n.do(words("DEBUG DIGEST")).Text }

// check has the server validate all its structures.
func (n *node) check() { n.do(words("DEBUG CHECK")) }

// settle waits until no snapshot or compaction runs or is owed.
func (n *node) settle() {
	n.t.Helper()
	busy := regexp.MustCompile(`(in_progress|scheduled):1`)
	sorreltest.Await(n.t, "the jobs to end", func() bool { return !busy.MatchString(n.Ask("INFO persistence").Text) })
}

// matches counts what some queries find, since the digest leaves indexes out.
func (n *node) matches() (counts string) {
	for _, index := range []string{"hashes", "jsons"} {
		for _, query := range []string{"*", "red", "sho*", "@tag:{blue}", "@num:[10 60]", "@geo:[2 48 60 km]", "ismissing(@tag)"} {
			counts += fmt.Sprintf(" %s", n.do([]string{"FT.SEARCH", index, query, "LIMIT", "0", "0", "DIALECT", "2", "TIMEOUT", "0"}))
		}
	}
	return counts
}

func words(command string, more ...string) []string { return append(strings.Fields(command), more...) }

func pick[T any](rng *rand.Rand, among ...T) T { return among[rng.IntN(len(among))] }
