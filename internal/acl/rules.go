package acl

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Error is a fault in the words of Redis, which clients may look for.
type Error string

func (e Error) Error() string { return string(e) }

const (
	errSyntax      = Error("Syntax error")
	errUnknown     = Error("Unknown command or category name in ACL")
	errNestedArg   = Error("Allowing first-arg of a subcommand is not supported")
	errNoSuchPass  = Error("The password you are trying to remove from the user does not exist")
	errHash        = Error("The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters")
	errName        = Error("Usernames can't contain spaces or null characters")
	errEmptyName   = Error("Usernames can't be empty")
	errDefaultUser = Error("The 'default' user cannot be removed")
	errAfterAllKey = Error("Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not have any effect. " +
		"Try 'resetkeys' to start with an empty list of patterns")
	errAfterAllChannel = Error("Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does not have any effect. " +
		"Try 'resetchannels' to start with an empty list of channels")
	errPasswords   = Error("A user can have at most 1024 passwords")
	errRules       = Error("A selector can have at most 4096 rules for commands")
	errSelectors   = Error("A user can have at most 4096 selectors")
	errParenthesis = Error("A rule inside a selector can't end with ')'; in a pattern, write '[)]'")
)

const (
	maxPasswords    = 1024
	maxCommandRules = 4096
	maxSelectors    = 4096
	maxShownBytes   = 256

	spaces = " \t\n\v\f\r"
)

func fields(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(spaces, r) })
}

// isWord reports whether text would be read back from a file as it is.
func isWord(text string) bool { return !strings.ContainsAny(text, spaces+"\x00") }

func checkName(name string) error {
	switch {
	case name == "":
		return errEmptyName
	case !isWord(name):
		return errName
	}
	return nil
}

// ruleError is the failure of one rule, or with no cause a selector that is never closed.
type ruleError struct {
	rule  string
	cause error
}

func (e *ruleError) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("Unmatched parenthesis in acl selector starting at '%s'.", redact(e.rule))
	}
	return fmt.Sprintf("Error in ACL SETUSER modifier '%s': %v", redact(e.rule), e.cause)
}

// redact cuts a rule short where a password or its hash begins.
func redact(rule string) string {
	rule = rule[:min(len(rule), maxShownBytes)]
	for i := range len(rule) {
		if strings.IndexByte("><#!", rule[i]) >= 0 && (i == 0 || strings.IndexByte(spaces+"(", rule[i-1]) >= 0) {
			return rule[:i+1] + "(redacted)"
		}
	}
	return rule
}

// Dialect is what rules depend on besides their words.
type Dialect struct {
	Catalog *Catalog
	// AllChannels lets a new user or selector use every channel.
	AllChannels bool
}

// draft is a user that is being changed. It shares nothing that it writes to.
type draft struct {
	User
	Dialect
	root selectorDraft
}

// newUser returns a user that is off and may do nothing.
func (d Dialect) newUser(name string) *User {
	return &User{name: name, selectors: []*selector{d.newSelector()}}
}

func (d Dialect) newSelector() *selector {
	return &selector{allowed: make([]bool, len(d.Catalog.commands)), allChannels: d.AllChannels}
}

// apply returns what the rules make of a user. Its error is a *ruleError.
func (d Dialect) apply(old *User, rules []string) (*User, error) {
	u := &draft{Dialect: d}
	u.copyFrom(old)
	for i := 0; i < len(rules); i++ {
		rule := rules[i]
		if strings.HasPrefix(rule, "(") {
			n := slices.IndexFunc(rules[i:], func(word string) bool { return strings.HasSuffix(word, ")") })
			if n < 0 {
				return nil, &ruleError{rule: rule}
			}
			rule, i = strings.Join(rules[i:i+n+1], " "), i+n
		}
		if err := u.apply(rule); err != nil {
			return nil, &ruleError{rule, err}
		}
	}
	user := u.User
	return &user, nil
}

func (u *draft) copyFrom(old *User) {
	u.User = *old
	u.passwords, u.selectors = slices.Clone(old.passwords), slices.Clone(old.selectors)
	u.root = u.edit(old.selectors[0])
	u.selectors[0] = u.root.selector
}

func (u *draft) apply(rule string) error {
	switch word := lower(rule); {
	case word == "":
	case word == "on" || word == "off":
		u.enabled = word == "on"
	case word == "sanitize-payload" || word == "skip-sanitize-payload":
		u.skipSanitize = word == "skip-sanitize-payload"
	case word == "nopass" || word == "resetpass":
		u.noPassword, u.passwords = word == "nopass", nil
	case word == "clearselectors":
		u.selectors = u.selectors[:1]
	case word == "reset":
		u.copyFrom(u.newUser(u.name))
	case rule[0] == '>' || rule[0] == '<':
		return u.setPassword(sha256.Sum256([]byte(rule[1:])), rule[0] == '>')
	case rule[0] == '#' || rule[0] == '!':
		hash, err := hex.DecodeString(rule[1:])
		if err != nil || len(hash) != sha256.Size || word != rule {
			return errHash
		}
		return u.setPassword(digest(hash), rule[0] == '#')
	case rule[0] == '(':
		return u.addSelector(rule[1 : len(rule)-1])
	default:
		return u.root.apply(rule)
	}
	return nil
}

func (u *draft) setPassword(hash digest, add bool) error {
	switch i := slices.Index(u.passwords, hash); {
	case !add && i < 0:
		return errNoSuchPass
	case !add:
		u.passwords = slices.Delete(u.passwords, i, i+1)
	case i >= 0:
	case len(u.passwords) == maxPasswords:
		return errPasswords
	default:
		u.passwords, u.noPassword = append(u.passwords, hash), false
	}
	return nil
}

func (u *draft) addSelector(rules string) error {
	if len(u.selectors) > maxSelectors {
		return errSelectors
	}
	s := u.edit(u.newSelector())
	for _, rule := range fields(rules) {
		if err := s.apply(rule); err != nil {
			return err
		}
		if strings.HasSuffix(rule, ")") {
			return errParenthesis // in a file it would close the selector
		}
	}
	u.selectors = append(u.selectors, s.selector)
	return nil
}

// selectorDraft is a selector that is being changed.
type selectorDraft struct {
	*selector
	catalog          *Catalog
	keyAt, channelAt map[string]int // where each pattern is
}

func (d Dialect) edit(old *selector) selectorDraft {
	s := *old
	s.rules, s.allowed, s.keys, s.channels = slices.Clone(s.rules), slices.Clone(s.allowed), slices.Clone(s.keys), slices.Clone(s.channels)
	s.firstArgs = map[int][]string{}
	maps.Copy(s.firstArgs, old.firstArgs)
	return selectorDraft{&s, d.Catalog, indexPatterns(s.keys), indexPatterns(s.channels)}
}

func indexPatterns(patterns []pattern) map[string]int {
	at := make(map[string]int, len(patterns))
	for i, p := range patterns {
		at[string(p.text)] = i
	}
	return at
}

func addPattern(patterns []pattern, at map[string]int, text string, access Access) []pattern {
	if i, known := at[text]; known {
		patterns[i].access |= access
		return patterns
	}
	at[text] = len(patterns)
	return append(patterns, newPattern(text, access))
}

// apply takes a rule that is not empty.
func (s *selectorDraft) apply(rule string) error {
	switch word := lower(rule); {
	case !isWord(rule):
		return errSyntax
	case word == "allkeys" || word == "~*" || word == "resetkeys":
		s.allKeys, s.keys, s.keyAt = word != "resetkeys", nil, map[string]int{}
	case word == "allchannels" || word == "&*" || word == "resetchannels":
		s.allChannels, s.channels, s.channelAt = word != "resetchannels", nil, map[string]int{}
	case word == "allcommands" || word == "+@all":
		s.resetCommands(true)
	case word == "nocommands" || word == "-@all":
		s.resetCommands(false)
	case rule[0] == '~' || rule[0] == '%':
		return s.addKeys(rule)
	case rule[0] == '&' && s.allChannels:
		return errAfterAllChannel
	case rule[0] == '&':
		s.channels = addPattern(s.channels, s.channelAt, rule[1:], 0)
	case rule[0] == '+' || rule[0] == '-':
		return s.addCommands(word)
	default:
		return errSyntax
	}
	return nil
}

func (s *selectorDraft) addKeys(rule string) error {
	if s.allKeys {
		return errAfterAllKey
	}
	prefix, text, _ := strings.Cut(rule, "~")
	access := Read | Write
	switch lower(prefix) {
	case "", "%rw", "%wr":
	case "%r":
		access = Read
	case "%w":
		access = Write
	default:
		return errSyntax
	}
	s.keys = addPattern(s.keys, s.keyAt, text, access)
	return nil
}

func (s *selectorDraft) resetCommands(all bool) {
	s.allCommands, s.rules, s.firstArgs = all, nil, map[int][]string{}
	for i := range s.allowed {
		s.allowed[i] = all
	}
}

// addCommands takes a rule in lower case that starts with its sign.
func (s *selectorDraft) addCommands(rule string) error {
	allow, name := rule[0] == '+', rule[1:]
	if members, known := s.catalog.members[name]; known {
		for _, i := range members {
			s.allowed[i] = allow
			delete(s.firstArgs, i)
		}
	} else if !allow {
		return errUnknown
	} else if err := s.addFirstArg(name); err != nil {
		return err
	}
	// The new rule overrides those for the same name, and a command's those under it.
	under := name + "|"
	isCommand := !strings.Contains(name, "|")
	s.rules = append(slices.DeleteFunc(s.rules, func(earlier string) bool {
		return earlier[1:] == name || isCommand && strings.HasPrefix(earlier[1:], under)
	}), rule)
	if len(s.rules) > maxCommandRules {
		return errRules
	}
	return nil
}

// addFirstArg takes a name like "select|0".
func (s *selectorDraft) addFirstArg(name string) error {
	bar := strings.LastIndexByte(name, '|')
	if bar < 0 || name[0] == '@' {
		return errUnknown
	}
	command, arg := name[:bar], name[bar+1:]
	members := s.catalog.members[command]
	switch {
	case len(members) == 0:
		return errUnknown
	case strings.Contains(command, "|"):
		return errNestedArg
	case arg == "":
		return errSyntax
	case len(members) > 1:
		return errUnknown // it has subcommands, and this is none of them
	}
	if args := s.firstArgs[members[0]]; !slices.Contains(args, arg) {
		s.firstArgs[members[0]] = append(slices.Clip(args), arg)
	}
	return nil
}
