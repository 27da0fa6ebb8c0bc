package differential

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/test/compare"
)

// The odds of each event are one in this many steps.
const (
	selectOdds      = 60
	transactionOdds = 25
	discardOdds     = 8 // Per transaction.
)

// DefaultMutation leaves most commands intact, so that the data stays rich.
const DefaultMutation = 0.06

// Command is one generated command and the rule for comparing its reply.
type Command struct {
	Args []string
	Rule compare.Rule
}

// Options choose what a Generator produces.
type Options struct {
	Seed     uint64
	Family   string  // Empty for all families mixed.
	Mutation float64 // The share of commands that get a wrong argument or other letter case.
	Plain    bool    // Leaves out SELECT, and MULTI except around @multi templates.
}

// Generator produces the same commands for the same options and templates, without a server.
type Generator struct {
	options   Options
	random    *rand.Rand
	templates []*template // Each appears as often as its weight.
}

// Generator returns a generator, or an error if the family has no templates.
func (c *Catalog) Generator(options Options) (*Generator, error) {
	g := &Generator{options: options, random: rand.New(rand.NewPCG(options.Seed, 0))}
	for i := range c.templates {
		switch t := &c.templates[i]; {
		case options.Family == "" || t.family == options.Family:
			g.templates = append(g.templates, slices.Repeat([]*template{t}, t.weight)...)
		case t.shared:
			g.templates = append(g.templates, t)
		}
	}
	if len(g.templates) == 0 || options.Family != "" && !slices.Contains(c.Families(), options.Family) {
		return nil, fmt.Errorf("no templates for family %q", options.Family)
	}
	return g, nil
}

// Next returns one step: a template's commands, a SELECT or a whole transaction.
// Each command has one reply, none blocks, and no transaction is left open.
func (g *Generator) Next() []Command {
	if !g.options.Plain && g.oneIn(selectOdds) {
		return []Command{g.selectCommand()}
	}
	if !g.options.Plain && g.oneIn(transactionOdds) {
		return g.transaction()
	}
	t := g.pick()
	if t.multi {
		return enclose(g.expand(t), "EXEC")
	}
	return g.expand(t)
}

func (g *Generator) oneIn(n int) bool { return g.random.IntN(n) == 0 }

func (g *Generator) pick() *template { return g.templates[g.random.IntN(len(g.templates))] }

func (g *Generator) selectCommand() Command {
	return Command{Args: []string{"SELECT", strconv.Itoa(g.random.IntN(3))}}
}

func (g *Generator) transaction() []Command {
	var body []Command
	for range g.random.IntN(6) {
		if g.oneIn(selectOdds) {
			body = append(body, g.selectCommand())
		}
		body = append(body, g.expand(g.pick())...)
	}
	if g.oneIn(discardOdds) {
		return enclose(body, "DISCARD")
	}
	return enclose(body, "EXEC")
}

func enclose(body []Command, end string) []Command {
	return slices.Concat([]Command{{Args: []string{"MULTI"}}}, body, []Command{{Args: []string{end}}})
}

func (g *Generator) expand(t *template) []Command {
	e := &expansion{random: g.random, bound: map[string][]string{}}
	var commands []Command
	for _, p := range t.parts {
		args := p.args(e)
		if len(args) == 0 {
			continue
		}
		// The commands of a sequence depend on each other: a later one often makes the result certain.
		if !t.fixed && len(t.parts) == 1 && g.random.Float64() < g.options.Mutation {
			args = g.mutate(args)
		}
		commands = append(commands, Command{Args: args, Rule: p.rule})
	}
	return commands
}

// mutate changes nothing of the command's name but its case.
func (g *Generator) mutate(args []string) []string {
	// No junk is a small positive number, which could become a deadline within the run.
	junk := []string{"", "junk", "-1", "0", "1.5", "nan", " 1", "9223372036854775808", "\x00\xff"}
	word := junk[g.random.IntN(len(junk))]
	at := 1 + g.random.IntN(len(args))
	if at == len(args) {
		return append(args, word)
	}
	switch g.random.IntN(4) {
	case 0:
		return slices.Delete(args, at, at+1)
	case 1:
		return slices.Insert(args, at, args[at])
	case 2:
		args[at] = word
	default:
		for i, arg := range args {
			if strings.Trim(arg, "ABCDEFGHIJKLMNOPQRSTUVWXYZ._-") == "" {
				args[i] = strings.ToLower(arg)
			}
		}
	}
	return args
}
