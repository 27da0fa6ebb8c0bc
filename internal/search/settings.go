package search

import (
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/glob"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// configure is FT.CONFIG, which knows the search settings by the names of the module's arguments.
func configure(c *engine.Call) error {
	settings, name := c.Engine().Settings(), strings.ToUpper(string(c.Args[2]))
	switch {
	case engine.Is(c.Args[1], "GET"):
		pairs := settings.Get([]byte("search-*"))
		pairs = slices.DeleteFunc(pairs, func(p config.Pair) bool { return !glob.Match([]byte(name), []byte(config.SearchArgument(p.Name))) })
		if c.Reply.RESP3 {
			c.Reply.Map(len(pairs))
		} else {
			c.Reply.Array(len(pairs))
		}
		for _, p := range pairs {
			if !c.Reply.RESP3 {
				c.Reply.Array(2)
			}
			c.Reply.BulkString(config.SearchArgument(p.Name))
			c.Reply.BulkString(p.Value)
		}
		return nil
	case !engine.Is(c.Args[1], "SET"):
		return c.SubcommandSyntax()
	case len(c.Args) != 4:
		return engine.WrongArity(c.Command())
	}
	for _, p := range settings.Get([]byte("search-*")) {
		if config.SearchArgument(p.Name) == name {
			c.Reply.OK()
			return settings.Set([]config.Pair{{Name: p.Name, Value: string(c.Args[3])}})
		}
	}
	return resp.Error("Invalid option")
}
