package engine

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// maxNameBytes bounds a command's new name, and so the work of looking for one.
const maxNameBytes = 512

// Rename makes clients and scripts call a command by another name, or for "" disables it.
// The journal, the logs and the rules of users keep its own name. Rename is called after
// Start and before the first session. Its errors leave out the names, which may be secret.
func (e *Engine) Rename(name, newName string) error {
	a, cmd := &e.guard, e.called([]byte(name))
	switch {
	case cmd == nil:
		return errors.New("there is no such command")
	case len(newName) > maxNameBytes:
		return errors.New("the new name is longer than 512 bytes")
	case e.called([]byte(newName)) != nil && e.called([]byte(newName)) != cmd:
		return errors.New("another command has the new name")
	case a.newNames == nil:
		a.newNames, a.enabled = map[string]*Command{}, slices.Clone(e.commands.list)
	}
	maps.DeleteFunc(a.newNames, func(_ string, named *Command) bool { return named == cmd })
	if cmd.renamed = true; newName != "" {
		a.newNames[strings.ToLower(newName)] = cmd
	} else {
		a.enabled = slices.DeleteFunc(a.enabled, func(listed *Command) bool { return listed == cmd })
	}
	return nil
}

// called returns the command that clients know by a name, or nil.
func (e *Engine) called(name []byte) *Command {
	if cmd := e.commands.find(name); cmd != nil && !cmd.renamed {
		return cmd
	}
	if len(e.guard.newNames) == 0 || len(name) > maxNameBytes {
		return nil
	}
	return e.guard.newNames[strings.ToLower(string(name))]
}

// resolve is Lookup for a request that is to run. It gives a renamed command its own name back.
func (s *Session) resolve(args [][]byte) *Command {
	cmd := s.engine.commands.find(args[0])
	if (cmd == nil || cmd.renamed) && !s.Replaying {
		parent := s.engine.called(args[0])
		if cmd = parent.choose(args); cmd != nil {
			args[0] = []byte(parent.Name)
		}
		return cmd
	}
	return cmd.choose(args)
}
