package view

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/resp"
)

// WriteAddress answers SENTINEL GET-MASTER-ADDR-BY-NAME.
func (g *Group) WriteAddress(w *resp.Writer) {
	w.Array(2)
	w.BulkString(g.Writable.Host)
	w.BulkInt(int64(g.Writable.Port))
}

// WritePrimary answers SENTINEL MASTER.
func (g *Group) WritePrimary(w *resp.Writer) {
	f := serverFields(g.Name, "master", &g.Primary)
	f.add("config-epoch", strconv.FormatUint(g.ConfigEpoch, 10))
	f.int("num-slaves", int64(len(g.Replicas)))
	f.int("num-other-sentinels", int64(len(g.Peers)))
	f.int("quorum", g.Quorum)
	f.int("failover-timeout", g.FailoverTimeoutMs)
	f.int("parallel-syncs", g.ParallelSyncs)
	f.addIfSet("notification-script", g.NotificationScript)
	f.addIfSet("client-reconfig-script", g.ReconfigScript)
	f.write(w)
}

// WriteReplicas answers SENTINEL REPLICAS.
func (g *Group) WriteReplicas(w *resp.Writer) {
	mark, n := w.Begin(), 0
	for _, r := range g.Replicas {
		if r.Hidden {
			continue
		}
		f := serverFields(r.String(), "slave", &r.Server)
		f.int("master-link-down-time", r.LinkDownAge)
		f.add("master-link-status", either(r.LinkUp, "ok", "err"))
		f.add("master-host", cmp.Or(r.Follows.Host, "?"))
		f.int("master-port", int64(r.Follows.Port))
		f.int("slave-priority", r.Priority)
		f.int("slave-repl-offset", r.Offset)
		f.int("replica-announced", 1)
		f.write(w)
		n++
	}
	w.EndArray(mark, n)
}

// WritePeers answers SENTINEL SENTINELS.
func (g *Group) WritePeers(w *resp.Writer) {
	w.Array(len(g.Peers))
	for _, p := range g.Peers {
		f := nodeFields(p.RunID, "sentinel", &p.Node)
		f.int("last-hello-message", p.HelloAge)
		f.add("voted-leader", cmp.Or(p.VotedFor, "?"))
		f.add("voted-leader-epoch", strconv.FormatUint(p.VoteEpoch, 10))
		f.write(w)
	}
}

func serverFields(name, kind string, s *Server) fields {
	f := nodeFields(name, kind, &s.Node)
	f.int("info-refresh", s.InfoAge)
	f.add("role-reported", either(s.ClaimsPrimary, "master", "slave"))
	f.int("role-reported-time", s.RoleAge)
	return f
}

func nodeFields(name, kind string, n *Node) fields {
	flags := either(n.SDown, "s_down,", "") + either(n.ODown, "o_down,", "") + kind + either(n.Disconnected, ",disconnected", "")
	f := fields{"name", name, "ip", n.Host, "port", strconv.Itoa(n.Port), "runid", n.RunID}
	f.add("flags", strings.Join(append([]string{flags}, n.Flags...), ","))
	f.int("link-pending-commands", int64(n.PendingCommands))
	f.int("link-refcount", 1)
	f.addIfSet("failover-state", n.FailoverState)
	f.int("last-ping-sent", n.PingSentAge)
	f.int("last-ok-ping-reply", n.ValidReplyAge)
	f.int("last-ping-reply", n.ReplyAge)
	if n.SDown {
		f.int("s-down-time", n.SDownAge)
	}
	if n.ODown {
		f.int("o-down-time", n.ODownAge)
	}
	f.int("down-after-milliseconds", n.DownAfterMs)
	return f
}

// fields are alternating names and values.
type fields []string

func (f *fields) add(name, value string)   { *f = append(*f, name, value) }
func (f *fields) int(name string, n int64) { f.add(name, strconv.FormatInt(n, 10)) }

func (f *fields) addIfSet(name, value string) {
	if value != "" {
		f.add(name, value)
	}
}

func (f *fields) write(w *resp.Writer) { WritePairs(w, *f) }

// WritePairs writes alternating names and values as a map of strings.
func WritePairs(w *resp.Writer, pairs []string) {
	w.Map(len(pairs) / 2)
	for _, text := range pairs {
		w.BulkString(text)
	}
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}
