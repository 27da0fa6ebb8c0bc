package clusteradmin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/sorrel-db/sorrel/internal/cli/display"
	"github.com/sorrel-db/sorrel/internal/cli/topology"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// health is what one node says of itself.
type health struct {
	keys, memory string
	// state is a word for a table, and fault a sentence, empty if all is well.
	state, fault string
}

// survey is a seed's view of a cluster, with what each node has said.
type survey struct {
	topology.Map
	health []health
	faults []string
}

func (t *Tool) survey(ctx context.Context, seed string) (survey, error) {
	m, err := t.Nodes.Map(ctx, seed)
	if err != nil {
		return survey{}, err
	}
	s := survey{Map: m, health: make([]health, len(m))}
	var asking sync.WaitGroup
	for i, n := range m {
		asking.Go(func() { s.health[i] = t.examine(ctx, m, n) })
	}
	asking.Wait()
	if unowned := m.Unowned(); len(unowned) > 0 {
		s.faults = append(s.faults, "slots "+topology.Brief(unowned)+" have no owner")
	}
	for _, h := range s.health {
		if h.fault != "" {
			s.faults = append(s.faults, h.fault)
		}
	}
	return s, context.Cause(ctx)
}

func (t *Tool) examine(ctx context.Context, m topology.Map, n *topology.Node) health {
	if n.Down {
		return health{state: "down", fault: n.Addr + " is down"}
	}
	view, err := t.Nodes.Map(ctx, n.Addr)
	if err != nil {
		return health{state: "unreachable", fault: err.Error()}
	}
	replies, err := t.Nodes.Pipeline(ctx, n.Addr, []string{"CLUSTER", "INFO"}, []string{"INFO"}, []string{"DBSIZE"})
	if err != nil {
		return health{state: "unreachable", fault: err.Error()}
	} else if err := cmp.Or(replies[0].Err(), replies[1].Err(), replies[2].Err()); err != nil {
		return health{state: "refusing", fault: n.Addr + ": " + err.Error()}
	}
	memory, _ := strconv.ParseInt(topology.Field(replies[1], "used_memory"), 10, 64)
	h := health{keys: replies[2].Text, memory: display.Bytes(memory), state: "ok"}
	switch self := view.Self(); {
	case self.ID != n.ID:
		h.state, h.fault = "replaced", "another node answers at "+n.Addr
	case !view.Agrees(m):
		h.state, h.fault = "disagreeing", n.Addr+" and "+m.Self().Addr+" see different layouts"
	case topology.Field(replies[0], "cluster_state") != "ok":
		h.state, h.fault = "not serving", n.Addr+" says that the cluster is down"
	case len(self.Open) > 0:
		h.state, h.fault = "open slots", n.Addr+" has slots that are half moved: "+strings.Join(self.Open, " ")
	case !n.IsPrimary() && topology.Field(replies[1], "master_link_status") != "up":
		h.state, h.fault = "syncing", n.Addr+" is not in step with its primary"
	}
	return h
}

// warn names the shards that one failure would take away.
func (t *Tool) warn(m topology.Map) {
	var bare, crowded []string
	for _, n := range m.Owners() {
		if replicas := m.ReplicasOf(n).Where(isUp); len(replicas) == 0 {
			bare = append(bare, n.Addr)
		} else if !slices.ContainsFunc(replicas, func(r *topology.Node) bool { return r.Host() != n.Host() }) {
			crowded = append(crowded, n.Addr)
		}
	}
	if len(bare) > 0 {
		t.Say("Note: no replica for %s.", strings.Join(bare, ", "))
	}
	if len(crowded) > 0 {
		t.Say("Note: no replica on another host for %s.", strings.Join(crowded, ", "))
	}
}

// Check asks every node, and fails if anything is wrong.
func (t *Tool) Check(ctx context.Context, seed string) error {
	s, err := t.survey(ctx, seed)
	if err != nil {
		return err
	}
	for _, fault := range s.faults {
		t.Say("Fault: %s.", fault)
	}
	if t.warn(s.Map); len(s.faults) > 0 {
		return fmt.Errorf("faults found: %d", len(s.faults))
	}
	t.Say("All %d nodes agree, and all %d slots are served.", len(s.Map), slots.Count)
	return nil
}

// Status writes a table of the nodes, each replica under its primary.
func (t *Tool) Status(ctx context.Context, seed string) error {
	s, err := t.survey(ctx, seed)
	if err != nil {
		return err
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NODE\tID\tROLE\tSTATE\tKEYS\tMEMORY\tSLOTS")
	row := func(n *topology.Node) {
		h, indent, role, owned := s.health[slices.Index(s.Map, n)], "  ", "replica", ""
		if n.IsPrimary() {
			indent, role, owned = "", "primary", strings.TrimSuffix(fmt.Sprint(n.Slots.Count(), ": ", topology.Brief(n.Slots)), ": ")
		}
		fmt.Fprintf(table, "%s%s\t%.8s\t%s\t%s\t%s\t%s\t%s\n", indent, n.Addr, n.ID, role, h.state, cmp.Or(h.keys, "-"), cmp.Or(h.memory, "-"), owned)
	}
	for _, n := range s.Where(func(n *topology.Node) bool { return s.ByID(n.PrimaryID) == nil }) {
		row(n)
		for _, replica := range s.ReplicasOf(n) {
			row(replica)
		}
	}
	err = table.Flush()
	for line := range strings.Lines(text.String()) {
		t.Say("%s", strings.TrimRight(line, " \n"))
	}
	if unowned := s.Unowned(); len(unowned) > 0 {
		t.Say("Slots without an owner: %s", topology.Brief(unowned))
	}
	return err
}
