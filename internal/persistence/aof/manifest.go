package aof

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/words"
)

// maxManifestBytes is room for some ten thousand files.
const maxManifestBytes = 1 << 20

type manifestEntry struct {
	name, kind string
	sequence   int64
}

// parseManifest returns the names of the base and the increments, in the order of replay.
func parseManifest(text []byte) (names []string, err error) {
	if len(text) > maxManifestBytes {
		return nil, fmt.Errorf("a manifest may have up to %d bytes", maxManifestBytes)
	}
	hasBase, sequence, listed := false, int64(0), map[string]bool{}
	for i, line := range bytes.Split(bytes.TrimPrefix(text, []byte("\uFEFF")), []byte("\n")) {
		if line = bytes.TrimSpace(line); len(line) == 0 || line[0] == '#' {
			continue
		}
		entry, err := parseEntry(line)
		switch {
		case err != nil:
		case entry.kind == "h": // history, which a later base has replaced
			continue
		case listed[entry.name]:
			err = fmt.Errorf("%q is listed twice", entry.name)
		case entry.kind == "b" && hasBase:
			err = errors.New("there is a second base")
		case entry.kind == "b":
			names, hasBase = slices.Insert(names, 0, entry.name), true
		case entry.kind != "i":
			err = fmt.Errorf("unknown type %q", entry.kind)
		case entry.sequence <= sequence:
			err = errors.New("the increments are out of order")
		default:
			names, sequence = append(names, entry.name), entry.sequence
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		listed[entry.name] = true
	}
	if len(names) == 0 {
		return nil, errors.New("the manifest lists no base and no increment")
	}
	return names, nil
}

// parseEntry reads pairs of a field and its value. Later versions add fields, so unknown ones pass.
func parseEntry(line []byte) (entry manifestEntry, err error) {
	fields, err := words.Split(line)
	if err != nil {
		return entry, err
	}
	for ; len(fields) >= 2; fields = fields[2:] {
		switch value := string(fields[1]); strings.ToLower(string(fields[0])) {
		case "file":
			entry.name = value
		case "type":
			entry.kind = strings.ToLower(value)
		case "seq":
			entry.sequence, err = strconv.ParseInt(value, 10, 64)
		}
	}
	switch {
	case len(fields) > 0 || err != nil || entry.name == "" || entry.kind == "" || entry.sequence < 1:
		return entry, errors.New(`expected "file NAME seq NUMBER type LETTER"`)
	case entry.name == "." || entry.name == ".." || strings.ContainsAny(entry.name, "/\\\x00"):
		return entry, fmt.Errorf("%q is a path, not the name of a file", entry.name)
	}
	return entry, nil
}
