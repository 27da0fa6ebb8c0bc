package shell

import (
	"errors"
	"os"
	"slices"
	"strings"
)

// historyLines are remembered. The file is cut back to them once it has twice as many.
const historyLines = 1000

// history is a file of lines that only its owner may read. Without a name it keeps nothing.
type history struct{ name string }

func (h history) load() ([]string, error) {
	if h.name == "" {
		return nil, nil
	}
	text, err := os.ReadFile(h.name)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	all := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	latest := all[max(len(all)-historyLines, 0):]
	if len(all) > 2*historyLines {
		return latest, h.write(os.O_TRUNC, strings.Join(latest, "\n"))
	}
	return latest, nil
}

// add appends, so that several prompts can share the file.
func (h history) add(text string) error {
	if h.name == "" {
		return nil
	}
	return h.write(os.O_APPEND, text)
}

func (h history) write(how int, text string) error {
	f, err := os.OpenFile(h.name, os.O_WRONLY|os.O_CREATE|how, 0o600)
	if err != nil {
		return err
	}
	info, err := f.Stat()
	if err == nil && info.Mode().IsRegular() && info.Mode().Perm() != 0o600 {
		err = f.Chmod(0o600)
	}
	if err == nil {
		_, err = f.WriteString(text + "\n")
	}
	return errors.Join(err, f.Close())
}

// holdsSecret reports whether a command may carry a password. It leans toward yes, to cover slips of
// the hand.
func holdsSecret(command []string) bool {
	args := command[1:]
	switch name := strings.ToLower(command[0]); name {
	case "auth":
		return true
	case "hello":
		return len(args) > 1
	case "migrate":
		return len(args) > 5 && slices.ContainsFunc(args[5:], func(arg string) bool { return strings.HasPrefix(strings.ToLower(arg), "au") })
	case "acl":
		return len(args) > 2 && !strings.EqualFold(args[0], "dryrun") || len(args) > 2 && holdsSecret(args[2:])
	case "config", "sentinel":
		if len(args) > 0 && strings.EqualFold(args[0], "get") {
			return false
		}
		return slices.ContainsFunc(args, func(arg string) bool {
			return slices.ContainsFunc([]string{"pass", "auth", "secret", "requ"}, func(part string) bool { return strings.Contains(strings.ToLower(arg), part) })
		})
	}
	return false
}
