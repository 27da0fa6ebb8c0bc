package engine

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/info"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// Family is a group of commands, usually those of one data type.
type Family struct {
	// Group is the family's name in COMMAND DOCS.
	Group string
	// Module, if it has a name, makes the commands those of a built-in module.
	Module BuiltIn
	// ACL holds the categories that all its commands are in.
	ACL      Category
	Commands []Command
	// Type is the data type that the family brings, if any.
	Type *record.Type
	// ExpireParts is required if Type has a Due function. It removes up to limit
	// parts of the value whose deadline has passed, and says what changed as a handler
	// does. The engine calls it before any handler sees the key, and from the sweep.
	ExpireParts func(k *Key, limit int)
	// OwnClock says that ExpireParts journals nothing, so that a replica has to call it too.
	OwnClock bool
	// Hooks are for the keys of Type.
	Hooks Hooks
	// Follower, of which an engine has at most one, hears of changes to the keys of other families.
	Follower Follower
	// Info, if not nil, writes the section of INFO that has the name of the Module.
	Info    func(info.Writer)
	Annexes []Annex
}

// BuiltIn names the Redis module whose commands a family provides, as clients look for it.
// Several families may name the same one.
type BuiltIn struct {
	Name string
	// Version has two decimal digits for the minor and for the patch number.
	Version int
	// Capitals is set if the module spells its commands in capitals in the error for a wrong arity.
	Capitals bool
}

// Module returns the name of the command's built-in module, or "".
func (cmd *Command) Module() string { return cmd.module.Name }

// Modules returns the built-in modules in the order of their registration.
func (e *Engine) Modules() (modules []BuiltIn) {
	for _, cmd := range e.commands.list {
		if cmd.module.Name != "" && !slices.Contains(modules, cmd.module) {
			modules = append(modules, cmd.module)
		}
	}
	return modules
}

// DescribeModules writes the list that MODULE LIST and HELLO give.
func (e *Engine) DescribeModules(r *resp.Writer) {
	modules := e.Modules()
	r.Array(len(modules))
	for _, m := range modules {
		r.Map(4)
		r.BulkString("name")
		r.BulkString(m.Name)
		r.BulkString("ver")
		r.Int(int64(m.Version))
		r.BulkString("path")
		r.BulkString("")
		r.BulkString("args")
		r.Array(0)
	}
}

// DescribeModule gives the fields that a module has in INFO, if any.
func (e *Engine) DescribeModule(module string, field info.Writer) {
	if info := e.moduleInfo[module]; info != nil {
		info(field)
	}
}
