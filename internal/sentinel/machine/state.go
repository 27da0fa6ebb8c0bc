package machine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/config"
)

// Line is the words of a "sentinel" line of the file, after that one.
type Line struct {
	Words []string
	// Default says that the line need not be written.
	Default bool
}

// lines returns all that must outlast a restart.
func (m *Machine) lines() []Line {
	lines := []Line{{Words: []string{"myid", m.id}}, {Words: []string{"current-epoch", strconv.FormatUint(m.epoch, 10)}}}
	lines = appendOptions(lines, m.settings.fileTable(), (&Settings{denyScripts: true}).fileTable())
	usual := defaultOptions(defaultPeriods())
	for _, g := range m.groups {
		add := func(directive string, values ...string) {
			lines = append(lines, Line{Words: append([]string{directive, g.name}, values...)})
		}
		add("monitor", append(m.words(g.writable().address), decimal(g.quorum))...)
		lines = appendOptions(lines, g.table()[1:], usual.table()[1:], g.name) // the quorum is written already
		for _, r := range g.renames {
			add("rename-command", r.from, r.to)
		}
		add("config-epoch", strconv.FormatUint(g.configEpoch, 10))
		add("leader-epoch", strconv.FormatUint(g.vote.epoch, 10))
		for i := range g.instances() {
			if i.peer {
				add("known-sentinel", append(m.words(i.address), i.runID)...)
			} else if i != g.writable() {
				add("known-replica", m.words(i.address)...)
			}
		}
	}
	return lines
}

func appendOptions(lines []Line, options, defaults table, group ...string) []Line {
	for i, o := range options {
		lines = append(lines, Line{slices.Concat([]string{o.name}, group, []string{o.get()}), o.get() == defaults[i].get()})
	}
	return lines
}

// Load takes in the "sentinel" lines of a configuration, of which a later one overrides an
// earlier one. A group may be named before the line that declares it.
func (m *Machine) Load(lines []config.Line) error {
	pass := func(line config.Line) int {
		if m.settings.fileTable().find(line.Words[0]) != nil || strings.EqualFold(line.Words[0], "myid") {
			return 0
		} else if strings.EqualFold(line.Words[0], "monitor") {
			return 1
		}
		return 2
	}
	var passes [3][]config.Line
	for _, line := range lines {
		n := pass(line)
		passes[n] = append(passes[n], line)
	}
	l := loader{m, map[string]string{}}
	for _, line := range slices.Concat(passes[:]...) {
		directive := strings.ToLower(line.Words[0])
		if err := l.load(directive, line.Words[1:], line.Source); err != nil {
			return line.Wrap(fmt.Errorf("sentinel %.60q: %w", directive, err))
		}
	}
	for _, g := range m.groups {
		m.epoch = max(m.epoch, g.configEpoch, g.vote.epoch)
		g.announceMonitoring()
	}
	return nil
}

type loader struct {
	*Machine
	declaredIn map[string]string // by group
}

// formOf returns what follows a directive, or "" if there is no such directive.
func (m *Machine) formOf(directive string) string {
	switch directive {
	case "myid", "current-epoch":
		return "VALUE"
	case "monitor":
		return "NAME HOST PORT QUORUM"
	case "known-replica", "known-slave":
		return "NAME HOST PORT"
	case "known-sentinel":
		return "NAME HOST PORT ID"
	case "rename-command":
		return "NAME COMMAND NEW-NAME"
	case "config-epoch", "leader-epoch":
		return "NAME VALUE"
	}
	if m.settings.fileTable().find(directive) != nil {
		return "VALUE"
	} else if new(Options).table().find(directive) != nil {
		return "NAME VALUE"
	}
	return ""
}

func (l loader) load(directive string, values []string, source string) error {
	form := l.formOf(directive)
	switch {
	case form == "":
		return errors.New("there is no such directive")
	case len(values) != len(strings.Fields(form)):
		return fmt.Errorf("takes %s and nothing else; a comment needs a line of its own, and a value with spaces needs quotes", form)
	case directive == "myid":
		l.id = values[0]
		return checkID(l.id)
	case directive == "current-epoch":
		return loadEpoch(&l.epoch, values[0])
	case form == "VALUE":
		return l.loadOption(l.settings.fileTable().find(directive), values[0])
	case directive == "monitor":
		return l.loadGroup(values, source)
	case l.byName[values[0]] == nil:
		return fmt.Errorf("no 'sentinel monitor' line names %.200q, in that letter case", values[0])
	}
	return l.loadMember(l.byName[values[0]], directive, values[1:])
}

func (l loader) loadGroup(values []string, source string) error {
	name := values[0]
	address, err := l.loadAddress(values[1], values[2])
	g := l.byName[name]
	switch {
	case err != nil:
		return err
	case hasControl(name) || len(name) > maxTextBytes:
		return fmt.Errorf("a name has at most %d bytes, and no control characters", maxTextBytes)
	case g != nil && l.declaredIn[name] == source:
		return fmt.Errorf("%q is monitored twice", name)
	case g != nil:
		g.primary.address = address
	case len(l.groups) == maxGroups:
		return fmt.Errorf("a sentinel watches at most %d masters", maxGroups)
	default:
		g = l.addGroup(name, address, 1)
	}
	l.declaredIn[name] = source
	return l.loadOption(g.table().find("quorum"), values[3])
}

func (l loader) loadMember(g *group, directive string, values []string) error {
	switch directive {
	case "config-epoch":
		return loadEpoch(&g.configEpoch, values[0])
	case "leader-epoch":
		return loadEpoch(&g.vote.epoch, values[0])
	case "rename-command":
		if hasControl(values[0]+values[1]) || !g.rename(values[0], values[1]) {
			return errors.New("a name is empty, too long or holds control characters, or too many commands are renamed")
		}
		return nil
	case "known-replica", "known-slave":
		address, err := l.loadAddress(values[0], values[1])
		if err == nil {
			g.addReplica(address)
		}
		return err
	case "known-sentinel":
		id := values[2]
		address, err := l.loadAddress(values[0], values[1])
		twin := find(g.peers, func(p *instance) bool { return p.runID == id || l.same(p.address, address) })
		if err = cmp.Or(err, checkID(id)); err == nil && twin == nil && id != l.id {
			g.addPeer(id, address)
		}
		return err
	}
	return l.loadOption(g.table().find(directive), values[0])
}

func (l loader) loadOption(o *option, value string) error {
	switch {
	case o.is(printable) && hasControl(value):
		return errors.New("the value holds a control character")
	case o.is(script) && value != "" && !l.env.Executable(value):
		return fmt.Errorf("%.200q does not exist or is not executable", value)
	case !o.set(value):
		return fmt.Errorf("%s must be %s", o.name, o.accepts)
	}
	return nil
}

func (l loader) loadAddress(host, port string) (Address, error) {
	address, valid := parseAddress(host, port)
	if !valid {
		return address, fmt.Errorf("%.200q and %.20q are not a host and a port", host, port)
	} else if !isIP(host) && !l.settings.resolveHostnames {
		return address, fmt.Errorf("%q is not an IP address; names need 'sentinel resolve-hostnames yes'", host)
	}
	return address, nil
}

// loadEpoch never lowers an epoch.
func loadEpoch(field *uint64, text string) error {
	epoch, valid := parseEpoch(text, math.MaxInt64)
	if !valid {
		return errors.New("an epoch is a whole number from 0 to 2^63-1")
	}
	*field = max(*field, epoch)
	return nil
}

func checkID(id string) error {
	if !isID(id) {
		return errors.New("an ID has 40 letters and digits")
	}
	return nil
}
