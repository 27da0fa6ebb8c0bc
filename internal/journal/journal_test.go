package journal

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/vfs/vfstest"
)

var start = Cursor{Segment: 1}

func at(fs *vfstest.FS) Location { return Location{FS: fs, Dir: "/j", ID: ID{1}} }

// open returns a writer, and the channel of its reports.
func open(t testing.TB, fs *vfstest.FS, policy SyncPolicy, from Cursor) (*Writer, chan error) {
	reports := make(chan error, 100)
	w, err := NewWriter(Options{
		Location: at(fs), Policy: policy, Clock: time.Now, MarginBytes: 4 << 10, Report: func(err error) { reports <- err },
	}, from)
	if err != nil {
		t.Fatal(err)
	}
	return w, reports
}

func write(t testing.TB, w *Writer, text string) int64 {
	position := w.AppendRaw([]byte(text), SameDB)
	if err := w.Await(position, nil); err != nil {
		t.Error(err)
	}
	return position
}

func readAll(fs *vfstest.FS, from Cursor) (string, End, error) {
	var stream bytes.Buffer
	end, err := at(fs).Read(from, func(f Frame) error {
		_, err := stream.Write(f.Commands)
		return err
	})
	return stream.String(), end, err
}

func TestStepsAreFramedAsRedisDoes(t *testing.T) {
	fs := vfstest.New("/j")
	w, _ := open(t, fs, SyncNever, start)
	w.Append([]byte("a"), 1, 0, 0)
	w.Append([]byte("bc"), 2, 0, 12)
	mark := w.Mark()
	w.Append([]byte("d"), 1, 12, 12)
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	const last = "*2\r\n$6\r\nSELECT\r\n$2\r\n12\r\nd"
	for from, want := range map[Cursor]string{
		start: "*2\r\n$6\r\nSELECT\r\n$1\r\n0\r\na*1\r\n$5\r\nMULTI\r\nbc*1\r\n$4\r\nEXEC\r\n" + last,
		mark:  last,
	} {
		if got, end, err := readAll(fs, from); got != want || end.TornBytes != 0 || err != nil {
			t.Errorf("from %v: %q, %+v, %v", from, got, end, err)
		}
	}
}

// TestCrashes restarts one journal again and again after a kill or a power loss.
func TestCrashes(t *testing.T) {
	for _, policy := range []SyncPolicy{SyncAlways, SyncEverySecond, SyncNever} {
		rng, fs, from, stream := rand.New(rand.NewPCG(1, 0)), vfstest.New("/j"), start, ""
		for round := range 60 {
			w, _ := open(t, fs, policy, from)
			for i := range rng.IntN(20) {
				text := fmt.Sprint(round, i, strings.Repeat("x", rng.IntN(1<<rng.IntN(13))))
				write(t, w, text)
				if stream += text; rng.IntN(15) == 0 {
					if err := w.Rotate(); err != nil {
						t.Fatal(err)
					}
				}
			}
			promised := int64(len(stream))
			if round%2 == 0 {
				fs = fs.Kill()
			} else {
				if policy != SyncAlways {
					promised = w.Synced()
				}
				fs = fs.LosePower(rng)
			}
			w.Supersede()
			got, end, err := readAll(fs, start)
			if err != nil || !strings.HasPrefix(stream, got) || end.Position < promised {
				t.Fatalf("policy %d, round %d: %+v of %d promised, %v", policy, round, end, promised, err)
			}
			stream = got
			if from, err = at(fs).Cut(start.Segment, end); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestEveryChangedByteIsNoticed(t *testing.T) {
	fs := vfstest.New("/j")
	w, _ := open(t, fs, SyncEverySecond, start)
	for i := range 5 {
		write(t, w, strings.Repeat("abc", 20*i+1))
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	for offset := range fs.Used() - frameHeaderSize {
		broken := fs.Kill()
		file, _ := broken.Open(at(fs).Path(1), os.O_RDWR)
		var b [1]byte
		_, _ = file.ReadAt(b[:], offset)
		_, _ = file.WriteAt([]byte{b[0] ^ 0x10}, offset)
		var damage *Damage
		if _, _, err := readAll(broken, start); !errors.As(err, &damage) || damage.Offset > offset {
			t.Fatalf("a changed byte at %d gives %v", offset, err)
		}
	}
}

func TestFullDisk(t *testing.T) {
	fs := vfstest.New("/j")
	w, reports := open(t, fs, SyncEverySecond, start)
	defer w.Supersede()
	fs.SetCapacity(fs.Used())
	for len(reports) == 0 {
		write(t, w, "small")
	}
	if err := <-reports; !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("reported %v", err)
	}
	acknowledged := write(t, w, "within the margin")
	large, cancel := w.Append(make([]byte, 1<<20), 1, -1, -1), make(chan struct{})
	close(cancel)
	if err := w.Await(large, cancel); err == nil {
		t.Error("a write that does not fit was acknowledged")
	}
	if _, end, err := readAll(fs.Kill(), start); end.Position != acknowledged || err != nil {
		t.Errorf("after a kill: %+v, %v", end, err)
	}
	fs.SetCapacity(0)
	if err := errors.Join(w.Await(large, nil), <-reports); err != nil {
		t.Errorf("with room again: %v", err)
	}
}

func TestPartOfAFailedWriteIsNoDamage(t *testing.T) {
	fs := vfstest.New("/j")
	w, reports := open(t, fs, SyncEverySecond, start)
	defer w.Supersede()
	write(t, w, "a")
	first := at(fs).Path(start.Segment)
	file, err := fs.Open(first, os.O_RDWR)
	if err != nil {
		t.Fatal(err)
	}
	if _, err = file.WriteAt([]byte("part"), segmentHeaderSize+frameHeaderSize+1); err != nil {
		t.Fatal(err)
	}
	fs.SetFault(func(op, name string) error {
		if op == "WriteAt" && name == first {
			return syscall.EIO
		}
		return nil
	})
	w.AppendRaw([]byte("b"), SameDB)
	if err := <-reports; !errors.Is(err, syscall.EIO) {
		t.Fatalf("reported %v", err)
	}
	if err := w.Rotate(); err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(20) {
		if got, _, err := readAll(fs.LosePower(rand.New(rand.NewPCG(seed, 0))), start); got != "ab" || err != nil {
			t.Fatalf("read %q, %v", got, err)
		}
	}
}

func TestFailedSyncIsNotRetried(t *testing.T) {
	fs := vfstest.New("/j")
	w, reports := open(t, fs, SyncAlways, start)
	fs.SetFault(func(op, _ string) error {
		if op == "Sync" {
			fs.SetFault(nil)
			return syscall.EIO
		}
		return nil
	})
	var waiter sync.WaitGroup
	waiter.Go(func() { write(t, w, "a") })
	var failure *SyncFailure
	if err := <-reports; !errors.As(err, &failure) || w.Sync() == nil || w.Synced() != 0 {
		t.Errorf("reported %v, synced to %d", err, w.Synced())
	}
	w.Supersede()
	waiter.Wait()
}

func FuzzRead(f *testing.F) {
	fs := vfstest.New("/j")
	w, _ := open(f, fs, SyncNever, start)
	const stream = "first second third"
	for text := range strings.SplitAfterSeq(stream, " ") {
		write(f, w, text)
	}
	w.Supersede()
	f.Add(uint8(50), []byte("junk"), uint8(200))
	f.Fuzz(func(t *testing.T, offset uint8, junk []byte, size uint8) {
		broken := fs.Kill()
		file, _ := broken.Open(at(fs).Path(1), os.O_RDWR)
		_ = file.Truncate(int64(size))
		_, _ = file.WriteAt(junk, int64(offset))
		if got, _, _ := readAll(broken, start); !strings.HasPrefix(stream, got) {
			t.Errorf("read %q", got)
		}
	})
}
