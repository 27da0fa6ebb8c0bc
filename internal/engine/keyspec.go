package engine

import "github.com/sorrel-db/sorrel/internal/number"

// KeyFlags say what a command does with a key, in the terms of Redis's key specs.
type KeyFlags uint32

// The key flags, in the order of COMMAND's replies.
const (
	RO KeyFlags = 1 << iota
	RW
	OW
	RM
	Access
	Update
	Insert
	Delete
	NotKey
	Incomplete
	VariableFlags
)

// Names returns the flags as COMMAND spells them.
func (f KeyFlags) Names() []string {
	return bitNames(uint32(f), "RO RW OW RM access update insert delete not_key incomplete variable_flags")
}

// KeySpec locates a run of keys among a command's arguments. One with neither Index
// nor Keyword is unknown, and locates nothing.
type KeySpec struct {
	Flags KeyFlags
	// The run begins at Index or, with a Keyword, after the first such word from Index
	// on; a negative Index searches backwards from the end.
	Index   int
	Keyword string
	// A Counted run begins with the number of its keys.
	Counted bool
	// Otherwise Last is the last key's offset from the first or, if negative, from the
	// end. A Limit of n confines a run that reaches the end to its first nth.
	Last, Limit int
	Step        int
}

// OneKey locates the key at an index.
func OneKey(index int, flags KeyFlags) []KeySpec {
	return []KeySpec{{Flags: flags, Index: index, Step: 1}}
}

// TwoKeys locates the keys at the first two indexes.
func TwoKeys(first, second KeyFlags) []KeySpec { return append(OneKey(1, first), OneKey(2, second)...) }

// KeyRange locates keys from an index to last, in steps; see KeySpec.Last.
func KeyRange(index, last, step int, flags KeyFlags) []KeySpec {
	return []KeySpec{{Flags: flags, Index: index, Last: last, Step: step}}
}

// CountedKeys locates the keys that follow their number, which is at an index.
func CountedKeys(index, step int, flags KeyFlags) []KeySpec {
	return []KeySpec{{Flags: flags, Index: index, Counted: true, Step: step}}
}

// KeyPlace is one key among a command's arguments.
type KeyPlace struct {
	Index int32
	Flags KeyFlags
}

// Locate appends the places of the keys in args, which fit the command's arity. With
// malformed arguments it appends those that it can find.
func (cmd *Command) Locate(args [][]byte, places []KeyPlace) []KeyPlace {
	if cmd.firstKey > 0 {
		last := cmd.lastKey
		if last < 0 {
			last += len(args)
		}
		return appendRun(places, cmd.firstKey, min(last, len(args)-1), cmd.keyStep, cmd.Keys[0].Flags)
	}
	if cmd.FindKeys != nil {
		return cmd.FindKeys(args, places)
	}
	for i := range cmd.Keys {
		if spec := &cmd.Keys[i]; spec.Flags&NotKey == 0 {
			first, last := spec.Span(args)
			places = appendRun(places, first, min(last, len(args)-1), spec.Step, spec.Flags)
		}
	}
	return places
}

func appendRun(places []KeyPlace, first, last, step int, flags KeyFlags) []KeyPlace {
	for i := first; i <= last; i += step {
		places = append(places, KeyPlace{int32(i), flags})
	}
	return places
}

// Span returns the indexes of the run's first and last key. The last is before the
// first if there are none, and may be past the end of malformed arguments.
func (s *KeySpec) Span(args [][]byte) (first, last int) {
	switch first = s.begin(args); {
	case first <= 0 || first >= len(args):
		return 1, 0
	case s.Counted:
		n, _ := number.ParseInt(args[first])
		return first + 1, first + 1 + (int(min(max(n, 0), int64(len(args))))-1)*s.Step
	case s.Last >= 0:
		return first, first + s.Last
	}
	return first, first + (len(args)-first)/max(s.Limit, 1) + s.Last
}

func (s *KeySpec) begin(args [][]byte) int {
	if s.Keyword == "" {
		return s.Index
	}
	i, step := s.Index, 1
	if i < 0 {
		i, step = len(args)+i, -1
	}
	for ; i > 0 && i < len(args); i += step {
		if Is(args[i], s.Keyword) {
			return i + 1
		}
	}
	return 0
}
