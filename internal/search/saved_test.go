package search_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// withUnknownIndex returns a directory whose snapshot has a key, and an index with a field of no known kind.
func withUnknownIndex(t *testing.T) string {
	const beforeKeys, unknownKind = 1, 1 << 10
	var file bytes.Buffer
	w := rdb.NewWriter(&file, rdb.Version9, nil)
	w.Bytes([]byte("REDIS0009"))
	w.Byte(rdb.OpModuleAux)
	w.Module("ft_index0", 25)
	put := func(name string, numbers ...uint64) {
		w.ModuleText([]byte(name + "\x00"))
		for _, n := range numbers {
			w.ModuleUint(n)
		}
	}
	w.ModuleUint(beforeKeys)
	w.ModuleUint(1) // index
	put("products", 0, 1)
	put("field", 0, unknownKind, 0, 0)
	w.ModuleEnd()
	w.Byte(0) // a string
	w.Text([]byte("k"))
	w.Text([]byte("kept"))
	dir := t.TempDir()
	if _, err := w.End(); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "dump.rdb"), file.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestAnUnreadableIndexStopsTheLoad(t *testing.T) {
	t.Parallel()
	dir := withUnknownIndex(t)
	srv, err := sorreltest.Launch(t, server.Options{}, "--dir", dir, "--save", "")
	if err == nil {
		srv.Close()
		t.Fatal("the file is served without its index")
	}
	if text := err.Error(); !strings.Contains(text, `"products"`) || !strings.Contains(text, "search-skip-unreadable yes") {
		t.Errorf("got %s", text)
	}
	if srv, err = sorreltest.Launch(t, server.Options{}, "--dir", dir, "--save", "", "--search-skip-unreadable", "yes"); err != nil {
		t.Fatal(err)
	}
	defer srv.Close()
	play(t, sorreltest.Connect(t, srv.Addresses()[0].String()), "GET k -> kept")
}
