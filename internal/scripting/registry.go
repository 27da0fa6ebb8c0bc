package scripting

import (
	"maps"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/resp"
)

// registry is a set of libraries, of which no two have a function of the same name.
type registry struct {
	libraries map[string]*library
	functions map[string]*function // by their names in lower case
	bytes     int
}

func newRegistry() registry {
	return registry{libraries: map[string]*library{}, functions: map[string]*function{}}
}

func (r *registry) find(name []byte) *function {
	if f := r.functions[string(name)]; f != nil {
		return f
	}
	return r.functions[lowerASCII(string(name))]
}

func (r *registry) sorted() (all []*library) {
	for _, name := range slices.Sorted(maps.Keys(r.libraries)) {
		all = append(all, r.libraries[name])
	}
	return all
}

// merge adds libraries that fit together in place of those with the same names, or
// fails and changes nothing.
func (r *registry) merge(added ...*library) error {
	var replaced []*library
	for _, lib := range added {
		if old := r.libraries[lib.name]; old != nil {
			replaced = append(replaced, old)
			r.unlink(old)
		}
	}
	for _, lib := range added {
		for key, f := range lib.functions {
			if r.functions[key] != nil {
				r.link(replaced...)
				return resp.Errorf("Function %s already exists", f.rules.Name)
			}
		}
	}
	r.link(added...)
	return nil
}

func (r *registry) link(libraries ...*library) {
	for _, lib := range libraries {
		r.libraries[lib.name] = lib
		maps.Copy(r.functions, lib.functions)
		r.bytes += lib.bytes
	}
}

func (r *registry) unlink(lib *library) {
	delete(r.libraries, lib.name)
	for key := range lib.functions {
		delete(r.functions, key)
	}
	r.bytes -= lib.bytes
}

// load builds a library from its source and adds it to a registry.
func (h *Host) load(into *registry, source string, replace bool, timeout time.Duration) (*library, error) {
	name, code, err := parseLibraryHeader(source)
	if err != nil {
		return nil, err
	}
	if !replace && into.libraries[name] != nil {
		return nil, resp.Errorf("Library '%s' already exists", name)
	}
	if h.forFunctions == nil {
		h.forFunctions = newMachine(h.engine, true)
	}
	lib, err := h.forFunctions.build(name, source, code, timeout)
	if err != nil {
		return nil, err
	}
	defer h.publishUsage()
	return lib, into.merge(lib)
}

// Libraries returns the source of each library, in the order of their names. The caller
// holds the turn, as in a snapshot's atMark or in [engine.Engine.Exclusively].
func (h *Host) Libraries() (sources [][]byte) {
	for _, lib := range h.registry.sorted() {
		sources = append(sources, []byte(lib.source))
	}
	return sources
}

// LoadLibrary adds a library that has been saved, with no journal entry. The caller holds
// the turn.
func (h *Host) LoadLibrary(source []byte, replace bool) error {
	_, err := h.load(&h.registry, string(source), replace, reloadTimeout)
	return err
}

// ClearLibraries deletes all libraries, with no journal entry. The caller holds the turn.
func (h *Host) ClearLibraries() {
	h.registry = newRegistry()
	h.publishUsage()
}
