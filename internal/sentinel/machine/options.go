package machine

import (
	"slices"
	"strconv"
	"strings"
)

// maxNumber keeps sums and multiples of times far from overflow.
const maxNumber = 1 << 40

// Options are the settings of one group.
type Options struct {
	quorum, parallelSyncs                   int64
	downAfter, failoverTimeout, rebootLimit int64
	notificationScript, reconfigScript      string
	user, password                          string
	renames                                 []rename // replaced, never written into
}

type rename struct{ from, to string }

// Settings are those of the whole sentinel.
type Settings struct {
	resolveHostnames, announceHostnames, denyScripts bool
	announceIP, user, password                       string
	announcePort                                     int64
}

// Periods are the protocol's times, which SENTINEL DEBUG changes until the next start.
type Periods struct {
	info, ping, ask, publish, downAfter, failoverTimeout, tiltTrigger, tilt int64
	reconfTimeout, minLinkAge, election, scriptRuntime, scriptRetry         int64
}

func defaultPeriods() Periods {
	return Periods{
		info: 10_000, ping: 1000, ask: 1000, publish: 2000, downAfter: 30_000, failoverTimeout: 180_000, tiltTrigger: 2000, tilt: 30_000,
		reconfTimeout: 10_000, minLinkAge: 15_000, election: 10_000, scriptRuntime: 60_000, scriptRetry: 30_000,
	}
}

func defaultOptions(p Periods) Options {
	return Options{downAfter: p.downAfter, failoverTimeout: p.failoverTimeout, parallelSyncs: 1}
}

func (o *Options) table() table {
	return table{
		number("quorum", &o.quorum, 1, maxNumber),
		number("down-after-milliseconds", &o.downAfter, 1, maxNumber),
		number("failover-timeout", &o.failoverTimeout, 1, maxNumber),
		number("parallel-syncs", &o.parallelSyncs, 1, maxNumber),
		text("notification-script", &o.notificationScript, printable|script),
		text("client-reconfig-script", &o.reconfigScript, printable|script),
		text("auth-pass", &o.password, login|secret),
		text("auth-user", &o.user, login),
		number("master-reboot-down-after-period", &o.rebootLimit, 0, maxNumber),
	}
}

// table lacks deny-scripts-reconfig, which only the file may set.
func (s *Settings) table() table {
	return table{
		yesNo("resolve-hostnames", &s.resolveHostnames),
		yesNo("announce-hostnames", &s.announceHostnames),
		text("announce-ip", &s.announceIP, printable),
		number("announce-port", &s.announcePort, 0, 65535),
		text("sentinel-user", &s.user, login),
		text("sentinel-pass", &s.password, login|secret),
	}
}

func (s *Settings) fileTable() table {
	return append(s.table(), yesNo("deny-scripts-reconfig", &s.denyScripts))
}

func (p *Periods) table() table {
	period := func(name string, field *int64) option { return number(name, field, 1, maxNumber) }
	return table{
		period("info-period", &p.info), period("ping-period", &p.ping), period("ask-period", &p.ask),
		period("publish-period", &p.publish), period("default-down-after", &p.downAfter),
		period("default-failover-timeout", &p.failoverTimeout), period("tilt-trigger", &p.tiltTrigger),
		period("tilt-period", &p.tilt), period("slave-reconf-timeout", &p.reconfTimeout),
		period("min-link-reconnect-period", &p.minLinkAge), period("election-timeout", &p.election),
		period("script-max-runtime", &p.scriptRuntime), period("script-retry-delay", &p.scriptRetry),
	}
}

// rename has a command sent under another name; under its own, as usual again.
func (o *Options) rename(from, to string) (valid bool) {
	const maxRenames = 64
	renames := slices.DeleteFunc(slices.Clone(o.renames), func(r rename) bool { return strings.EqualFold(r.from, from) })
	if !strings.EqualFold(from, to) {
		renames = append(renames, rename{from, to})
	}
	if valid = from != "" && to != "" && len(from)+len(to) <= maxTextBytes && len(renames) <= maxRenames; valid {
		o.renames = renames
	}
	return valid
}

func (o *Options) nameOf(command string) string {
	for _, r := range o.renames {
		if strings.EqualFold(r.from, command) {
			return r.to
		}
	}
	return command
}

// An option is one setting, bound to its variable. The file and the commands share it.
type option struct {
	name, accepts string
	traits        trait
	get           func() string
	set           func(string) (valid bool)
}

type trait uint8

const (
	printable trait = 1 << iota // takes no control characters
	script
	login // links are made anew when it changes
	secret
)

func (o *option) is(t trait) bool { return o.traits&t != 0 }

type table []option

func (t table) find(name string) *option {
	if i := slices.IndexFunc(t, func(o option) bool { return strings.EqualFold(o.name, name) }); i >= 0 {
		return &t[i]
	}
	return nil
}

// pairs returns alternating names and values.
func (t table) pairs() (pairs []string) {
	for _, o := range t {
		pairs = append(pairs, o.name, o.get())
	}
	return pairs
}

func number(name string, field *int64, low, high int64) option {
	return option{
		name: name, accepts: "a whole number from " + decimal(low) + " to " + decimal(high),
		get: func() string { return decimal(*field) },
		set: func(value string) bool {
			n, err := strconv.ParseInt(value, 10, 64)
			if err != nil || n < low || n > high {
				return false
			}
			*field = n
			return true
		},
	}
}

func text(name string, field *string, traits trait) option {
	return option{
		name: name, accepts: "at most " + decimal(maxTextBytes) + " bytes", traits: traits,
		get: func() string { return *field },
		set: func(value string) bool {
			if len(value) <= maxTextBytes {
				*field = value
			}
			return len(value) <= maxTextBytes
		},
	}
}

func yesNo(name string, field *bool) option {
	return option{
		name: name, accepts: "yes or no",
		get: func() string { return map[bool]string{true: "yes", false: "no"}[*field] },
		set: func(value string) bool {
			*field = strings.EqualFold(value, "yes")
			return *field || strings.EqualFold(value, "no")
		},
	}
}

func decimal[T int | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

func hasControl(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == 0x7f })
}
