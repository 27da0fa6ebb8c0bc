package transcript

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/testserver"
)

// Each runs a parallel subtest named family/name for every file dir/family/name.txt.
func Each(t *testing.T, dir string, test func(t *testing.T, path string)) {
	families, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		t.Run(family.Name(), func(t *testing.T) {
			t.Parallel()
			paths, err := filepath.Glob(filepath.Join(dir, family.Name(), "*.txt"))
			if err != nil || len(paths) == 0 {
				t.Fatalf("want a directory of .txt files (%v)", err)
			}
			for _, path := range paths {
				t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
					t.Parallel()
					test(t, path)
				})
			}
		})
	}
}

// Replay plays a file on a fresh server for each protocol and returns every difference.
func Replay(t testing.TB, path string, start testserver.Starter) error {
	f, err := load(path)
	if err != nil {
		return err
	}
	for _, protocol := range f.protocols {
		var failures []error
		err := f.play(t, start, protocol, func(l line, got []string) {
			var want []string
			for _, e := range l.step.expected {
				want = append(want, e.in(protocol))
			}
			if slices.Equal(got, want) {
				return
			}
			if want == nil {
				want = []string{"(not recorded: run with -record)"}
			}
			const indent = "\n       "
			failures = append(failures, fmt.Errorf("%s:%d: RESP%d: %s\n  got  %s\n  want %s",
				path, l.number, protocol, l.text, strings.Join(got, indent), strings.Join(want, indent)))
		})
		if err != nil {
			failures = append(failures, fmt.Errorf("%s:%w", path, err))
		}
		if failures != nil {
			return errors.Join(failures...) // The other protocol would mostly repeat them.
		}
	}
	return nil
}

// Record rewrites a file's replies with those of real Redis. It then replays the file on Redis,
// to catch at once a reply that changes from run to run.
func Record(t testing.TB, path string) error {
	f, err := load(path)
	if err != nil {
		return err
	}
	for i, protocol := range f.protocols {
		err := f.play(t, testserver.StartRedis, protocol, func(l line, got []string) {
			if i == 0 {
				l.step.expected = make([]expectation, len(got))
			}
			for j, reply := range got {
				if e := &l.step.expected[j]; i == 0 {
					e.reply = reply
				} else if e.in(protocol) != reply {
					e.resp3 = reply
				}
			}
		})
		if err != nil {
			return fmt.Errorf("%s:%w", path, err)
		}
	}
	if err := os.WriteFile(path, []byte(f.String()), 0o644); err != nil {
		return err
	}
	if err := Replay(t, path, testserver.StartRedis); err != nil {
		return fmt.Errorf("a second run on Redis differs; mark what varies with @sorted, @pairs, @round or @shape:\n%w", err)
	}
	return nil
}

func load(path string) (*file, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f, err := parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	return f, nil
}

func (f *file) play(t testing.TB, start testserver.Starter, protocol int, visit func(l line, got []string)) error {
	p := newPlayer(start(t, f.args...).Addr, protocol, f.args)
	defer p.close()
	for _, l := range f.lines {
		if l.step == nil {
			continue
		}
		got, err := p.play(l.step)
		if err != nil {
			return fmt.Errorf("%d: RESP%d: %s: %w", l.number, protocol, l.text, err)
		}
		visit(l, got)
	}
	return nil
}

func (f *file) String() string {
	var out strings.Builder
	for _, l := range f.lines {
		out.WriteString(l.text + "\n")
		if l.step == nil {
			continue
		}
		for _, e := range l.step.expected {
			out.WriteString(replyIndent + e.reply + "\n")
			if e.resp3 != "" {
				out.WriteString(replyIndent + resp3Label + e.resp3 + "\n")
			}
		}
	}
	return out.String()
}
