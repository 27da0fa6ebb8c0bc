package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/glob"
)

// Pair is the name of a setting and its value as text.
type Pair struct{ Name, Value string }

// Store holds the settings of one running server. It is safe for concurrent use.
type Store struct {
	current atomic.Pointer[Config]

	file     string
	startDir string
	// defaultBind is chosen at start, so that a password set later does not
	// open the server to other hosts.
	defaultBind []string

	// change serialises Set, Rewrite and OnChange, and is held while appliers
	// run. It comes before mu.
	change   sync.Mutex
	appliers []func(old, next *Config) error

	reconcileUsers Reconciler // guarded by change

	// mu guards the values in table against readers that do not hold change.
	mu    sync.RWMutex
	table *table
}

func newStore(t *table, file, startDir string) *Store {
	s := &Store{table: t, file: file, startDir: startDir}
	s.current.Store(t.config())
	s.ChooseDefaultBind(t.draft.RequirePass != "")
	return s
}

// ChooseDefaultBind says whether clients have to sign in, which the rules of the default
// user decide. It is called before any other goroutine uses the Store.
func (s *Store) ChooseDefaultBind(needsAuth bool) {
	if s.defaultBind = []string{"127.0.0.1", "-::1"}; needsAuth || !s.Current().ProtectedMode {
		s.defaultBind = []string{"*", "-::*"}
	}
}

// Current returns the settings in force, at the cost of one atomic load.
func (s *Store) Current() *Config { return s.current.Load() }

// File returns the absolute path of the configuration file, or "" if there is none.
func (s *Store) File() string { return s.file }

// BindAddresses returns the addresses to listen on under c: its Bind, or else
// loopback, or all interfaces if the server started with a password or without
// protected mode. The caller must not change them.
func (s *Store) BindAddresses(c *Config) []string {
	if len(c.Bind) > 0 {
		return c.Bind
	}
	return s.defaultBind
}

// Given reports whether a file, a flag or Set has given the setting a value,
// even its default one.
func (s *Store) Given(name string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	found := s.table.find(name)
	return found != nil && found.given
}

// Sensitive reports whether the setting's value must stay out of logs.
func (s *Store) Sensitive(name string) bool {
	found := s.table.find(name)
	return found != nil && found.is(sensitive)
}

// Get answers CONFIG GET: each name or alias that a pattern matches, once. A
// pattern without wildcards comes back in the caller's own letter case.
func (s *Store) Get(patterns ...[]byte) []Pair {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var pairs []Pair
	seen := map[string]bool{}
	add := func(name string, found *setting) {
		if key := strings.ToLower(name); !seen[key] && !found.is(directive) {
			seen[key] = true
			pairs = append(pairs, Pair{name, s.show(found)})
		}
	}
	for _, pattern := range patterns {
		if !strings.ContainsAny(string(pattern), "*?[") {
			if found := s.table.find(string(pattern)); found != nil {
				add(string(pattern), found)
			}
			continue
		}
		for _, candidate := range s.table.settings {
			for _, name := range candidate.names() {
				if !candidate.is(hidden) && glob.MatchFold(pattern, []byte(name)) {
					add(name, candidate)
				}
			}
		}
	}
	return pairs
}

func (s *Store) show(found *setting) string {
	if found.name == "bind" {
		return strings.Join(s.BindAddresses(&s.table.draft), " ")
	}
	return found.format()
}

// OnChange registers a function that puts a change into effect. Appliers run in
// order of registration, before next is published. One that fails must leave
// its part as it was; those before it are then called again, last first, with
// the arguments swapped. An applier may read the Store, and sees the old values
// there, but must not call Set, Rewrite or OnChange.
func (s *Store) OnChange(apply func(old, next *Config) error) {
	s.change.Lock()
	defer s.change.Unlock()
	s.appliers = append(s.appliers, apply)
}

// OnUndoableChange is OnChange for an applier whose former state does not follow from the
// old settings. It returns a function that brings that state back, or nil.
func (s *Store) OnUndoableChange(apply func(old, next *Config) (undo func(), err error)) {
	var undo func()
	var refusable *Config // the last that was applied; only its undoing passes it unpublished
	s.OnChange(func(old, next *Config) (err error) {
		if old != refusable || old == s.Current() {
			refusable = next
			undo, err = apply(old, next)
		} else if undo != nil {
			undo()
		}
		return err
	})
}

// Set answers CONFIG SET: it changes every pair or none. The error is Redis's
// text without the "ERR " in front.
func (s *Store) Set(pairs []Pair) error { return s.set(pairs, false) }

// SetLocal is Set for a client on loopback or the Unix socket, which
// "enable-protected-configs local" lets change protected settings.
func (s *Store) SetLocal(pairs []Pair) error { return s.set(pairs, true) }

func (s *Store) set(pairs []Pair, local bool) error {
	s.change.Lock()
	defer s.change.Unlock()
	targets, err := s.settable(pairs, local)
	if err != nil || len(targets) == 0 {
		return err
	}
	return s.assign(targets, pairs)
}

// Record changes a setting that clients change by another command than CONFIG SET.
func (s *Store) Record(name, value string) error {
	s.change.Lock()
	defer s.change.Unlock()
	return s.assign([]*setting{s.table.find(name)}, []Pair{{Name: name, Value: value}})
}

func (s *Store) assign(targets []*setting, pairs []Pair) error {
	next, commit, err := s.stage(targets, pairs)
	if err != nil {
		return err
	}
	if err := s.apply(s.Current(), next); err != nil {
		return setFailed(culprit(pairs, err), err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	commit()
	for _, target := range targets {
		target.given = true
	}
	s.current.Store(next)
	return nil
}

// settable returns the setting of each pair, if the client may change them all.
func (s *Store) settable(pairs []Pair, local bool) ([]*setting, error) {
	var targets []*setting
	for i, pair := range pairs {
		target := s.table.find(pair.Name)
		switch {
		case target == nil || target.is(directive):
			return nil, redisError("Unknown option or number of arguments for CONFIG SET - '" + pair.Name + "'")
		case target.is(immutable):
			return nil, setFailed(pair.Name, errors.New("can't set immutable config"))
		case target.is(protected) && !s.Current().EnableProtectedConfigs.Allows(local):
			return nil, setFailed(pair.Name, errors.New("can't set protected config"))
		case slices.ContainsFunc(pairs[:i], func(p Pair) bool { return strings.EqualFold(p.Name, pair.Name) }):
			return nil, setFailed(pair.Name, errors.New("duplicate parameter"))
		}
		targets = append(targets, target)
	}
	return targets, nil
}

// stage works out the Config that the pairs lead to and leaves the table as it
// was, so that no reader sees a value that an applier may yet refuse. Calling
// commit, with mu held, writes the new values into the table.
func (s *Store) stage(targets []*setting, pairs []Pair) (next *Config, commit func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer checkpoint(targets)()
	for i, target := range targets {
		err := target.parse(pairs[i].Value)
		if err == nil {
			err = target.checkBuilt()
		}
		if err != nil {
			return nil, nil, setFailed(strings.ToLower(pairs[i].Name), err)
		}
	}
	return s.table.config(targets...), checkpoint(targets), nil
}

// checkpoint returns a function that gives the settings their present values again.
func checkpoint(settings []*setting) (restore func()) {
	var each []func()
	for _, s := range settings {
		each = append(each, s.checkpoint())
	}
	return func() {
		for _, restore := range each {
			restore()
		}
	}
}

func (s *Store) apply(old, next *Config) error {
	for i, apply := range s.appliers {
		err := apply(old, next)
		if err == nil {
			continue
		}
		for _, undo := range slices.Backward(s.appliers[:i]) {
			if undoErr := undo(next, old); undoErr != nil {
				err = fmt.Errorf("%w; undoing the change failed too: %w", err, undoErr)
			}
		}
		return err
	}
	return nil
}

func setFailed(name string, cause error) error {
	return fmt.Errorf("CONFIG SET failed (possibly related to argument '%s') - %w", name, cause)
}

// Blame marks an applier's error as caused by one of some settings, for CONFIG SET to name.
func Blame(err error, names ...string) error { return blamedError{err, names} }

type blamedError struct {
	error
	names []string
}

// culprit returns the first of the pairs that an error blames, or else the first of all.
func culprit(pairs []Pair, err error) string {
	var blamed blamedError
	errors.As(err, &blamed)
	i := slices.IndexFunc(pairs, func(p Pair) bool { return slices.Contains(blamed.names, strings.ToLower(p.Name)) })
	return strings.ToLower(pairs[max(i, 0)].Name)
}
