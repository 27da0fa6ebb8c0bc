package config

import (
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
)

const (
	// BusPortOffset is what is added to a node's port to get that of its bus, unless that is set.
	BusPortOffset = 10000
	// groupNodeTimeoutMs is a group's default for cluster-node-timeout.
	groupNodeTimeoutMs = 1500
	maxGroupMembers    = 64
)

// Group holds the settings of a member of a failover group. It heeds those of a Cluster too.
type Group struct {
	// Name is empty if the server is in no group.
	Name    string
	Members []GroupMember
}

// GroupMember is where a member is looked for.
type GroupMember struct {
	Host          string
	Port, BusPort int
}

// BusAddress returns the host and port of the member's bus.
func (m GroupMember) BusAddress() string { return net.JoinHostPort(m.Host, strconv.Itoa(m.BusPort)) }

func (m GroupMember) String() string {
	text := net.JoinHostPort(m.Host, strconv.Itoa(m.Port))
	if m.BusPort != m.Port+BusPortOffset {
		text += "@" + strconv.Itoa(m.BusPort)
	}
	return text
}

func parseGroupMember(text string) (m GroupMember, _ error) {
	address, bus, hasBus := strings.Cut(text, "@")
	host, port, err := net.SplitHostPort(address)
	if m.Host = host; err == nil {
		err = errors.Join(announcedWord(&m.Host).parse(host), integer(&m.Port, 1, maxPort).parse(port))
	}
	if m.BusPort = m.Port + BusPortOffset; err == nil && hasBus {
		err = integer(&m.BusPort, 1, maxPort).parse(bus)
	}
	switch {
	case err != nil || host == "":
		return m, errors.New("each member must be host:port or host:port@bus-port")
	case m.BusPort > maxPort:
		return m, errors.New("a member whose port is above 55535 must name its bus's, as in host:port@bus-port")
	}
	return m, nil
}

func groupMembers(field *[]GroupMember) value {
	format := func(members []GroupMember) (list []string) {
		for _, m := range members {
			list = append(list, m.String())
		}
		return list
	}
	return newListValue(field, "`host:port[@bus-port]`, between commas or spaces", format, func(list []string) (members []GroupMember, _ error) {
		for text := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(list, " "), ",", " ")) {
			m, err := parseGroupMember(text)
			switch {
			case err != nil:
				return nil, err
			case slices.Contains(members, m):
				return nil, errors.New("a member is listed twice")
			case len(members) == maxGroupMembers:
				return nil, errors.New("at most " + decimal(maxGroupMembers) + " members can be listed")
			}
			members = append(members, m)
		}
		return members, nil
	})
}

func groupSettings(g *Group) []*setting {
	return []*setting{
		works("group", "", announcedWord(&g.Name), "Makes the server a member of the failover group of this name. Redis has no such setting.").with(immutable),
		works("group-members", "", groupMembers(&g.Members), "Where the group's members are looked for. To found a group, all must answer. Redis has no such setting."),
	}
}

// settleGroup checks a member's settings, and gives it its own default timeout.
func (t *table) settleGroup() error {
	switch c := &t.draft; {
	case c.Group.Name == "" && len(c.Group.Members) == 0:
		return nil
	case c.Group.Name == "" || len(c.Group.Members) == 0:
		return errors.New("a member of a failover group needs both 'group' and 'group-members'")
	case c.Cluster.Enabled || c.Sentinel || len(c.Replication.Primary) > 0:
		return errors.New("a failover group chooses its own primary: remove 'cluster-enabled', 'sentinel' and 'replicaof'")
	case !t.find("cluster-node-timeout").given:
		c.Cluster.NodeTimeoutMs = groupNodeTimeoutMs
	}
	return nil
}
