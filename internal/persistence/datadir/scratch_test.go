package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/sorrel-db/sorrel/internal/vfs"
)

func TestABorrowedDirectoryNeverReusesAFile(t *testing.T) {
	d := Borrow(Layout{FS: vfs.OS{}, Dir: t.TempDir(), Name: "dump.rdb"})
	foreign := filepath.Join(d.Dir, fmt.Sprintf("dump.rdb%s-%d", scratchSuffix, d.scratch.count+1))
	if err := os.WriteFile(foreign, []byte("theirs"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := d.Scratch(); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
	if kept, err := os.ReadFile(foreign); string(kept) != "theirs" {
		t.Errorf("the file now holds %q, %v", kept, err)
	}
}
