// Package transcript replays files of commands and replies against a server, and records
// their replies from real Redis. Only tests use it; docs/testing.md describes the format.
package transcript

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/compare"
)

const (
	replyIndent = "  "
	resp3Label  = "resp3 "
)

type action string

const (
	actCall   action = ""        // Send commands and read a reply to each.
	actRaw    action = "@raw"    // Send bytes and read one reply.
	actSend   action = "@send"   // Send commands and read nothing.
	actBlock  action = "@block"  // Send commands, of which the last must block.
	actRead   action = "@read"   // Read one reply or push.
	actUntil  action = "@until"  // Repeat a command until it gives a stated reply.
	actClose  action = "@close"  // Disconnect.
	actClosed action = "@closed" // Expect the server to disconnect.
)

type file struct {
	lines     []line // All but the replies.
	args      []string
	protocols []int
}

type line struct {
	number int
	text   string
	step   *step // Nil for a comment, a blank line or a setting.
}

type step struct {
	conn     string
	action   action
	payload  []byte
	replies  int // How many to read.
	rule     compare.Rule
	until    string
	expected []expectation
}

// expectation holds one rendered reply. resp3 is empty when it follows from reply.
type expectation struct{ reply, resp3 string }

var (
	connPrefix  = regexp.MustCompile(`^(\w+): +`)
	stringOrNil = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[$*]nil`)
)

// in returns the rendering expected in a protocol. RESP3 has one null in place of RESP2's two.
func (e expectation) in(protocol int) string {
	if protocol == 2 {
		return e.reply
	}
	if e.resp3 != "" {
		return e.resp3
	}
	return stringOrNil.ReplaceAllStringFunc(e.reply, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return "null"
	})
}

func parse(text string) (*file, error) {
	f := &file{protocols: []int{2, 3}}
	var last *step
	number := 0
	for raw := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		number++
		l := line{number: number, text: strings.TrimRight(raw, " \t\r\n")}
		var err error
		if reply := strings.TrimLeft(l.text, " \t"); reply != l.text {
			err = last.expect(reply)
		} else {
			l.step, err = f.parseLine(l.text)
			f.lines, last = append(f.lines, l), l.step
		}
		if err != nil {
			return nil, fmt.Errorf("%d: %w", number, err)
		}
	}
	return f, nil
}

func (s *step) expect(reply string) error {
	reply, isRESP3 := strings.CutPrefix(reply, resp3Label)
	switch {
	case s == nil || isRESP3 && len(s.expected) == 0:
		return errors.New("an indented line is a reply, and must follow its command")
	case isRESP3:
		s.expected[len(s.expected)-1].resp3 = reply
	default:
		s.expected = append(s.expected, expectation{reply: reply})
	}
	return nil
}

func (f *file) parseLine(text string) (*step, error) {
	word, rest, _ := strings.Cut(text, " ")
	switch {
	case text == "" || text[0] == '#':
		return nil, nil
	case word == "@args":
		groups, err := splitCommands(rest)
		for _, args := range groups {
			f.args = append(f.args, args...)
		}
		return nil, err
	case text == "@protocol 2":
		f.protocols = []int{2}
		return nil, nil
	case text == "@protocol 3":
		f.protocols = []int{3}
		return nil, nil
	}
	s := &step{replies: -1}
	if match := connPrefix.FindStringSubmatch(text); match != nil {
		s.conn, text = match[1], text[len(match[0]):]
	}
	for strings.HasPrefix(text, "@") {
		word, rest, _ = strings.Cut(text, " ")
		if err := s.mark(word); err != nil {
			return nil, err
		}
		text = strings.TrimLeft(rest, " ")
	}
	return s, s.parseBody(text)
}

func (s *step) mark(marker string) error {
	switch a := action(marker); a {
	case actRaw, actSend, actBlock, actRead, actUntil, actClose, actClosed:
		if s.action != actCall {
			return fmt.Errorf("%s cannot go with %s", a, s.action)
		}
		s.action = a
		return nil
	}
	if count, ok := strings.CutPrefix(marker, "@replies="); ok {
		n, err := strconv.ParseUint(count, 10, 16)
		s.replies = int(n)
		return err
	}
	if strings.HasPrefix(marker, "@approx") {
		return errors.New("transcripts compare text: use @round or @only in place of @approx")
	}
	return s.rule.Mark(marker)
}

func (s *step) parseBody(text string) error {
	if s.action == actUntil {
		var ok bool
		if text, s.until, ok = strings.Cut(text, " => "); !ok {
			return errors.New("want @until COMMAND => REPLY")
		}
	}
	commands, err := splitCommands(text)
	if err != nil {
		return err
	}
	if bare := s.action == actRead || s.action == actClose || s.action == actClosed; bare != (len(commands) == 0) {
		return errors.New("@read, @close and @closed take no command, and every other line needs one")
	}
	s.payload = client.Encode(commands...)
	replies := 0
	switch s.action {
	case actCall:
		replies = len(commands)
	case actBlock:
		replies = len(commands) - 1
	case actRead:
		replies = 1
	case actRaw, actUntil:
		if len(commands) > 1 {
			return fmt.Errorf("%s takes no semicolon", s.action)
		}
		if s.action == actRaw {
			s.payload, replies = []byte(strings.Join(commands[0], "")), 1
		}
	}
	if s.replies < 0 {
		s.replies = replies
	}
	return nil
}

// splitCommands splits at spaces into arguments, and at a lone semicolon into commands.
func splitCommands(text string) ([][]string, error) {
	var commands [][]string
	var args []string
	for text = strings.TrimLeft(text, " "); text != ""; text = strings.TrimLeft(text, " ") {
		word, rest, _ := strings.Cut(text, " ")
		switch {
		case text[0] == '"':
			var err error
			if word, rest, err = client.CutQuoted(text); err != nil {
				return nil, err
			}
			if rest != "" && rest[0] != ' ' {
				return nil, fmt.Errorf("want a space before %s", rest)
			}
			args = append(args, word)
		case word != ";":
			args = append(args, word)
		case args == nil:
			return nil, errors.New("want a command before the semicolon")
		default:
			commands, args = append(commands, args), nil
		}
		text = rest
	}
	if args != nil {
		commands = append(commands, args)
	}
	return commands, nil
}
