// Package topology is the command-line tools' view of a cluster, Sorrel's or Redis's: its nodes and
// slots as CLUSTER NODES gives them, and connections to those nodes.
package topology

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// Node is one line of CLUSTER NODES.
type Node struct {
	ID, Addr, BusPort string
	// PrimaryID is empty for a primary.
	PrimaryID string
	// Self marks the node that was asked. Down marks one that has failed or is suspected of it.
	Self, Down bool
	Slots      layout.Ranges
	// Open lists the slots that are being moved key by key. A node tells only its own.
	Open []string
}

// IsPrimary reports whether the node follows no other.
func (n *Node) IsPrimary() bool { return n.PrimaryID == "" }

// Host returns the node's address without the port.
func (n *Node) Host() string {
	host, _, _ := net.SplitHostPort(n.Addr)
	return host
}

// Map is a cluster as one node sees it: primaries in the order of their slots, then the rest by address.
type Map []*Node

// Parse reads the reply to CLUSTER NODES of the node at an address. Nodes that are still shaking
// hands are left out.
func Parse(text, asked string) (m Map, _ error) {
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) > 2 && strings.Contains(fields[2], "handshake") {
			continue
		}
		n, err := parseNode(fields)
		if err != nil {
			return nil, fmt.Errorf("%w in the line %.200q of CLUSTER NODES", err, line)
		}
		m = append(m, n)
	}
	self := m.Self()
	if self == nil {
		return nil, errors.New("CLUSTER NODES does not mark the node itself")
	} else if len(m) == 1 || self.Host() == "" { // a node learns its address from others
		self.Addr = asked
	}
	first := func(n *Node) slots.Slot {
		if len(n.Slots) == 0 {
			return slots.Count
		}
		return n.Slots[0].First
	}
	slices.SortFunc(m, func(a, b *Node) int {
		return cmp.Or(cmp.Compare(first(a), first(b)), cmp.Compare(a.Addr, b.Addr), cmp.Compare(a.ID, b.ID))
	})
	return m, nil
}

func parseNode(fields []string) (_ *Node, err error) {
	const slotsAt = 8
	if len(fields) < slotsAt {
		return nil, errors.New("too few fields")
	}
	endpoint, _, _ := strings.Cut(fields[1], ",")
	endpoint, busPort, _ := strings.Cut(endpoint, "@")
	colon := strings.LastIndexByte(endpoint, ':')
	if colon < 0 {
		return nil, errors.New("no port")
	}
	flags := strings.Split(fields[2], ",")
	n := &Node{
		ID: fields[0], Addr: net.JoinHostPort(strings.Trim(endpoint[:colon], "[]"), endpoint[colon+1:]), BusPort: busPort,
		Self: slices.Contains(flags, "myself"),
		Down: slices.ContainsFunc(flags, func(flag string) bool { return flag == "fail" || flag == "fail?" || flag == "noaddr" }),
	}
	if slices.Contains(flags, "slave") {
		n.PrimaryID = fields[3]
	}
	var owned []string
	for _, field := range fields[slotsAt:] {
		if field[0] == '[' {
			n.Open = append(n.Open, field)
		} else {
			owned = append(owned, field)
		}
	}
	n.Slots, err = ParseSlots(strings.Join(owned, " "))
	return n, err
}

// ParseSlots reads slots and ranges of them, such as "0-99,512", between commas or spaces.
func ParseSlots(text string) (layout.Ranges, error) {
	var ranges []layout.Range
	for _, part := range strings.Fields(strings.ReplaceAll(text, ",", " ")) {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.ParseUint(from, 10, 16)
		last, err2 := strconv.ParseUint(to, 10, 16)
		if err1 != nil || err2 != nil || first > last || last >= slots.Count {
			return nil, fmt.Errorf("%.40q is not a slot or an ascending range within 0-%d", part, slots.Count-1)
		}
		ranges = append(ranges, layout.Range{First: slots.Slot(first), Last: slots.Slot(last)})
	}
	return layout.RangesOf(ranges...), nil
}

// Where returns the nodes that meet a condition.
func (m Map) Where(met func(*Node) bool) Map {
	return slices.DeleteFunc(slices.Clone(m), func(n *Node) bool { return !met(n) })
}

func (m Map) first(met func(*Node) bool) *Node {
	if i := slices.IndexFunc(m, met); i >= 0 {
		return m[i]
	}
	return nil
}

// Self returns the node that was asked.
func (m Map) Self() *Node { return m.first(func(n *Node) bool { return n.Self }) }

// ByID returns a node, or nil.
func (m Map) ByID(id string) *Node { return m.first(func(n *Node) bool { return n.ID == id }) }

// Owners returns the primaries that have slots.
func (m Map) Owners() Map {
	return m.Where(func(n *Node) bool { return n.IsPrimary() && len(n.Slots) > 0 })
}

// ReplicasOf returns a primary's replicas.
func (m Map) ReplicasOf(primary *Node) Map {
	return m.Where(func(n *Node) bool { return n.PrimaryID == primary.ID })
}

// Unowned returns the slots that have no owner.
func (m Map) Unowned() layout.Ranges {
	rest := layout.Ranges{{Last: slots.Count - 1}}
	for _, n := range m {
		rest = rest.Minus(n.Slots)
	}
	return rest
}

// Agrees reports whether two maps have the same nodes, in the same roles and with the same slots.
func (m Map) Agrees(other Map) bool {
	return len(m) == len(other) && !slices.ContainsFunc(m, func(n *Node) bool {
		twin := other.ByID(n.ID)
		return twin == nil || twin.PrimaryID != n.PrimaryID || !slices.Equal(twin.Slots, n.Slots)
	})
}

// Brief returns a set of slots as ParseSlots reads it, cut short if it has many ranges.
func Brief(set layout.Ranges) string {
	const most = 8
	text := strings.ReplaceAll(set[:min(len(set), most)].String(), " ", ",")
	if len(set) > most {
		text += fmt.Sprintf(" and %d more ranges", len(set)-most)
	}
	return text
}
