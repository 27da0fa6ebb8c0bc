// Package slots maps keys to the hash slots of a cluster. Any package may call it.
package slots

import (
	"bytes"
	"encoding/binary"
)

// Count is how many slots there are.
const Count = 16384

// Slot is one of the parts into which a cluster divides its keys.
type Slot uint16

// crcTables is for CRC-16/XMODEM. Table n holds the checksum of each byte followed by n zeros,
// so the lookups for eight bytes do not wait for each other.
var crcTables = func() (tables [8][256]uint16) {
	for i := range 256 {
		crc := uint16(i) << 8
		for n := range tables {
			for range 8 {
				crc = crc<<1 ^ 0x1021*(crc>>15)
			}
			tables[n][i] = crc
		}
	}
	return tables
}()

// Of returns a key's slot. If the first braces in the key enclose anything, only that counts.
func Of(key []byte) Slot {
	crc, braced := checksum(key)
	if braced {
		if tag := Tag(key); tag != nil {
			crc, _ = checksum(tag)
		}
	}
	return Slot(crc % Count)
}

// Tag returns the part of a key that alone decides its slot, or nil if all of it does.
func Tag(key []byte) []byte {
	if open := bytes.IndexByte(key, '{'); open >= 0 {
		if length := bytes.IndexByte(key[open+1:], '}'); length > 0 {
			return key[open+1:][:length]
		}
	}
	return nil
}

// checksum also reports whether b has an opening brace. Leading zeros do not change the
// checksum, so the bytes that do not fill a word go first.
func checksum(b []byte) (crc uint16, braced bool) {
	const eachByte = 0x0101010101010101
	var word, braces uint64
	head := (len(b)-1)&7 + 1
	if len(b) >= 8 {
		word, b = binary.BigEndian.Uint64(b)>>((64-8*head)&63), b[head:]
	} else {
		for _, c := range b {
			word = word<<8 | uint64(c)
		}
		b = nil
	}
	for t := &crcTables; ; word, b = binary.BigEndian.Uint64(b), b[8:] {
		others := word ^ eachByte*'{'
		braces |= (others - eachByte) &^ others
		early := t[0][byte(word)] ^ t[1][byte(word>>8)] ^ t[2][byte(word>>16)] ^ t[3][byte(word>>24)] ^ t[4][byte(word>>32)] ^ t[5][byte(word>>40)]
		crc ^= uint16(word >> 48)
		if crc = early ^ t[6][byte(crc)] ^ t[7][crc>>8]; len(b) < 8 {
			return crc, braces&(eachByte*0x80) != 0
		}
	}
}
