package machine

import (
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/resp"
)

// The requests of this file change all that they name, or nothing.

// Set answers SENTINEL SET.
func (m *Machine) Set(name string, args []string) error {
	g := m.byName[name]
	if g == nil {
		return ErrNoGroup
	}
	next := g.Options
	var changes [][]string
	for len(args) > 0 {
		change, err := m.setOption(&next, args)
		if err != nil {
			return err
		}
		changes, args = append(changes, change), args[len(change):]
	}
	if next.user != g.user || next.password != g.password {
		g.disconnect()
	}
	g.Options = next
	for _, change := range changes {
		g.primary.alert("+set", change...)
	}
	g.review()
	return m.Flush()
}

// setOption applies the first option of args, and returns its words as they may be shown.
func (m *Machine) setOption(next *Options, args []string) (shown []string, err error) {
	invalid := func(value string) error {
		return resp.Errorf("Invalid argument '%.128s' for SENTINEL SET '%s'", value, args[0])
	}
	if strings.EqualFold(args[0], "rename-command") && len(args) >= 3 {
		if hasControl(args[1] + args[2]) {
			return nil, errControl("rename-command arguments")
		} else if !next.rename(args[1], args[2]) {
			return nil, invalid(min(args[1], args[2]))
		}
		return args[:3], nil
	}
	o := next.table().find(args[0])
	switch {
	case o == nil || len(args) < 2:
		return nil, resp.Errorf("Unknown option or number of arguments for SENTINEL SET '%.128s'", args[0])
	case o.is(script) && m.settings.denyScripts:
		return nil, resp.Error("ERR Reconfiguration of scripts path is denied for security reasons. " +
			"Check the deny-scripts-reconfig configuration directive in your Sentinel configuration")
	case o.is(printable) && hasControl(args[1]):
		return nil, errControl(o.name)
	case o.is(script) && args[1] != "" && !m.env.Executable(args[1]):
		if o.name == "notification-script" {
			return nil, resp.Error("ERR Notification script seems non existing or non executable")
		}
		return nil, resp.Error("ERR Client reconfiguration script seems non existing or non executable")
	case !o.set(args[1]):
		return nil, invalid(args[1])
	case o.is(secret):
		return []string{args[0], "******"}, nil
	}
	return args[:2], nil
}

// Foreign is a setting that SENTINEL CONFIG offers but the machine does not own.
type Foreign struct {
	Name    string
	Allowed []string
	// Value is the present value, or the new one after Configure.
	Value string
}

func (f *Foreign) option() option {
	return option{name: f.Name, get: func() string { return f.Value }, set: func(value string) bool {
		f.Value = strings.ToLower(value)
		return slices.Contains(f.Allowed, f.Value)
	}}
}

// Settings returns the alternating names and values of SENTINEL CONFIG GET.
func (m *Machine) Settings(f *Foreign) []string {
	return append(m.settings.table(), f.option()).pairs()
}

// Configure applies SENTINEL CONFIG SET. Flush comes next.
func (m *Machine) Configure(args []string, f *Foreign) error {
	next := m.settings
	options := append(next.table(), f.option())
	var seen []*option
	for ; len(args) > 0; args = args[2:] {
		o := options.find(args[0])
		switch {
		case o == nil:
			return resp.Errorf("Invalid argument '%.128s' to SENTINEL CONFIG SET", args[0])
		case slices.Contains(seen, o):
			return resp.Errorf("Duplicate argument '%s' to SENTINEL CONFIG SET", args[0])
		case len(args) < 2:
			return resp.Errorf("Missing argument '%s' value", args[0])
		case o.is(printable) && hasControl(args[1]):
			return errControl("'" + o.name + "'")
		case !o.set(args[1]):
			return resp.Errorf("Invalid value '%.128s' to SENTINEL CONFIG SET '%s'", args[1], args[0])
		}
		seen = append(seen, o)
	}
	if m.settings = next; slices.ContainsFunc(seen, func(o *option) bool { return o.is(login) }) {
		for _, g := range m.groups {
			for _, p := range g.peers {
				p.disconnect()
			}
		}
	}
	return nil
}

// Periods returns the alternating names and values of SENTINEL DEBUG.
func (m *Machine) Periods() []string {
	pairs := m.periods.table().pairs()
	for i := range pairs {
		pairs[i] = strings.ToUpper(pairs[i])
	}
	return pairs
}

// SetPeriods applies SENTINEL DEBUG.
func (m *Machine) SetPeriods(args []string) error {
	next := m.periods
	for options := next.table(); len(args) > 0; args = args[2:] {
		if o := options.find(args[0]); o == nil || len(args) < 2 {
			return resp.Errorf("Unknown option or number of arguments for SENTINEL DEBUG '%.128s'", args[0])
		} else if !o.set(args[1]) {
			return resp.Errorf("Invalid argument '%.128s' for SENTINEL DEBUG '%s'", args[1], args[0])
		}
	}
	m.periods = next
	return nil
}
