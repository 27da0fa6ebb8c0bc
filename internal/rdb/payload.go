package rdb

import (
	"encoding/binary"
)

// payloadTrailer is the size of the version and the checksum.
const payloadTrailer = 2 + 8

// NewPayload returns a writer that gathers a payload of DUMP or FUNCTION DUMP in memory.
func NewPayload(version Version) *Writer { return &Writer{Version: version} }

// Use gives a writer that NewPayload has just made a buffer to overwrite.
func (w *Writer) Use(buf []byte) { w.buf = buf[:0] }

// Payload ends the payload of a writer that NewPayload made, and returns it.
func (w *Writer) Payload() []byte {
	b := binary.LittleEndian.AppendUint16(w.buf, uint16(w.Version))
	return binary.LittleEndian.AppendUint64(b, Checksum(0, b))
}

// OpenPayload checks a payload's version and checksum, and returns a reader of the rest.
// A checksum of zero stands for none.
func OpenPayload(payload []byte) (*Reader, error) {
	end := len(payload) - payloadTrailer
	if end < 0 {
		return nil, ErrChecksum
	}
	version := Version(binary.LittleEndian.Uint16(payload[end:]))
	if !version.Readable() {
		return nil, ErrVersion
	}
	if sum := binary.LittleEndian.Uint64(payload[end+2:]); sum != 0 && sum != Checksum(0, payload[:end+2]) {
		return nil, ErrChecksum
	}
	return &Reader{Version: version, piece: payload[:end]}, nil
}
