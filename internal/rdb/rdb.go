// Package rdb owns the container and the primitives of Redis's RDB format, which also
// frames the payloads of DUMP and FUNCTION DUMP. It knows no data type: package codec
// builds values on it, and package rdbfile whole files. docs/rdb.md describes the format.
package rdb

import (
	"errors"
	"fmt"
)

// Version is the version of the format. Valkey numbers its own from 80 on.
type Version int

// The versions that matter by name.
const (
	// Version9 is read by Redis from 5.0 on, and by Valkey.
	Version9 Version = 9
	// Version11 is read by Redis from 7.2 on, and by Valkey.
	Version11 Version = 11
	// Latest is the version of Redis 8.8.
	Latest Version = 14
	// Valkey is the version of Valkey 9.
	Valkey Version = 80

	firstWithChecksum  Version = 5
	firstWithFunctions Version = 10
)

// Readable reports whether this package knows the version.
func (v Version) Readable() bool { return v >= 1 && v <= Latest || v == Valkey }

// Writable reports whether the version is one of those that can be written.
func (v Version) Writable() bool { return v == Version9 || v == Version11 || v == Latest }

// HasChecksum reports whether a file of this version ends with a checksum.
func (v Version) HasChecksum() bool { return v >= firstWithChecksum }

// HasFunctions reports whether the version can hold function libraries.
func (v Version) HasFunctions() bool { return v >= firstWithFunctions }

// The opcodes. Any other byte that begins an entry is the type of a value.
const (
	OpKeyMeta       = 0xF3 // in Valkey's version, a slot import
	OpSlotInfo      = 0xF4
	OpFunction      = 0xF5
	OpDraftFunction = 0xF6
	OpModuleAux     = 0xF7
	OpIdle          = 0xF8
	OpFrequency     = 0xF9
	OpAux           = 0xFA
	OpResize        = 0xFB
	OpDeadline      = 0xFC
	OpDeadlineSecs  = 0xFD
	OpSelect        = 0xFE
	OpEnd           = 0xFF
)

// The first bytes of a length that takes more than 14 bits, and of a string that is not
// stored as it is.
const (
	length32    = 0x80
	length64    = 0x81
	stringInt8  = 0xC0
	stringInt16 = 0xC1
	stringInt32 = 0xC2
	stringLZF   = 0xC3
)

// Causes that callers tell apart with errors.Is. Data that ends early is io.ErrUnexpectedEOF.
var (
	ErrNotRDB   = errors.New("not an RDB file")
	ErrVersion  = errors.New("unknown RDB version")
	ErrChecksum = errors.New("wrong checksum")
)

// Error is a fault in the data, or in reading it.
type Error struct {
	// Offset counts the bytes that had been read when the fault showed.
	Offset int64
	Err    error
}

func (e *Error) Error() string { return fmt.Sprintf("offset %d: %v", e.Offset, e.Err) }
func (e *Error) Unwrap() error { return e.Err }
