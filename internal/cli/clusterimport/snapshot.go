package clusterimport

import (
	"errors"
	"io"
	"slices"

	"github.com/sorrel-db/sorrel/internal/codec"
	"github.com/sorrel-db/sorrel/internal/rdb"
)

const readBytes = 256 << 10

// tape feeds a reader of RDB, and keeps the bytes from a mark on, so that a value can be passed on
// as it is once its end is known.
type tape struct {
	from     io.Reader
	kept     []byte
	start    int64 // the offset of kept
	mark     int64
	checksum uint64 // of all before kept
}

func (t *tape) next() ([]byte, error) {
	t.drop()
	before := len(t.kept)
	t.kept = slices.Grow(t.kept, readBytes)
	n, err := io.ReadAtLeast(t.from, t.kept[before:before+readBytes], 1)
	t.kept = t.kept[:before+n]
	return t.kept[before:], err
}

// drop lets go of all before the mark.
func (t *tape) drop() {
	if passed := t.mark - t.start; passed > 0 {
		t.checksum = rdb.Checksum(t.checksum, t.kept[:passed])
		t.kept, t.start = t.kept[:copy(t.kept, t.kept[passed:])], t.mark
	}
}

func (t *tape) since(end int64) []byte { return t.kept[t.mark-t.start : end-t.start] }

// readSnapshot shows use each key of an RDB file with its payload for RESTORE, and tells note what
// it leaves out. It reads the file to its end.
func readSnapshot(file io.Reader, note func(string), use func(key, payload []byte, deadline int64) error) error {
	var in rdb.Reader
	var entry rdb.Entry
	var key []byte
	t := &tape{from: file}
	in.Reset(0, 0, nil, t.next)
	for in.Magic(); in.OK() && entry.Op != rdb.OpEnd; in.Release() {
		t.mark = in.Offset()
		switch in.Entry(&entry); {
		case entry.Op == rdb.OpModuleAux:
			note("the module " + string(entry.Name) + " keeps data outside the keys, such as search indexes, which is not copied")
		case entry.IsKey:
			if entry.HasMeta {
				note("what modules have attached to keys is not copied")
			}
			key = append(key[:0], in.Text()...)
			t.mark = in.Offset()
			if codec.Skip(&in, entry.Op); !in.OK() {
				break
			}
			payload := rdb.NewPayload(in.Version)
			payload.Byte(entry.Op)
			payload.Bytes(t.since(in.Offset()))
			if err := use(key, payload.Payload(), entry.Deadline); err != nil {
				return err
			}
		}
	}
	if !in.OK() {
		return in.Err()
	}
	t.mark = in.Offset()
	if in.Version.HasChecksum() {
		stored := uint64(in.Int64())
		if t.drop(); stored != 0 && stored != t.checksum {
			in.Fail(rdb.ErrChecksum)
		}
	}
	_, err := io.Copy(io.Discard, file)
	return errors.Join(in.Err(), err)
}
