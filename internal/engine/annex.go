package engine

import (
	"fmt"

	"github.com/sorrel-db/sorrel/internal/rdb"
)

// An Annex is state of a family that belongs to no key. A snapshot holds it as an auxiliary
// field, which other servers pass over.
type Annex struct {
	// Name is that of the field.
	Name string
	// Save is called at a snapshot's mark, under all shards, and has to be quick. It returns nil
	// if there is nothing to save, or a function that encodes the state of that instant later,
	// with no lock held.
	Save func(c *Call) (encode func() []byte)
	// Load is called after the keys of a file, with no lock held, in the order of registration.
	// Its data is nil if the file has no such field.
	Load func(data []byte) error
	// Module names the type under which a Redis module saves the same state, if there is one.
	// Import converts the items that it has saved, in some version of its encoding, to Load's form.
	// It is called for each part of the module's data, and returns nil for one that holds nothing.
	Module string
	Import func(version int, items []rdb.ModuleItem) ([]byte, error)
}

// Annexes returns those of all families.
func (e *Engine) Annexes() []Annex { return e.annexes }

// LoadAnnexes gives each annex its part of a file's auxiliary fields.
func (e *Engine) LoadAnnexes(fields map[string]string) error {
	for _, a := range e.annexes {
		var data []byte
		if text, found := fields[a.Name]; found {
			data = []byte(text)
		}
		if err := a.Load(data); err != nil {
			return fmt.Errorf("the field %s: %w", a.Name, err)
		}
	}
	return nil
}

func (s *Snapshot) markAnnexes(c *Call) {
	s.Annexes = map[string]func() []byte{}
	for _, a := range s.engine.annexes {
		if encode := a.Save(c); encode != nil {
			s.Annexes[a.Name] = encode
		}
	}
}
