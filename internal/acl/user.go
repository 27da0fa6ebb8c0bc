// Package acl owns the users of one server: their passwords, what each may do, the
// language in which that is written, and the log of refusals. It knows commands only as
// the rows of a [Catalog], and no clients. The engine and the access commands call it.
//
// A [User] never changes. A client holds an [Account], in which a change of rules swaps
// one User for another, so a check takes no lock and never sees half a change.
package acl

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"slices"

	"github.com/sorrel-db/sorrel/internal/glob"
)

// DefaultName is the name of the user that a new client is, and that always exists.
const DefaultName = "default"

type digest = [sha256.Size]byte

// User is one state of a user's passwords and permissions.
type User struct {
	name         string
	enabled      bool
	noPassword   bool
	skipSanitize bool
	passwords    []digest
	// The first selector holds the rules outside parentheses. A request is allowed if
	// one selector allows all of it.
	selectors []*selector
}

// Name returns the user's name.
func (u *User) Name() string { return u.name }

// Enabled reports whether clients may sign in as the user.
func (u *User) Enabled() bool { return u.enabled }

// NoPassword reports whether any password will do.
func (u *User) NoPassword() bool { return u.noPassword }

// accepts takes a time that depends only on the number of passwords.
func (u *User) accepts(given digest) bool {
	matches := 0
	for i := range u.passwords {
		matches |= subtle.ConstantTimeCompare(u.passwords[i][:], given[:])
	}
	return u.enabled && (u.noPassword || matches == 1)
}

func (u *User) unrestricted() bool {
	return slices.ContainsFunc(u.selectors, func(s *selector) bool {
		return s.allKeys && s.allChannels && !slices.Contains(s.allowed, false)
	})
}

// Access is what a command does with a key's value. With neither part, as for EXISTS,
// any pattern that matches the key will do.
type Access uint8

// The parts of Access.
const (
	Read Access = 1 << iota
	Write
)

// Key is a key among a request's arguments.
type Key struct {
	Index int32
	Need  Access
}

// ChannelUse says which of a command's arguments are channels that need permission.
type ChannelUse uint8

// The uses of channels.
const (
	NoChannels ChannelUse = iota
	FirstChannel
	AllChannels
	AllPatterns
)

// Request is a command as the rules see it.
type Request struct {
	Command  int // its index in the Catalog
	Args     [][]byte
	Keys     []Key
	Channels ChannelUse
}

// Reason is why something was refused. Of several selectors' reasons the highest is given.
type Reason uint8

// The reasons.
const (
	Allowed Reason = iota
	DeniedCommand
	DeniedKey
	DeniedChannel
	DeniedPassword
	DeniedCertificate
)

// String returns the reason as ACL LOG spells it.
func (r Reason) String() string {
	return [...]string{"", "command", "key", "channel", "auth", "tls-cert"}[r]
}

// Verdict is the result of a check. Index is that of the key or channel that was refused.
type Verdict struct {
	Reason Reason
	Index  int
}

// Check decides a request.
func (u *User) Check(r *Request) (nearest Verdict) {
	for _, s := range u.selectors {
		v := s.check(r)
		if v.Reason == Allowed {
			return v
		}
		if v.Reason > nearest.Reason || v.Reason == nearest.Reason && v.Index > nearest.Index {
			nearest = v
		}
	}
	return nearest
}

// ReadsAnyKey reports whether a selector that allows the request may also read every key.
func (u *User) ReadsAnyKey(r *Request) bool {
	everything := func(p pattern) bool { return p.access&Read != 0 && string(p.text) == "*" }
	return slices.ContainsFunc(u.selectors, func(s *selector) bool {
		return (s.allKeys || slices.ContainsFunc(s.keys, everything)) && s.check(r).Reason == Allowed
	})
}

// MayListen reports whether the user may keep a subscription to a channel or pattern.
func (u *User) MayListen(name []byte, isPattern bool) bool {
	return slices.ContainsFunc(u.selectors, func(s *selector) bool { return s.allowsChannel(name, isPattern) })
}

// selector is one set of permissions.
type selector struct {
	// The rules for commands start from all or from none. allowed and firstArgs are
	// their result, by index in the Catalog.
	allCommands bool
	rules       []string
	allowed     []bool
	firstArgs   map[int][]string

	allKeys, allChannels bool
	keys, channels       []pattern
}

func (s *selector) check(r *Request) Verdict {
	if !s.allowed[r.Command] && !s.allowsFirstArg(r) {
		return Verdict{Reason: DeniedCommand}
	}
	if !s.allKeys {
		for _, key := range r.Keys {
			if !anyMatches(s.keys, r.Args[key.Index], key.Need) {
				return Verdict{DeniedKey, int(key.Index)}
			}
		}
	}
	if r.Channels == NoChannels {
		return Verdict{}
	}
	for i := 1; i < len(r.Args) && (i == 1 || r.Channels != FirstChannel); i++ {
		if !s.allowsChannel(r.Args[i], r.Channels == AllPatterns) {
			return Verdict{DeniedChannel, i}
		}
	}
	return Verdict{}
}

func (s *selector) allowsFirstArg(r *Request) bool {
	return len(r.Args) > 1 && slices.ContainsFunc(s.firstArgs[r.Command], func(arg string) bool {
		return equalFold(r.Args[1], arg)
	})
}

// allowsChannel takes a client's pattern only if a rule spells it the same way.
func (s *selector) allowsChannel(name []byte, isPattern bool) bool {
	if s.allChannels || !isPattern {
		return s.allChannels || anyMatches(s.channels, name, 0)
	}
	return slices.ContainsFunc(s.channels, func(p pattern) bool { return bytes.Equal(p.text, name) })
}

// pattern is a glob for keys or channels.
type pattern struct {
	text   []byte
	access Access
	// isPrefix marks the usual form, plain bytes and then a star.
	isPrefix bool
}

func newPattern(text string, access Access) pattern {
	b := []byte(text)
	return pattern{b, access, len(b) > 0 && bytes.IndexAny(b, `*?[\`) == len(b)-1 && b[len(b)-1] == '*'}
}

func anyMatches(patterns []pattern, name []byte, need Access) bool {
	for i := range patterns {
		switch p := &patterns[i]; {
		case p.access&need != need:
		case p.isPrefix:
			if bytes.HasPrefix(name, p.text[:len(p.text)-1]) {
				return true
			}
		case glob.Match(p.text, name):
			return true
		}
	}
	return false
}

// Rules ignore the case of ASCII letters only: Unicode's folding would make different
// arguments equal.
func lowerByte(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b + 'a' - 'A'
	}
	return b
}

func lower(text string) string {
	b := []byte(text)
	for i := range b {
		b[i] = lowerByte(b[i])
	}
	return string(b)
}

func equalFold(arg []byte, lowered string) bool {
	return slices.EqualFunc(arg, []byte(lowered), func(a, b byte) bool { return lowerByte(a) == b })
}
