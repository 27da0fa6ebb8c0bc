package config

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Load reads the command line that follows the program's name:
//
//	[FILE] [-] [--name value ...] [-]
//
// The file is read first, then stdin if there is a "-", then the flags; a later
// value replaces an earlier one. Load(nil, nil) gives the defaults.
func Load(args []string, stdin io.Reader) (*Store, error) {
	startDir := workingDirectory()
	l := &loader{table: newTable(startDir)}
	var file string
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		file, args = resolvePath(startDir, args[0]), args[1:]
		if err := l.loadFile(file); err != nil {
			return nil, err
		}
	}
	if flags, wanted := cutStdinMark(args); wanted {
		args = flags
		if err := l.loadStream("standard input", stdin); err != nil {
			return nil, err
		}
	}
	if err := l.loadFlags(args); err != nil {
		return nil, err
	}
	l.table.settle()
	// Only final values count, so a flag can switch off what a file asks for.
	refusals := []error{l.table.settleSentinel(), l.table.settleGroup()}
	for _, s := range l.table.settings {
		if err := s.checkBuilt(); err != nil {
			refusals = append(refusals, s.origin.wrap(err))
		}
	}
	if err := errors.Join(refusals...); err != nil {
		return nil, err
	}
	return newStore(l.table, file, startDir), nil
}

func cutStdinMark(args []string) (rest []string, found bool) {
	switch {
	case len(args) > 0 && args[0] == "-":
		return args[1:], true
	case len(args) > 0 && args[len(args)-1] == "-":
		return args[:len(args)-1], true
	}
	return args, false
}

func (l *loader) loadFlags(args []string) error {
	at := position{source: "command line"}
	for len(args) > 0 {
		line, rest, err := cutFlag(args)
		if err == nil && strings.EqualFold(line[0], "sentinel") {
			l.table.draft.Sentinel = true
			if len(line) > 1 {
				err = l.loadLine(at, line)
			}
		} else if err == nil {
			err = l.loadLine(at, line)
		}
		if err != nil {
			return at.wrap(err)
		}
		args = rest
	}
	return nil
}

// cutFlag turns the first flag and its values into the words of a line.
func cutFlag(args []string) (line, rest []string, err error) {
	flag, ok := strings.CutPrefix(args[0], "--")
	if !ok {
		return nil, nil, fmt.Errorf("unexpected argument %q: the configuration file comes first, and settings are written --name value", args[0])
	}
	// One argument may hold the name and its value, as in "--port 6380".
	if line, err = splitLine([]byte(flag)); err != nil {
		return nil, nil, err
	}
	if len(line) == 0 {
		return nil, nil, errors.New("'--' must be followed by the name of a setting")
	}
	isFlag := func(arg string) bool { return strings.HasPrefix(arg, "--") }
	rest = args[1:]
	if len(line) == 1 {
		switch {
		case strings.EqualFold(line[0], "save") && (len(rest) == 0 || isFlag(rest[0])):
			line = append(line, "")
		case strings.EqualFold(line[0], "sentinel") && (len(rest) == 0 || isFlag(rest[0])):
		case len(rest) > 0:
			// The first value may itself start with dashes, as a password can.
			line, rest = append(line, rest[0]), rest[1:]
		}
	}
	end := slices.IndexFunc(rest, isFlag)
	if end < 0 {
		end = len(rest)
	}
	return append(line, rest[:end]...), rest[end:], nil
}
