package acl

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sorrel-db/sorrel/internal/config"
)

// maxFaults is how many faulty lines one error names.
const maxFaults = 10

// ParseFile returns the declarations in the text of an ACL file. Its words have no quotes.
func ParseFile(source string, content []byte) (lines []config.Line, err error) {
	line := config.Line{Source: source}
	for raw := range strings.Lines(string(content)) {
		line.Number++
		text, err := config.CleanLine([]byte(raw))
		words := fields(string(text))
		switch {
		case err != nil:
			return nil, line.Wrap(err)
		case len(words) == 0:
			continue
		case len(words) < 2 || lower(words[0]) != "user":
			return nil, line.Wrap(errors.New("a line must start with the word 'user' and a name"))
		}
		line.Words = words[1:]
		lines = append(lines, line)
	}
	return lines, nil
}

// FormatFile returns the text of an ACL file with these users.
func FormatFile(users []*User) (content []byte) {
	for _, u := range users {
		content = append(append(content, u.String()...), '\n')
	}
	return content
}

func (d Dialect) declare(lines []config.Line) (map[string]*User, error) {
	users := map[string]*User{}
	var faults []error
	for _, line := range lines {
		switch u, err := d.parseLine(line.Words); {
		case err != nil:
			faults = append(faults, line.Wrap(err))
		case users[u.name] != nil:
			faults = append(faults, line.Wrap(Error(fmt.Sprintf("Duplicate user '%.256s' found", u.name))))
		default:
			users[u.name] = u
		}
		if len(faults) == maxFaults {
			break
		}
	}
	return users, errors.Join(faults...)
}

// parseLine takes a name and rules. Its errors go to the log, and a word that is no rule
// may well be a part of a password, so they quote only the rules for commands.
func (d Dialect) parseLine(words []string) (*User, error) {
	if err := checkName(words[0]); err != nil {
		return nil, err
	}
	u, err := d.apply(d.newUser(words[0]), words[1:])
	failed, _ := errors.AsType[*ruleError](err)
	switch {
	case failed == nil:
		return u, err
	case failed.cause == nil:
		return nil, Error("Unmatched parenthesis in selector definition")
	case failed.rule[0] == '+' || failed.rule[0] == '-':
		return nil, Error(fmt.Sprintf("Error in applying operation '%s': %v", redact(failed.rule), failed.cause))
	}
	return nil, failed.cause
}
