package engine

import (
	"bytes"
	"encoding/binary"
)

// table finds commands by name in any letter case.
type table struct {
	list  []*Command
	all   []*Command // of the top table: commands and subcommands, by id
	slots []tableSlot
}

type tableSlot struct {
	word    uint64 // the first eight bytes of the name
	letters uint64 // the case bit of each letter among them
	cmd     *Command
}

const caseBits = 0x2020202020202020

func firstWord(name []byte) (word uint64) {
	switch n := len(name); {
	case n >= 8:
		return binary.LittleEndian.Uint64(name)
	case n >= 4:
		return uint64(binary.LittleEndian.Uint32(name)) | uint64(binary.LittleEndian.Uint32(name[n-4:]))<<(8*(n-4))
	case n > 0:
		return uint64(name[0]) | uint64(name[n/2])<<(8*(n/2)) | uint64(name[n-1])<<(8*(n-1))
	}
	return 0
}

func (t *table) home(word uint64, length int) int {
	return int((word|caseBits+uint64(length))*0x9E3779B97F4A7C15>>40) & (len(t.slots) - 1)
}

func (t *table) find(name []byte) *Command {
	word := firstWord(name)
	for i := t.home(word, len(name)); t.slots[i].cmd != nil; i = (i + 1) & (len(t.slots) - 1) {
		s := &t.slots[i]
		if word|s.letters == s.word && len(name) == len(s.cmd.Name) && (len(name) <= 8 || Is(name, s.cmd.Name)) {
			return s.cmd
		}
	}
	return nil
}

func (t *table) insert(cmd *Command) {
	t.list = append(t.list, cmd)
	pending := t.list[len(t.list)-1:]
	if 4*len(t.list) > len(t.slots) {
		t.slots, pending = make([]tableSlot, max(2*len(t.slots), 8)), t.list
	}
	for _, cmd := range pending {
		s := tableSlot{word: firstWord([]byte(cmd.Name)), cmd: cmd}
		for i, c := range cmd.Name[:min(len(cmd.Name), 8)] {
			if 'a' <= c && c <= 'z' {
				s.letters |= 0x20 << (8 * i)
			}
		}
		i := t.home(s.word, len(cmd.Name))
		for t.slots[i].cmd != nil {
			i = (i + 1) & (len(t.slots) - 1)
		}
		t.slots[i] = s
	}
}

// add registers a row, as a subcommand if parent is not nil.
func (t *table) add(row Command, parent *Command, f *Family) {
	in := t
	if parent != nil {
		in = parent.children
	}
	var cmd *Command
	if len(in.list) > 0 {
		cmd = in.find([]byte(row.Name))
	}
	switch {
	case cmd == nil:
		cmd = &row
		cmd.derive(parent, f, len(t.all))
		t.all = append(t.all, cmd)
		in.insert(cmd)
	case row.Run != nil:
		panic("engine: two rows for the command " + cmd.fullName)
	}
	for _, child := range row.Subcommands {
		t.add(child, cmd, f)
	}
}

// derive fills in what follows from the declared fields.
func (cmd *Command) derive(parent *Command, f *Family, id int) {
	cmd.id, cmd.group, cmd.fullName = id, f.Group, cmd.Name
	if cmd.module = f.Module; f.Module.Name != "" {
		cmd.Flags |= Module
	}
	if parent != nil {
		cmd.fullName = parent.Name + "|" + cmd.Name
	}
	if len(cmd.Subcommands) > 0 {
		cmd.children = new(table)
	}
	if cmd.Run != nil {
		cmd.ACL |= f.ACL
	}
	cmd.ACL |= cmd.impliedCategories()
	for _, spec := range cmd.Keys {
		if spec.Index == 0 || spec.Keyword != "" || spec.Counted {
			cmd.Flags |= MovableKeys
		}
	}
	if len(cmd.Keys) == 1 && cmd.Flags&MovableKeys == 0 {
		spec := cmd.Keys[0]
		if spec.Flags&NotKey == 0 && spec.Last == 0 {
			cmd.soleKey = []KeyPlace{{int32(spec.Index), spec.Flags}}
		}
		if spec.Flags&NotKey == 0 && spec.Limit <= 1 && cmd.FindKeys == nil {
			cmd.firstKey, cmd.lastKey, cmd.keyStep = spec.Index, spec.Last, spec.Step
			if spec.Last >= 0 {
				cmd.lastKey += spec.Index
			}
		}
	}
}

// Commands returns the commands that are not disabled, in the order of their registration.
func (e *Engine) Commands() []*Command {
	if e.guard.newNames == nil {
		return e.commands.list
	}
	return e.guard.enabled
}

// Named returns the command or subcommand with a full name, in any letter case, or nil.
func (e *Engine) Named(fullName []byte) *Command {
	parent, child, nested := bytes.Cut(fullName, []byte("|"))
	cmd := e.called(parent)
	switch {
	case !nested:
		return cmd
	case cmd == nil || cmd.children == nil:
		return nil
	}
	return cmd.children.find(child)
}

// Lookup returns the command or subcommand that args ask for, or nil. args is not empty.
func (e *Engine) Lookup(args [][]byte) *Command { return e.called(args[0]).choose(args) }

// choose returns the command, which may be nil, or the subcommand that args ask for.
func (cmd *Command) choose(args [][]byte) *Command {
	if cmd != nil && cmd.children != nil && len(args) > 1 {
		return cmd.children.find(args[1])
	}
	return cmd
}
