package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"strings"

	"github.com/peterh/liner"

	"github.com/sorrel-db/sorrel/internal/cli/display"
)

// prompt is a session on a terminal.
type prompt struct {
	*Session
	editor  *liner.State
	manual  manual
	history history
}

// Interact reads commands from the process's terminal until the user leaves. It keeps them in a
// file, unless its name is empty.
func (s *Session) Interact(historyFile string) error {
	s.conversing, s.Strict = true, false
	p := &prompt{Session: s, history: history{historyFile}}
	p.attempt(func(ctx context.Context) error {
		if err := s.connect(ctx); err != nil {
			return err
		}
		docs, _ := s.call(ctx, "COMMAND", "DOCS") // an old server lacks it, and any may want a login first
		p.manual = readManual(docs)
		return nil
	})
	if len(p.manual) == 0 {
		var err error
		if p.manual, err = ownManual(); err != nil {
			return err
		}
	}
	p.editor = liner.NewLiner()
	defer p.editor.Close()
	p.editor.SetCtrlCAborts(true)
	p.editor.SetTabCompletionStyle(liner.TabPrints)
	p.editor.SetWordCompleter(p.complete)
	earlier, err := p.history.load()
	p.checkHistory(err)
	for _, text := range earlier {
		p.editor.AppendHistory(text)
	}
	for {
		switch text, err := p.editor.Prompt(p.label()); {
		case errors.Is(err, liner.ErrPromptAborted):
		case errors.Is(err, io.EOF):
			return s.print("\n")
		case err != nil:
			return err
		case !p.obey(text):
			return nil
		}
	}
}

func (p *prompt) label() string {
	if p.conn == nil {
		return "not connected> "
	}
	label := strings.Trim(display.Quote(p.Addr, false), `"`)
	if p.DB != 0 {
		label += fmt.Sprintf("[%d]", p.DB)
	}
	if p.inTransaction {
		label += "(TX)"
	}
	return label + "> "
}

// obey carries out a line, and reports whether to go on.
func (p *prompt) obey(text string) bool {
	l, err := parseLine(text)
	if err != nil {
		p.Out.Printf("%v\n", err)
		return true
	} else if len(l.command) == 0 {
		return true
	}
	// A command that is not known may be a misspelt AUTH, or a password on its own.
	if (p.manual.knows(l.command) || l.is("help", "connect")) && !holdsSecret(l.command) {
		p.editor.AppendHistory(text)
		p.checkHistory(p.history.add(text))
	}
	switch {
	case l.is("quit", "exit"):
		return false
	case l.is("help", "?"):
		p.Out.Printf("%s", p.manual.help(l.command[1:]))
	case l.is("clear") && len(l.command) == 1:
		p.Out.Steer("\x1b[H\x1b[2J")
	case l.is("connect") && len(l.command) == 3:
		p.Close()
		p.Addr, p.Options.Network = net.JoinHostPort(l.command[1], l.command[2]), ""
		p.attempt(p.connect)
	default:
		p.attempt(func(ctx context.Context) error { return p.Repeat(ctx, l.times, l.command) })
	}
	return true
}

// attempt runs work that Ctrl-C may end, and shows its failure.
func (p *prompt) attempt(work func(context.Context) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	hadState := p.inTransaction || p.watches
	err := work(ctx)
	if ctx.Err() != nil {
		p.Out.Printf("\n")
		err = p.connect(context.Background())
	}
	if err != nil {
		p.Err.Printf("Error: %v\n", err)
	}
	if hadState && (err != nil || ctx.Err() != nil) {
		p.Err.Printf("The transaction and any watches have ended with the connection.\n")
	}
}

func (p *prompt) checkHistory(err error) {
	if err != nil {
		p.Err.Printf("Warning: the history is not kept: %v\n", err)
		p.history = history{}
	}
}

// complete offers the words that can continue a line. Where there are none, or nothing of the next
// word has been typed, it shows the command's arguments.
func (p *prompt) complete(text string, cursor int) (head string, choices []string, tail string) {
	before, tail := string([]rune(text)[:cursor]), string([]rune(text)[cursor:])
	head = before[:strings.LastIndexByte(before, ' ')+1]
	word := before[len(head):]
	choices, hint := p.manual.complete(strings.Fields(head), word)
	if hint != "" {
		p.Out.Printf("\n%s\n", hint)
		return head, []string{word}, tail // one choice has the editor draw the line anew
	}
	return head, choices, tail
}
