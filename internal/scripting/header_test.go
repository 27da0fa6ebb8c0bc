package scripting

import (
	"strings"
	"testing"
)

func FuzzHeaders(f *testing.F) {
	for _, source := range []string{"", "#!\n", "#!lua flags=no-writes,allow-oom\nreturn 1", "#!lua name='l'\n--[=[ ]=]--!sorrel rollback f"} {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		keepsLines := func(code string) bool {
			return strings.HasSuffix(source, code) && strings.Count(code, "\n") == strings.Count(source, "\n")
		}
		if _, code, err := parseScriptHeader(source); err == nil && !keepsLines(code) {
			t.Errorf("the script's code is %q", code)
		}
		if name, code, err := parseLibraryHeader(source); err == nil && (!keepsLines(code) || !validName(name)) {
			t.Errorf("the code of library %q is %q", name, code)
		}
	})
}
