package engine

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/resp"
)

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
func (e *Engine) DescribeModule(module string, field func(name, value string)) {
	if info := e.moduleInfo[module]; info != nil {
		info(field)
	}
}
