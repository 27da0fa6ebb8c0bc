package engine

import (
	"strings"

	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/record"
)

// Command is one row of the command table. Dispatch, locking and the COMMAND
// command all derive from it.
type Command struct {
	// Name is in lower case. A subcommand declares only its own word.
	Name string
	// Arity counts the arguments with the name; -n means at least n.
	Arity int
	Flags Flags
	// ACL lists the categories that follow neither from the family nor from Flags.
	ACL Category
	// Keys says which arguments are keys. Their shards are held while Run runs.
	Keys []KeySpec
	// FindKeys, for a command whose keys no KeySpec can locate, appends their places.
	FindKeys func(args [][]byte, places []KeyPlace) []KeyPlace
	// Channels says which arguments are channels that the client's user must be allowed.
	Channels acl.ChannelUse
	// TurnIf reports whether these arguments need the Turn flag.
	TurnIf func(args [][]byte) bool
	// WritesIf, for a command with the Turn and MayReplicate flags, reports whether it can
	// write with these arguments. It is called with the turn held.
	WritesIf func(args [][]byte) bool
	// Permit, for a command that a setting guards, returns the error that refuses it.
	Permit func(c *Call) error
	// Secret reports whether the argument at an index must stay out of every log.
	Secret func(c *Call, index int) bool
	// Element is the argument, if any, that is looked up in the first key's value.
	// The engine prefetches it.
	Element int
	// Prefetch, if not nil, prefetches the Element in place of the type's own function.
	// The record may be of any type.
	Prefetch func(r *record.Record, element []byte)
	// Run handles the command. It writes one reply or returns an error, which
	// replaces whatever it wrote. It changes nothing unless it is going to succeed.
	Run         func(c *Call) error
	Subcommands []Command

	// Since is the Redis version that introduced the command.
	Since string
	// Syntax spells the arguments after the name: lower-case words are values, capitals
	// are literal, brackets are optional, <a | b> is a required choice and "..." repeats
	// what precedes it, as in "key [NX | XX] score member [score member ...]".
	Syntax  string
	Summary string
	// Tips are the space-separated hints for cluster clients and proxies.
	Tips string

	// Set by the table.
	group    string
	module   BuiltIn
	fullName string
	id       int
	children *table
	firstKey int // above zero if the keys are one plain range
	lastKey  int
	keyStep  int
	soleKey  []KeyPlace // if there is always exactly one
	renamed  bool       // clients do not reach it by its Name
}

// FullName returns the name in statistics and errors, such as "config|get".
func (cmd *Command) FullName() string { return cmd.fullName }

// Group returns the name of the command's family.
func (cmd *Command) Group() string { return cmd.group }

// Children returns the registered subcommands.
func (cmd *Command) Children() []*Command {
	if cmd.children == nil {
		return nil
	}
	return cmd.children.list
}

// Accepts reports whether n arguments, counting the name, fit the arity.
func (cmd *Command) Accepts(n int) bool { return n == cmd.Arity || cmd.Arity < 0 && n >= -cmd.Arity }

// Flags describe a command.
type Flags uint32

// The flags that COMMAND reports, in its order, then the engine's own.
const (
	Write Flags = 1 << iota
	ReadOnly
	DenyOOM
	Module
	Admin
	PubSub
	NoScript
	Blocking
	Loading
	Stale
	SkipMonitor
	SkipSlowlog
	Asking
	Fast
	NoAuth
	NoMandatoryKeys
	NoAsyncLoading
	NoMulti
	MovableKeys // set by the table
	AllowBusy

	// MayReplicate marks a command that is not a write but can reach the journal.
	MayReplicate
	// Turn marks a command that opens keys which it cannot declare. With AllowBusy, it
	// runs without the turn while a script is busy.
	Turn
	// MayTurn marks a command that finds out from its keys whether it needs the turn; see
	// [Call.NeedTurn]. A transaction with one takes the turn from the start.
	MayTurn
	// Immediate marks a command that runs at once inside MULTI.
	Immediate
	// WhileSubscribed marks a command that a subscribed RESP2 client may send.
	WhileSubscribed
	// LongRead marks a command that may call [Key.ReadLong].
	LongRead
)

// Names returns the flags as COMMAND spells them.
func (f Flags) Names() []string {
	return bitNames(uint32(f), "write readonly denyoom module admin pubsub noscript blocking loading stale "+
		"skip_monitor skip_slowlog asking fast no_auth no_mandatory_keys no_async_loading no_multi movablekeys allow_busy")
}

// Category is a set of ACL categories. A new one needs a constant here and its name below.
type Category uint64

// The categories, in Redis's order.
const (
	CatKeyspace Category = 1 << iota
	CatRead
	CatWrite
	CatSet
	CatSortedSet
	CatList
	CatHash
	CatString
	CatArray
	CatBitmap
	CatHyperLogLog
	CatGeo
	CatStream
	CatPubSub
	CatAdmin
	CatFast
	CatSlow
	CatBlocking
	CatDangerous
	CatConnection
	CatTransaction
	CatScripting
	CatJSON
	CatTimeSeries
	CatBloom
	CatCuckoo
	CatCMS
	CatTopK
	CatTDigest
	CatSearch
)

// Names returns the categories' names, without the @.
func (c Category) Names() []string {
	return bitNames(c, "keyspace read write set sortedset list hash string array bitmap hyperloglog geo "+
		"stream pubsub admin fast slow blocking dangerous connection transaction scripting "+
		"json timeseries bloom cuckoo cms topk tdigest search")
}

// impliedCategories returns the categories that follow from a command's flags.
func (cmd *Command) impliedCategories() (c Category) {
	for flag, implied := range map[Flags]Category{
		Write: CatWrite, ReadOnly: CatRead, Admin: CatAdmin | CatDangerous,
		PubSub: CatPubSub, Fast: CatFast, Blocking: CatBlocking,
	} {
		if cmd.Flags&flag != 0 {
			c |= implied
		}
	}
	if cmd.ACL&CatScripting != 0 {
		c &^= CatRead
	}
	if c&CatFast == 0 {
		c |= CatSlow
	}
	return c
}

func bitNames[T ~uint32 | ~uint64](set T, names string) (chosen []string) {
	for i, name := range strings.Fields(names) {
		if set>>i&1 != 0 {
			chosen = append(chosen, name)
		}
	}
	return chosen
}
