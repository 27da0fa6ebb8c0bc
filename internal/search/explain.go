package search

import (
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/search/query"
)

func (f *family) explanation(c *engine.Call) (string, error) {
	var s search
	if err := f.beginSearch(&s, c, c.Args[1], c.Args[2:]); err != nil {
		return "", err
	}
	return query.Explain(s.Root, s.Definition), nil
}

func (f *family) explain(c *engine.Call) error {
	text, err := f.explanation(c)
	c.Reply.BulkString(text)
	return err
}

func (f *family) explainLines(c *engine.Call) error {
	text, err := f.explanation(c)
	lines := strings.Split(text, "\n")
	c.Reply.Array(len(lines))
	for _, line := range lines {
		c.Reply.Status(line)
	}
	return err
}
