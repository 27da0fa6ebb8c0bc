package acl

import "strings"

// Command is what the rules need to know of a command.
type Command struct {
	// Name is in lower case; that of a subcommand is like "config|get".
	Name       string
	Categories []string
}

// Catalog is the commands and categories that rules can name. It never changes.
type Catalog struct {
	commands   []Command
	categories []string
	// members has the indexes that each word of a rule stands for: "get", "config" with its
	// subcommands, or "@read".
	members map[string][]int
}

// NewCatalog returns the catalog in which each command has its index in commands. A
// command comes before its subcommands.
func NewCatalog(commands []Command, categories []string) *Catalog {
	c := &Catalog{commands, categories, map[string][]int{}}
	for _, category := range categories {
		c.members["@"+category] = []int{}
	}
	for i, cmd := range commands {
		c.members[cmd.Name] = []int{i}
		if parent, _, nested := strings.Cut(cmd.Name, "|"); nested {
			c.members[parent] = append(c.members[parent], i)
		}
		for _, category := range cmd.Categories {
			c.members["@"+category] = append(c.members["@"+category], i)
		}
	}
	return c
}

// Categories returns the names of all categories. The caller must not change them.
func (c *Catalog) Categories() []string { return c.categories }

// InCategory returns the names of a category's commands, and whether it exists.
func (c *Catalog) InCategory(category string) (names []string, exists bool) {
	members, exists := c.members["@"+lower(category)]
	for _, i := range members {
		names = append(names, c.commands[i].Name)
	}
	return names, exists
}
