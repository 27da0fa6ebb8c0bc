package admin

import "github.com/sorrel-db/sorrel/internal/engine"

func memoryRow() engine.Command {
	return engine.Command{Name: "memory", Arity: -2, Since: "4.0.0", Summary: "Reports on memory.", Subcommands: []engine.Command{
		{Name: "usage", Arity: -3, Flags: engine.ReadOnly, Keys: engine.OneKey(2, engine.RO), Run: memoryUsage,
			Since: "4.0.0", Syntax: "key [SAMPLES count]", Summary: "Gives the bytes that a key and its value occupy."},
		engine.HelpRow("4.0.0"),
	}}
}

// memoryUsage is always exact, which satisfies any number of samples.
func memoryUsage(c *engine.Call) error {
	p := c.Parse(3)
	for p.Option("SAMPLES") {
		p.Require(p.Int() >= 0, engine.ErrSyntax)
	}
	if err := p.End(); err != nil {
		return err
	}
	if k := c.Open(2, engine.Quietly); k.Exists() {
		c.Reply.Count(k.Type().Size(&k.Record))
	} else {
		c.Reply.Null()
	}
	return nil
}
