package cjson

import "github.com/sorrel-db/sorrel/internal/lua"

// decoder keeps the items of unfinished tables on the Lua stack, where the
// memory count sees them, and then makes each table at its final size.
type decoder struct {
	scanner
	module *module
	depth  int
}

func (m *module) decode(l *lua.State) int {
	checkOneArg(l)
	text := l.CheckString(1)
	if len(text) >= 2 && (text[0] == 0 || text[1] == 0) {
		l.Errorf("JSON parser does not support UTF-16 or UTF-32")
	}
	d := decoder{scanner: scanner{l: l, text: text, lenient: m.decodeInvalid == on}, module: m}
	d.next()
	l.Push(d.read())
	if d.next(); d.kind != tokenEnd {
		d.expected("the end")
	}
	return 1
}

func (d *decoder) expected(what string) {
	d.l.Errorf("Expected %s but found %s at character %d", what, tokenNames[d.kind], d.start+1)
}

// read returns the value that starts with the present token.
func (d *decoder) read() lua.Value {
	switch d.kind {
	case tokenString, tokenNumber, tokenBoolean, tokenNull:
	case tokenObjectBegin:
		return d.l.PopMap(d.items(tokenObjectEnd, "comma or object end")).Value()
	case tokenArrayBegin:
		t := d.l.PopList(d.items(tokenArrayEnd, "comma or array end"))
		if d.module.markArrays == on {
			d.l.SetMetatable(t, d.module.arrayMeta)
		}
		return t.Value()
	default:
		d.expected("value")
	}
	return d.value
}

// items pushes the contents of an array or an object, and counts them.
func (d *decoder) items(closer token, separators string) (count int) {
	if d.depth++; d.depth > min(d.module.decodeDepth, maxDepth) {
		d.l.Errorf("Found too many nested data structures (%d) at character %d", d.depth, d.pos)
	}
	for d.next(); d.kind != closer; count++ {
		if d.l.Poll(); count > 0 {
			if d.kind != tokenComma {
				d.expected(separators)
			}
			d.next()
		}
		if closer == tokenObjectEnd {
			d.key()
		}
		d.l.Push(d.read())
		d.next()
	}
	d.depth--
	return count
}

func (d *decoder) key() {
	if d.kind != tokenString {
		d.expected("object key string")
	}
	d.l.Push(d.value)
	if d.next(); d.kind != tokenColon {
		d.expected("colon")
	}
	d.next()
}
