package failover

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sorrel-db/sorrel/internal/vfs"
)

// A message on a replication link is its kind and its fields. A reader ignores other kinds, and
// whatever follows the fields that it knows.
const pingKind, grantKind = 'p', 'g'

func (p ping) encode() []byte  { return encode(pingKind, p) }
func (g grant) encode() []byte { return encode(grantKind, g) }

func decodePing(message []byte) (ping, bool)   { return decode[ping](pingKind, message) }
func decodeGrant(message []byte) (grant, bool) { return decode[grant](grantKind, message) }

func encode[M ping | grant](kind byte, m M) []byte {
	message, _ := binary.Append([]byte{kind}, binary.LittleEndian, m) // Both have a fixed size.
	return message
}

func decode[M ping | grant](kind byte, message []byte) (m M, ok bool) {
	if len(message) == 0 || message[0] != kind {
		return m, false
	}
	_, err := binary.Decode(message[1:], binary.LittleEndian, &m)
	return m, err == nil
}

// leaveMark notes what a node has when it stops. If the note is lost, the node is merely doubted.
func leaveMark(file string, had *mark) error {
	data, err := json.Marshal(had)
	if err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o600)
}

// takeMark returns the last run's note, if there is one, and removes it for good: after another
// crash it would vouch for too little.
func takeMark(file string) (had *mark, err error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil || json.Unmarshal(data, &had) != nil {
		had = nil
	}
	if err := os.Remove(file); err != nil {
		return nil, err
	}
	return had, vfs.OS{}.SyncDir(filepath.Dir(file))
}
