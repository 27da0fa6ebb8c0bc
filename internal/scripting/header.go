package scripting

import (
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/words"
)

// flags are what a script or function declares about itself.
type flags uint8

const (
	noWrites flags = 1 << iota
	allowOOM
	allowStale
	noCluster
	allowCrossSlot
)

// flagNames names the bits of flags.
var flagNames = []string{"no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys"}

func (f *flags) add(name string) (known bool) {
	i := slices.Index(flagNames, name)
	if i >= 0 {
		*f |= 1 << i
	}
	return i >= 0
}

func (f flags) names() (names []string) {
	for i, name := range flagNames {
		if f>>i&1 != 0 {
			names = append(names, name)
		}
	}
	return names
}

func (f flags) declare(rules *engine.ScriptRules) {
	rules.Declared, rules.ReadOnly, rules.AllowOOM = true, f&noWrites != 0, f&allowOOM != 0
	rules.NoCluster, rules.OneSlot = f&noCluster != 0, f&allowCrossSlot == 0
	rules.AllowStale = f&allowStale != 0
}

// cutShebang splits source that starts with "#!" into the words of its first line and the
// code. The code starts with the line break, so that its lines keep their numbers.
func cutShebang(source string, unended, malformed error) (fields []string, code string, err error) {
	end := strings.IndexByte(source, '\n')
	if end < 0 {
		return nil, "", unended
	}
	split, err := words.Split([]byte(source[:end]))
	if err != nil {
		return nil, "", malformed
	}
	for _, word := range split {
		fields = append(fields, string(word))
	}
	return fields, source[end:], nil
}

// parseScriptHeader returns the rules that a script asks for, and its code.
func parseScriptHeader(source string) (rules engine.ScriptRules, code string, err error) {
	if code = source; strings.HasPrefix(source, "#!") {
		var fields []string
		fields, code, err = cutShebang(source, resp.Error("ERR Invalid script shebang"), resp.Error("ERR Invalid engine in script shebang"))
		if err != nil {
			return rules, "", err
		}
		declared, err := parseScriptShebang(fields)
		if err != nil {
			return rules, "", err
		}
		declared.declare(&rules)
	}
	asked, err := parseDirectives(code)
	if err == nil && len(asked.rollbackOf) > 0 {
		err = resp.Error("ERR Only a library's rollback directive can name functions")
	}
	rules.Rollback = asked.rollback
	return rules, code, err
}

func parseScriptShebang(fields []string) (declared flags, err error) {
	if fields[0] != "#!lua" {
		return 0, resp.Errorf("Unexpected engine in script shebang: %s", fields[0])
	}
	for _, field := range fields[1:] {
		list, ok := strings.CutPrefix(field, "flags=")
		if !ok {
			return 0, resp.Errorf("Unknown lua shebang option: %s", field)
		}
		for name := range strings.SplitSeq(list, ",") {
			if list != "" && !declared.add(name) {
				return 0, resp.Errorf("Unexpected flag in script shebang: %s", name)
			}
		}
	}
	return declared, nil
}

// parseLibraryHeader returns a library's name and its code.
func parseLibraryHeader(source string) (name, code string, err error) {
	const errInvalid = resp.Error("ERR Invalid library metadata")
	if !strings.HasPrefix(source, "#!") {
		return "", "", resp.Error("ERR Missing library metadata")
	}
	fields, code, err := cutShebang(source, errInvalid, errInvalid)
	if err != nil {
		return "", "", err
	}
	named := false
	for _, field := range fields[1:] {
		switch key, value, found := strings.Cut(field, "="); {
		case !found || !strings.EqualFold(key, "name"):
			return "", "", resp.Errorf("Invalid metadata value given: %s", field)
		case named:
			return "", "", resp.Error("ERR Invalid metadata value, name argument was given multiple times")
		default:
			name, named = value, true
		}
	}
	switch language := fields[0][len("#!"):]; {
	case !named:
		return "", "", resp.Error("ERR Library name was not given")
	case !validName(name):
		return "", "", errBadName
	case !strings.EqualFold(language, "lua"):
		return "", "", resp.Errorf("Engine '%s' not found", language)
	}
	return name, code, nil
}

const errBadName = resp.Error("ERR Library names can only contain letters, numbers, or underscores(_) and must be at least one character long")

func validName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
}

// directives are what source asks of Sorrel in comments, which Redis ignores.
type directives struct {
	rollback   bool
	rollbackOf []string // the functions that are named instead
}

// parseDirectives reads the "--!sorrel" lines among the comments and blank lines with
// which code starts. A mistyped one is an error, as its author counts on the effect.
func parseDirectives(code string) (asked directives, err error) {
	for {
		comment, ok := strings.CutPrefix(strings.TrimLeft(code, " \t\r\n\v\f"), "--")
		if !ok {
			return asked, nil
		}
		if after, ok := skipLongBracket(comment); ok {
			code = after
			continue
		}
		comment, code, _ = strings.Cut(comment, "\n")
		switch fields := strings.Fields(comment); {
		case len(fields) == 0 || !strings.EqualFold(fields[0], "!sorrel"):
		case len(fields) == 1 || !strings.EqualFold(fields[1], "rollback"):
			return asked, resp.Errorf("Unknown directive '--%s'; the only one is '--!sorrel rollback'", engine.Excerpt([]byte(strings.TrimSpace(comment))))
		case len(fields) == 2:
			asked.rollback = true
		default:
			asked.rollbackOf = append(asked.rollbackOf, fields[2:]...)
		}
	}
}

// skipLongBracket returns what follows, if text starts with a bracket such as [==[ ... ]==].
func skipLongBracket(text string) (after string, ok bool) {
	inner, opens := strings.CutPrefix(text, "[")
	body := strings.TrimLeft(inner, "=")
	if !opens || !strings.HasPrefix(body, "[") {
		return "", false
	}
	_, after, _ = strings.Cut(body, "]"+inner[:len(inner)-len(body)]+"]")
	return after, true
}
