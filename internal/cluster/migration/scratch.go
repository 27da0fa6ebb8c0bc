package migration

import (
	"os"

	"github.com/sorrel-db/sorrel/internal/preserve"
)

// scratchFile is removed when it is closed.
type scratchFile struct{ *os.File }

func (f scratchFile) Close() error {
	err := f.File.Close()
	_ = os.Remove(f.Name()) // Most systems have let it go already.
	return err
}

// scratch creates a file in which a snapshot keeps what changes meanwhile. Where an open file can
// be removed, not even a crash leaves it behind.
func (m *Mover) scratch() (preserve.File, error) {
	f, err := os.CreateTemp(m.Engine.Settings().Current().Dir, "migration-*.tmp")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(f.Name())
	return scratchFile{f}, nil
}
