package rdb

import (
	"fmt"
	"math"
	"strings"
)

// A value of a module's type is the type's identifier, tagged items and an end. The
// identifier is nine letters of six bits, above ten bits for the version of the encoding.
const (
	moduleLetters     = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	moduleVersionBits = 10
)

// The tags of the items of a module's data.
const (
	moduleEnd = iota
	moduleSigned
	moduleUnsigned
	moduleFloat
	moduleDouble
	moduleString
)

// SkipModuleData passes over a module's tagged items and their end.
func (r *Reader) SkipModuleData() {
	for tag := r.Length(); tag != moduleEnd; tag = r.Length() {
		switch tag {
		case moduleSigned, moduleUnsigned:
			r.Length()
		case moduleFloat:
			r.Skip(4)
		case moduleDouble:
			r.Skip(8)
		case moduleString:
			r.SkipText()
		default:
			r.Fail(fmt.Errorf("unknown tag %d in a module's data", tag))
		}
	}
}

// A ModuleItem is an integer, a floating-point number or a string of a module's data.
type ModuleItem struct {
	IsText, IsReal bool
	Integer        int64
	Real           float64
	Text           string
}

// moduleItems reads a module's tagged items and their end. Of very many it returns none.
func (r *Reader) moduleItems() (items []ModuleItem) {
	const most = 4 << 20
	for tag := r.Length(); tag != moduleEnd; tag = r.Length() {
		switch tag {
		case moduleSigned, moduleUnsigned:
			items = append(items, ModuleItem{Integer: int64(r.Length())})
		case moduleFloat:
			r.Skip(4)
			items = append(items, ModuleItem{IsReal: true, Real: math.NaN()}) // no module that is read has any
		case moduleDouble:
			items = append(items, ModuleItem{IsReal: true, Real: r.Double()})
		case moduleString:
			items = append(items, ModuleItem{IsText: true, Text: string(r.Text())})
		default:
			r.Fail(fmt.Errorf("unknown tag %d in a module's data", tag))
		}
		if len(items) > most {
			r.SkipModuleData()
			return nil
		}
	}
	return items
}

// Module reads the identifier of a module's type, and returns the name in it.
func (r *Reader) Module() string {
	var name [9]byte
	id := r.Length()
	for i := range name {
		name[i] = moduleLetters[id>>(58-6*i)&63]
	}
	r.moduleVersion = int(id & (1<<moduleVersionBits - 1))
	return string(name[:])
}

// ModuleVersion returns the version of the encoding in the identifier that was read last.
func (r *Reader) ModuleVersion() int { return r.moduleVersion }

func (r *Reader) moduleItem(tag uint64) {
	r.Require(r.Length() == tag, "a module's value has an item of the wrong kind")
}

// ModuleUint reads a module's integer. Redis gives signed ones the same tag as unsigned ones.
func (r *Reader) ModuleUint() uint64 {
	tag := r.Length()
	r.Require(tag == moduleUnsigned || tag == moduleSigned, "a module's value lacks an integer")
	return r.Length()
}

// ModuleDouble reads a module's floating-point number.
func (r *Reader) ModuleDouble() float64 {
	r.moduleItem(moduleDouble)
	return r.Double()
}

// ModuleText reads a module's string, which lives as long as one from Text.
func (r *Reader) ModuleText() []byte {
	r.moduleItem(moduleString)
	return r.Text()
}

// ModuleEnd reads the end of a module's value.
func (r *Reader) ModuleEnd() { r.moduleItem(moduleEnd) }

// Module starts a value of a module's type, whose name has nine letters.
func (w *Writer) Module(name string, version int) {
	var id uint64
	for _, letter := range name {
		id = id<<6 | uint64(strings.IndexRune(moduleLetters, letter))
	}
	w.Length(id<<moduleVersionBits | uint64(version))
}

// ModuleUint writes a module's integer, signed or not.
func (w *Writer) ModuleUint(n uint64) {
	w.Length(moduleUnsigned)
	w.Length(n)
}

// ModuleDouble writes a module's floating-point number.
func (w *Writer) ModuleDouble(f float64) {
	w.Length(moduleDouble)
	w.Double(f)
}

// ModuleText writes a module's string.
func (w *Writer) ModuleText(b []byte) {
	w.Length(moduleString)
	w.Text(b)
}

// ModuleEnd ends a module's value.
func (w *Writer) ModuleEnd() { w.Length(moduleEnd) }

// BeginModuleText starts a module's string, whose bytes the caller writes.
func (w *Writer) BeginModuleText(size uint64) {
	w.Length(moduleString)
	w.Length(size)
}
