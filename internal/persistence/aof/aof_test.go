package aof

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/vfs/vfstest"
	"github.com/sorrel-db/sorrel/test/client"
)

const (
	manifest = "appendonlydir/appendonly.aof.manifest"
	base     = "appendonlydir/appendonly.aof.2.base.rdb"
	first    = "appendonlydir/appendonly.aof.2.incr.aof"
	second   = "appendonlydir/appendonly.aof.3.incr.aof"
	listing  = "file appendonly.aof.1.base.rdb seq 1 type h\nfile appendonly.aof.2.incr.aof seq 2 type i startoffset 1 endoffset 6\n" +
		"file appendonly.aof.2.base.rdb seq 2 type b\nfile appendonly.aof.3.incr.aof seq 3 type i\n"
)

type files map[string]string

func (f files) at(t testing.TB) Location {
	t.Helper()
	disk := vfstest.New("/d", "/d/appendonlydir")
	for name, text := range f {
		file, err := disk.Open("/d/"+name, os.O_RDWR|os.O_CREATE)
		if err != nil {
			t.Fatal(err)
		}
		_, err = file.WriteAt([]byte(text), 0)
		if err = errors.Join(err, file.Sync(), disk.SyncDir(path.Dir("/d/"+name))); err != nil {
			t.Fatal(err)
		}
	}
	return Location{disk, "/d", "appendonly.aof", "appendonlydir"}
}

func encode(lines ...string) (text string) {
	for _, line := range lines {
		text += string(client.Encode(strings.Fields(line)))
	}
	return text
}

// transcript is a sink for which a snapshot is a line.
type transcript struct{ strings.Builder }

func (s *transcript) Snapshot(r *bufio.Reader) error {
	line, err := r.ReadString('\n')
	s.WriteString(line)
	return err
}

func (s *transcript) Step(commands []byte) error {
	_, err := s.Write(commands)
	return err
}

func read(l Location, tolerance Tolerance) (string, Summary, error) {
	set, err := l.Find()
	if set == nil || err != nil {
		return "", Summary{}, err
	}
	var sink transcript
	summary, err := set.Read(context.Background(), &sink, tolerance)
	return strings.ReplaceAll(sink.String(), encode("SELECT 0"), "|"), summary, err
}

func TestRead(t *testing.T) {
	a, b, huge := encode("SET a 1"), encode("SET b 2"), encode("SET c "+strings.Repeat("x", 3*readBytes))
	lenient := Tolerance{Truncated: true}
	for name, c := range map[string]struct {
		files       files
		tolerance   Tolerance
		want, fault string
	}{
		"none":     {},
		"single":   {files: files{"appendonly.aof": a + huge + b}, want: "|" + a + huge + b},
		"preamble": {files: files{"appendonly.aof": "REDIS0009\n" + a}, want: "REDIS0009\n|" + a},
		"parts":    {files: files{manifest: listing, base: "VALKEY080\n", first: a, second: b}, want: "VALKEY080\n||" + a + "|" + b},
		"edited manifest": {
			files: files{manifest: "\uFEFF# note\r\n\r\nFILE \"a b\" SEQ 1 TYPE B\r\n", "appendonlydir/a b": a}, want: "|" + a,
		},
		"half an upgrade": {files: files{manifest: "file appendonly.aof seq 1 type b\n", "appendonly.aof": a}, want: "|" + a},
		"annotations": {
			files: files{"appendonly.aof": "#TS:5\r\n" + encode("multi") + "#TS:6\r\n" + a + encode("exec")},
			want:  "|" + encode("multi", "SET a 1", "exec"),
		},
		"open transaction": {files: files{"appendonly.aof": a + encode("MULTI") + b}, tolerance: lenient, want: "|" + a},
		"strict":           {files: files{"appendonly.aof": a + encode("MULTI") + b}, fault: "appendonly.aof, offset 27: the file ends"},
		"cut in the middle": {
			files: files{manifest: listing, base: "", first: a[:9], second: b}, tolerance: lenient, fault: "2.incr.aof, offset 0: the file ends",
		},
		"garbage":        {files: files{"appendonly.aof": a + "\x00\x00"}, tolerance: lenient, fault: "offset 27: expected a command"},
		"little garbage": {files: files{"appendonly.aof": a + "\x00\x00"}, tolerance: Tolerance{CorruptBytes: 2}, want: "|" + a},
		"missing part":   {files: files{manifest: listing, base: "", second: b}, fault: "lists a file that cannot be read"},
		"no manifest":    {files: files{first: a}, fault: "put the manifest back"},
		"empty manifest": {files: files{manifest: ""}, fault: "lists no base"},
		"path":           {files: files{manifest: "file ../x seq 1 type b"}, fault: "line 1: \"../x\" is a path"},
		"disorder":       {files: files{manifest: "file a seq 2 type i\nfile b seq 1 type i"}, fault: "line 2: the increments are out of order"},
	} {
		got, _, err := read(c.files.at(t), c.tolerance)
		if c.fault == "" && (err != nil || got != c.want) || !strings.Contains(fmt.Sprint(err), c.fault) {
			t.Errorf("%s: got %.200q, %v", name, got, err)
		}
	}
}

func TestEveryCutGivesWholeSteps(t *testing.T) {
	steps := []string{encode("SET a 1"), encode("MULTI", "INCR a", "INCR b", "EXEC"), encode("DEL a b")}
	all := strings.Join(steps, "")
	for size := range len(all) {
		want := ""
		for i := 0; len(want)+len(steps[i]) <= size; i++ {
			want += steps[i]
		}
		got, summary, err := read(files{"appendonly.aof": all[:size]}.at(t), Tolerance{Truncated: true})
		if got != "|"+want || err != nil || summary.DroppedBytes != int64(size-len(want)) {
			t.Errorf("cut at %d: got %q, %+v, %v", size, got, summary, err)
		}
	}
}

func TestSetAsideIsAllOrNothing(t *testing.T) {
	a := encode("SET a 1")
	for name, f := range map[string]files{
		"single":          {"appendonly.aof": a, "appendonly.aof" + AsideSuffix: "earlier"},
		"own directory":   {manifest: listing, base: a, first: a, second: a, "appendonly.aof": ""},
		"shared":          {manifest: listing, base: a, first: a, second: a, "appendonlydir/other.aof.manifest": "other"},
		"half an upgrade": {manifest: "file appendonly.aof seq 1 type b\n", "appendonly.aof": a},
	} {
		for calls, done := 0, false; !done; calls++ {
			l := f.at(t)
			disk := l.FS.(*vfstest.FS)
			want, _, _ := read(l, Tolerance{})
			set, _ := l.Find()
			used, left := disk.Used(), calls
			disk.SetFault(func(string, string) error {
				if left--; left < 0 {
					return io.ErrClosedPipe
				}
				return nil
			})
			_, err := set.SetAside()
			done = err == nil
			for _, after := range []*vfstest.FS{disk.Kill(), disk.LosePower(nil)} {
				l.FS = after
				if got, _, err := read(l, Tolerance{}); err != nil || got != "" && (done || got != want) || after.Used() != used {
					t.Errorf("%s, after %d calls: got %q, %v; %d of %d bytes are left", name, calls, got, err, after.Used(), used)
				}
				if _, err := after.Stat("/d/appendonlydir/other.aof.manifest"); name == "shared" && err != nil {
					t.Error(err)
				}
			}
		}
	}
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(listing))
	f.Add([]byte(`file "a\x2fb" seq 1 type b`))
	f.Fuzz(func(t *testing.T, text []byte) {
		names, err := parseManifest(text)
		if (err == nil) != (len(names) > 0) || slices.ContainsFunc(names, func(name string) bool { return path.Dir(path.Join("/d", name)) != "/d" }) {
			t.Errorf("got %q, %v", names, err)
		}
	})
}

// FuzzRead checks that what a lenient reading keeps is a file that a strict one accepts.
func FuzzRead(f *testing.F) {
	f.Add("#TS:1\r\n" + encode("MULTI", "SET a 1", "EXEC", "MULTI"))
	f.Add("REDIS\n*1\r\n$4611686018427387903\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		want, summary, err := read(files{"appendonly.aof": text}.at(t), Tolerance{true, 1 << 30})
		if err != nil {
			return
		}
		got, _, err := read(files{"appendonly.aof": text[:len(text)-int(summary.DroppedBytes)]}.at(t), Tolerance{})
		if got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}
