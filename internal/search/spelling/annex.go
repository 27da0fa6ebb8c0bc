package spelling

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/rdb"
)

// Annex returns the part of a snapshot that holds the dictionaries. The engine need not exist yet.
func (ds *Dictionaries) Annex(running func() *engine.Engine) engine.Annex {
	return engine.Annex{
		Name: "sorrel-dictionaries", Module: "scdtype00", Import: importDictionaries,
		Save: ds.Save,
		Load: func(data []byte) error {
			install, err := ds.Read(data)
			if err == nil {
				install(running())
			}
			return err
		},
	}
}

// Save is the annex's.
func (ds *Dictionaries) Save(*engine.Call) func() []byte {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if len(ds.byName) == 0 {
		return nil
	}
	ds.markSaved()
	all := maps.Clone(ds.byName)
	return func() []byte { return encode(all) }
}

// Read decodes what has been saved, and returns the function that puts it in place of all dictionaries.
func (ds *Dictionaries) Read(data []byte) (install func(*engine.Engine), _ error) {
	all, err := decode(data)
	return func(e *engine.Engine) { ds.replace(e, all) }, err
}

// encode writes a payload with a count of dictionaries, and for each its name, a count and its terms.
func encode(all map[string]dictionary) []byte {
	w := rdb.NewPayload(rdb.Version9)
	w.Length(uint64(len(all)))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		w.Text([]byte(name))
		w.Length(uint64(len(all[name])))
		for _, term := range slices.Sorted(maps.Keys(all[name])) {
			w.Text([]byte(term))
		}
	}
	return w.Payload()
}

func decode(data []byte) (map[string]dictionary, error) {
	if len(data) == 0 {
		return nil, nil
	}
	in, err := rdb.OpenPayload(data)
	if err != nil {
		return nil, err
	}
	all := map[string]dictionary{}
	in.Repeat(func() {
		name, d := string(in.Text()), dictionary{}
		in.Repeat(func() { d[string(in.Text())] = struct{}{} })
		if len(d) > 0 {
			all[name] = d
		}
	})
	return all, in.Err()
}

// importDictionaries reads what Redis's search module saves after the keys: a count, and for each
// dictionary its name, a count, and a term and a score that often. Strings end with a zero.
func importDictionaries(_ int, items []rdb.ModuleItem) ([]byte, error) {
	if len(items) == 0 || items[0] == (rdb.ModuleItem{}) {
		return nil, nil
	}
	ok := true
	next := func(text, real bool) (item rdb.ModuleItem) {
		if ok = ok && len(items) > 0 && items[0].IsText == text && items[0].IsReal == real; ok {
			item, items = items[0], items[1:]
		}
		item.Text = strings.TrimSuffix(item.Text, "\x00")
		return item
	}
	all := map[string]dictionary{}
	for left := next(false, false).Integer; left > 0 && ok; left-- {
		d := dictionary{}
		all[next(true, false).Text] = d
		for terms := next(false, false).Integer; terms > 0 && ok; terms-- {
			d[next(true, false).Text] = struct{}{}
			next(false, true)
		}
	}
	if !ok || len(items) > 0 {
		return nil, errors.New("the search module's dictionaries have an unknown form")
	}
	return encode(all), nil
}
