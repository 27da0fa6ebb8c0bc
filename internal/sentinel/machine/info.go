package machine

import (
	"strconv"
	"strings"
)

const (
	defaultPriority = 100
	// INFO is asked this often of a server that is worth a closer look, and of one whose change
	// a failover waits for.
	closeLookMs = 1000
	awaitedMs   = 100
)

// server is what INFO has told of an instance.
type server struct {
	report   report
	infoText string
	// INFO requests are numbered, to tell whether an answer is newer than some event.
	asked, answered, wanted int
	askedAt, infoAt         int64
	roleSince               int64
	// settledSince is when its role or primary, or the group's primary, last changed.
	settledSince int64
	// followed says that this run of the server has been in step with the group's primary.
	followed bool
}

// report is the parts of INFO that matter.
type report struct {
	runID                      string
	primary, hidden, linkUp    bool
	follows                    Address
	linkDown, priority, offset int64 // linkDown is negative if the link has never been up
	replicas                   []Address
}

// parseInfo passes over what it does not know. A text with no role is no report.
func parseInfo(text string) (r report, valid bool) {
	var host, port string
	var ownOffset int64
	r.priority = defaultPriority
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), ":")
		switch name {
		case "run_id":
			if isID(value) {
				r.runID = strings.Clone(value)
			}
		case "role":
			r.primary, valid = value == "master", value == "master" || value == "slave"
		case "master_host":
			host = value
		case "master_port":
			port = value
		case "master_link_status":
			r.linkUp = value == "up"
		case "master_link_down_since_seconds":
			r.linkDown = 1000 * min(max(integer(value), -1), maxNumber)
		case "slave_priority":
			r.priority = integer(value)
		case "slave_repl_offset":
			r.offset = integer(value)
		case "master_repl_offset":
			ownOffset = integer(value)
		case "replica_announced":
			r.hidden = value == "0"
		default:
			if address, found := listedReplica(name, value); found && len(r.replicas) < maxReplicas {
				r.replicas = append(r.replicas, address)
			}
		}
	}
	if r.follows, _ = parseAddress(host, port); r.primary {
		r.offset = ownOffset
	}
	return r, valid
}

// listedReplica reads a line such as "slave0:ip=10.0.0.2,port=6379,state=online".
func listedReplica(name, value string) (a Address, found bool) {
	if index, ok := strings.CutPrefix(name, "slave"); !ok || index == "" || strings.Trim(index, "0123456789") != "" {
		return a, false
	}
	var host, port string
	for field := range strings.SplitSeq(value, ",") {
		if rest, ok := strings.CutPrefix(field, "ip="); ok {
			host = rest
		} else if rest, ok := strings.CutPrefix(field, "port="); ok {
			port = rest
		}
	}
	a, found = parseAddress(host, port)
	return a, found && a.Port != 0 // a tool that takes a backup has no port
}

func integer(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// wantInfo has INFO asked at once. The instance is fresh again when that has been answered.
func (i *instance) wantInfo() { i.wanted = i.asked + 1 }

func (i *instance) fresh() bool { return i.answered >= i.wanted }

func (i *instance) askInfo() {
	if i.commands.ready(forInfo) && (i.asked < i.wanted || i.m.now-i.askedAt >= i.infoPeriod()) {
		i.asked, i.askedAt = i.asked+1, i.m.now
		i.commands.send(request{purpose: forInfo, serial: i.asked}, "INFO")
	}
}

func (i *instance) infoPeriod() int64 {
	g, usual := i.g, i.m.periods.info
	switch {
	case g.failover != nil && g.failover.awaits(i):
		return min(usual, awaitedMs)
	case i == g.primary && i.m.age(i.settledSince) < usual: // its replicas are still arriving
		return min(usual, closeLookMs)
	case i != g.primary && (g.primary.down() || g.failover != nil || !i.inStepWith(g.primary)):
		return min(usual, closeLookMs)
	}
	return usual
}

func (i *instance) follows(primary *instance) bool {
	return !i.report.primary && i.m.same(i.report.follows, primary.address)
}

// is reports whether two entries are one server, as they are for one with two addresses.
func (i *instance) is(other *instance) bool {
	return i == other || i.runID != "" && i.runID == other.runID
}

func (i *instance) inStepWith(primary *instance) bool { return i.follows(primary) && i.report.linkUp }

func (i *instance) takeInfo(serial int, text string) {
	m, g, old := i.m, i.g, i.report
	r, valid := parseInfo(text)
	if !valid {
		return
	}
	if r.primary {
		r.priority = old.priority // only a replica reports it
	}
	i.report, i.infoText, i.infoAt, i.answered = r, text, m.now, serial
	if i.runID != "" && i.runID != r.runID {
		i.note("+reboot")
		if i.followed = false; i == g.primary && g.rebootLimit > 0 {
			i.rebootedAt = m.now
		}
	}
	if i.runID = r.runID; !r.primary {
		i.followed = i.follows(g.primary) && (i.followed || r.linkDown >= 0)
	}
	if r.primary != old.primary || r.follows != old.follows {
		i.settledSince = m.now
	}
	if r.primary != old.primary {
		i.roleSince = m.now
		g.noteRoleChange(i)
	}
	if i != g.primary {
		g.correct(i)
		return
	}
	for _, address := range r.replicas {
		g.discoverReplica(address)
	}
}
