package search

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// In a cluster all shards have the same indexes, aliases, synonyms and dictionaries. Their edition
// follows from the commands that have changed them, so the journal keeps it true, also on replicas.

const (
	adoptCommand = "ft._adopt"
	errAdopt     = resp.Error("ERR FT._ADOPT is only for the nodes of a cluster")
)

// Edition is the engine.Definitions'.
func (f *family) Edition() engine.Edition { return *f.shared.Load() }

func (f *family) setEdition(c *engine.Call, next engine.Edition) {
	old := f.shared.Swap(&next)
	c.OnRollback(func() { f.shared.Store(old) })
}

// after returns the edition to which a change leads.
func after(e engine.Edition, name string, args ...[]byte) engine.Edition {
	digest := fnv.New64a()
	_, _ = fmt.Fprintf(digest, "%d %s", e.Digest, name)
	for _, arg := range args {
		_, _ = fmt.Fprintf(digest, " %d:%s", len(arg), arg)
	}
	return engine.Edition{Changes: e.Changes + 1, Digest: digest.Sum64()}
}

// advance notes a change, in the form in which it is journaled. The call has the turn.
func (f *family) advance(c *engine.Call, name string, args ...[]byte) {
	f.setEdition(c, after(f.Edition(), name, args...))
}

// everywhere returns the handler that runs a change of the definitions on all shards.
func everywhere(run func(c *engine.Call) error) func(c *engine.Call) error {
	return func(c *engine.Call) error {
		if c.Gathers() {
			return c.Define()
		}
		return run(c)
	}
}

// defining is everywhere for a command that is journaled as it is.
func (f *family) defining(run func(c *engine.Call) error) func(c *engine.Call) error {
	return everywhere(func(c *engine.Call) error {
		err := run(c)
		if c.HasChanged() {
			f.advance(c, c.Command().Name, c.Args[1:]...)
		}
		return err
	})
}

// informed returns the handler of a command that shows only definitions. If the shards cannot be
// reached, it shows those that this node has.
func informed(run func(c *engine.Call) error) func(c *engine.Call) error {
	return func(c *engine.Call) error {
		if c.Gathers() {
			_ = c.Agree()
		}
		return run(c)
	}
}

// Export is the engine.Definitions'.
func (f *family) Export() (edition engine.Edition, command [][]byte) {
	var encoders [2]func() []byte
	f.engine.Exclusively(func(c *engine.Call) {
		edition, encoders = f.Edition(), [...]func() []byte{f.saveDefinitions(c), f.dictionaries.Save(c)}
	})
	command = [][]byte{[]byte(adoptCommand), strconv.AppendUint(nil, edition.Changes, 10), strconv.AppendUint(nil, edition.Digest, 10), nil, nil}
	for i, encode := range encoders {
		if encode != nil {
			command[3+i] = encode()
		}
	}
	return edition, command
}

// adopt runs what Export has made. An index that differs is built anew, and answers no query until it is whole.
func (f *family) adopt(c *engine.Call) error {
	if !c.Answers() && !c.Session().Replaying {
		return errAdopt
	}
	changes, badCount := strconv.ParseUint(string(c.Args[1]), 10, 64)
	digest, badDigest := strconv.ParseUint(string(c.Args[2]), 10, 64)
	installDictionaries, err := f.dictionaries.Read(c.Args[4])
	if err = errors.Join(badCount, badDigest, err); err != nil {
		return err
	}
	c.LockAll()
	made, err := f.install(c, c.Args[3], *f.catalog.Load())
	if err != nil {
		return err
	}
	for _, x := range made {
		x.adopted.Store(true)
		if f.engine.Loading() {
			f.scanSoon(c, x)
		}
	}
	installDictionaries(c.Engine())
	f.setEdition(c, engine.Edition{Changes: changes, Digest: digest})
	return done(c)
}

// editionAnnex comes after those of the definitions. If a file has some but no edition, they count as one change.
func (f *family) editionAnnex() engine.Annex {
	return engine.Annex{
		Name: "sorrel-search-edition",
		Save: func(*engine.Call) func() []byte {
			e := f.Edition()
			if e == (engine.Edition{}) {
				return nil
			}
			return func() []byte {
				return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, e.Changes), e.Digest)
			}
		},
		Load: func(data []byte) error {
			var e engine.Edition
			if len(data) == 16 {
				e = engine.Edition{Changes: binary.BigEndian.Uint64(data), Digest: binary.BigEndian.Uint64(data[8:])}
			} else if _, command := f.Export(); command[3] != nil || command[4] != nil {
				e = after(e, adoptCommand, command[3:]...)
			}
			f.shared.Store(&e)
			return nil
		},
	}
}
