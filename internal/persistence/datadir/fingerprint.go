package datadir

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/zeebo/xxh3"
)

// Fingerprint tells one RDB file from another by its contents, so that it survives a copy of
// the directory. The zero value stands for no file.
type Fingerprint struct {
	Bytes int64
	Hash  uint64
}

// fingerprint reads only the ends of a file whose last bytes are a checksum of all of it.
func (l Layout) fingerprint(path string) (Fingerprint, error) {
	const endBytes, checksumBytes, firstWithChecksum = 4 << 10, 8, "REDIS0005"
	file, err := l.FS.Open(path, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return Fingerprint{}, nil
	} else if err != nil {
		return Fingerprint{}, err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return Fingerprint{}, err
	}
	if size > 2*endBytes {
		ends, err := io.ReadAll(io.MultiReader(io.NewSectionReader(file, 0, endBytes), io.NewSectionReader(file, size-endBytes, endBytes)))
		if err != nil || string(ends) >= firstWithChecksum && !bytes.HasSuffix(ends, make([]byte, checksumBytes)) {
			return Fingerprint{size, xxh3.Hash(ends)}, err
		}
	}
	hash := xxh3.New()
	_, err = io.Copy(hash, io.NewSectionReader(file, 0, size))
	return Fingerprint{size, hash.Sum64()}, err
}
