// Package slots maps keys to the hash slots of a cluster. Any package may call it.
package slots

import "bytes"

// Count is how many slots there are.
const Count = 16384

// Slot is one of the parts into which a cluster divides its keys.
type Slot uint16

// crcTable is for CRC-16/XMODEM, a byte at a time.
var crcTable = func() (table [256]uint16) {
	for i := range table {
		crc := uint16(i) << 8
		for range 8 {
			crc = crc<<1 ^ 0x1021*(crc>>15)
		}
		table[i] = crc
	}
	return table
}()

// Of returns a key's slot. If the first braces in the key enclose anything, only that counts.
func Of(key []byte) Slot {
	if open := bytes.IndexByte(key, '{'); open >= 0 {
		if length := bytes.IndexByte(key[open+1:], '}'); length > 0 {
			key = key[open+1:][:length]
		}
	}
	var crc uint16
	for _, b := range key {
		crc = crc<<8 ^ crcTable[byte(crc>>8)^b]
	}
	return Slot(crc % Count)
}
