package acl

import (
	"encoding/hex"
	"slices"
	"strings"
)

// Permissions are the rules of one selector, each part as words between spaces.
type Permissions struct{ Commands, Keys, Channels string }

// Flags returns the rules for the user's switches.
func (u *User) Flags() []string {
	flags := []string{"off"}
	if u.enabled {
		flags[0] = "on"
	}
	if u.noPassword {
		flags = append(flags, "nopass")
	}
	if u.skipSanitize {
		return append(flags, "skip-sanitize-payload")
	}
	return append(flags, "sanitize-payload")
}

// Hashes returns the SHA-256 of each password, in hexadecimal.
func (u *User) Hashes() (hashes []string) {
	for _, hash := range u.passwords {
		hashes = append(hashes, hex.EncodeToString(hash[:]))
	}
	return hashes
}

// Permissions returns the user's own permissions, and then those of each selector.
func (u *User) Permissions() (all []Permissions) {
	for _, s := range u.selectors {
		all = append(all, Permissions{strings.Join(s.commandRules(), " "), strings.Join(s.keyRules(), " "), strings.Join(s.channelRules(), " ")})
	}
	return all
}

// Words returns the user's name and rules that make this user of a new one.
func (u *User) Words() []string {
	words := append([]string{u.name}, u.Flags()...)
	for _, hash := range u.Hashes() {
		words = append(words, "#"+hash)
	}
	for i, s := range u.selectors {
		var reset []string
		if !s.allChannels {
			reset = []string{"resetchannels"}
		}
		rules := slices.Concat(s.keyRules(), reset, s.channelRules(), s.commandRules())
		if i > 0 {
			rules[0] = "(" + rules[0]
			rules[len(rules)-1] += ")"
		}
		words = append(words, rules...)
	}
	return words
}

// String returns the user as a line of ACL LIST or of a file.
func (u *User) String() string { return "user " + strings.Join(u.Words(), " ") }

func (s *selector) commandRules() []string {
	if s.allCommands {
		return append([]string{"+@all"}, s.rules...)
	}
	return append([]string{"-@all"}, s.rules...)
}

func (s *selector) keyRules() (rules []string) {
	if s.allKeys {
		return []string{"~*"}
	}
	for _, p := range s.keys {
		rule := [...]string{Read: "%R~", Write: "%W~", Read | Write: "~"}[p.access] + string(p.text)
		if rule == "~*" && len(s.keys) > 1 {
			rule = "%RW~*" // which may stand among other patterns
		}
		rules = append(rules, rule)
	}
	return rules
}

func (s *selector) channelRules() (rules []string) {
	if s.allChannels {
		return []string{"&*"}
	}
	for _, p := range s.channels {
		rules = append(rules, "&"+string(p.text))
	}
	return rules
}
