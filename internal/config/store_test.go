package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestGet(t *testing.T) {
	s := mustLoad(t)
	for patterns, want := range map[string]string{
		"PORT port por?":          "[{PORT 6379}]",
		"HASH-max-*-entries":      "[{hash-max-listpack-entries 512} {hash-max-ziplist-entries 512}]",
		"key-load-*":              "[]",
		"key-load-delay":          "[{key-load-delay 0}]",
		"include loadmodule none": "[]",
	} {
		var list [][]byte
		for pattern := range strings.FieldsSeq(patterns) {
			list = append(list, []byte(pattern))
		}
		if got := fmt.Sprint(s.Get(list...)); got != want {
			t.Errorf("Get(%s) = %s, want %s", patterns, got, want)
		}
	}
	if !s.Sensitive("RequirePass") || s.Sensitive("port") || s.Sensitive("none") {
		t.Error("Sensitive does not follow the declarations")
	}
}

func TestDefaultBindIsChosenAtStart(t *testing.T) {
	s := mustLoad(t)
	must(t, s.Set([]Pair{{"requirepass", "x"}, {"protected-mode", "no"}}))
	wantValue(t, s, "bind", "127.0.0.1 -::1")
	wantValue(t, mustLoad(t, "--requirepass", "x"), "bind", "* -::*")
	wantValue(t, mustLoad(t, "--protected-mode", "no"), "bind", "* -::*")
	wantValue(t, mustLoad(t, "--requirepass", "x", "--bind", "::1"), "bind", "::1")
}

func TestSetIsAllOrNothing(t *testing.T) {
	const failed = "CONFIG SET failed (possibly related to argument "
	s := mustLoad(t)
	before := s.Get([]byte("*"))
	for bad, want := range map[Pair]string{
		{"Nope", "1"}:                   "Unknown option or number of arguments for CONFIG SET - 'Nope'",
		{"loadmodule", "x"}:             "Unknown option or number of arguments for CONFIG SET - 'loadmodule'",
		{"Databases", "1"}:              failed + "'Databases') - can't set immutable config",
		{"dir", "."}:                    failed + "'dir') - can't set protected config",
		{"dbfilename", "x"}:             failed + "'dbfilename') - can't set protected config",
		{"TIMEOUT", "1"}:                failed + "'TIMEOUT') - duplicate parameter",
		{"PORT", "01"}:                  failed + "'port') - argument couldn't be parsed into an integer",
		{"port", "-1"}:                  failed + "'port') - argument must be between 0 and 65535 inclusive",
		{"protected-mode", "1"}:         failed + "'protected-mode') - argument must be 'yes' or 'no'",
		{"proto-max-bulk-len", "1.5gb"}: failed + "'proto-max-bulk-len') - argument must be a memory value",
		{"loglevel", "x"}:               failed + "'loglevel') - argument(s) must be one of the following: debug, verbose, notice, warning, nothing",
		{"client-output-buffer-limit", "normal 1 1 1 master 1 1 1"}: failed + "'client-output-buffer-limit') - Invalid client class specified in buffer limit configuration.",
	} {
		if err := s.Set([]Pair{{"timeout", "5"}, {"hz", "5"}, bad}); err == nil || err.Error() != want {
			t.Errorf("Set(%v) = %v, want %s", bad, err, want)
		}
		if !slices.Equal(s.Get([]byte("*")), before) || !reflect.DeepEqual(s.Current(), Default()) || s.Given("timeout") {
			t.Fatalf("Set(%v) changed something", bad)
		}
	}
	old := s.Current()
	must(t, s.Set([]Pair{{"timeout", "5"}, {"hz", "5"}}))
	wantValue(t, s, "hz", "5")
	if old.Timeout != 0 || s.Current().Timeout != 5 || !s.Given("timeout") {
		t.Errorf("timeout: old view %d, new view %d", old.Timeout, s.Current().Timeout)
	}
}

// A tool that copies settings knows which of the core's are fixed, but not which of a module's.
func TestModuleSettingsCanBeSetToWhatTheyShow(t *testing.T) {
	s := mustLoad(t)
	pairs := s.Get([]byte("ts-*"), []byte("bf-*"), []byte("cf-*"))
	if err := s.Set(pairs); err != nil || len(pairs) == 0 {
		t.Errorf("Set(%v) = %v", pairs, err)
	}
}

func TestProtectedSettings(t *testing.T) {
	for mode, want := range map[string][2]bool{"no": {false, false}, "local": {false, true}, "yes": {true, true}} {
		s, pairs := mustLoad(t, "--enable-protected-configs", mode), []Pair{{"dbfilename", "x"}}
		if got := [2]bool{s.Set(pairs) == nil, s.SetLocal(pairs) == nil}; got != want {
			t.Errorf("%s: remote and local may set = %v, want %v", mode, got, want)
		}
	}
}

func TestFailedApplierRollsBack(t *testing.T) {
	s := mustLoad(t, "--port", "1")
	var calls []string
	for _, name := range []string{"a", "b", "fails", "never"} {
		s.OnChange(func(old, next *Config) error {
			wantValue(t, s, "port", "1")
			calls = append(calls, fmt.Sprint(name, old.Port, next.Port))
			if name == "fails" {
				return errors.New("in use")
			}
			return nil
		})
	}
	wantError(t, s.Set([]Pair{{"port", "2"}}), "'port') - in use")
	if got := strings.Join(calls, ","); got != "a1 2,b1 2,fails1 2,b2 1,a2 1" || s.Current().Port != 1 {
		t.Errorf("calls = %s, port = %d", got, s.Current().Port)
	}
}

func TestReadersSeeWholeChanges(t *testing.T) {
	s := mustLoad(t, "--port", "0")
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for i := range 200 {
				err := s.Set([]Pair{{"port", decimal(i)}, {"timeout", decimal(i)}})
				c, pairs := s.Current(), s.Get([]byte("port"), []byte("timeout"))
				if err != nil || c.Port != c.Timeout || pairs[0].Value != pairs[1].Value {
					t.Errorf("saw %d, %d and %v; error %v", c.Port, c.Timeout, pairs, err)
				}
			}
		})
	}
	all.Wait()
}

func TestEventClasses(t *testing.T) {
	s := mustLoad(t)
	for text, want := range map[string]string{
		"": "", "KA": "AK", "EKlg": "glKE", "g$lshzxetda": "A", "nA": "An",
		"g$lshzxeKEmdnocaSTIV": "g$lshzxedanocKEmSTIV",
	} {
		must(t, s.Set([]Pair{{"notify-keyspace-events", text}}))
		wantValue(t, s, "notify-keyspace-events", want)
	}
	must(t, s.Set([]Pair{{"notify-keyspace-events", "$xacEmV"}}))
	want := EventString | EventExpired | EventArray | EventTypeChanged | EventKeyevent | EventKeyMiss | EventSubkeyspaceEvent
	if got := s.Current().NotifyKeyspaceEvents; got != want {
		t.Errorf("classes = %v, want %v", got, want)
	}
	wantError(t, s.Set([]Pair{{"notify-keyspace-events", "k"}}), "Invalid event class character")
}
