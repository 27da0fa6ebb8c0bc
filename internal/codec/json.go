package codec

import (
	"fmt"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/json"
)

// The versions of RedisJSON's encoding. Text is the one that every release since 2.0 reads.
const (
	jsonTree       = 0
	jsonTextAndTag = 2
	jsonText       = 3
	jsonCBOR       = 4
)

func jsonRow() *row {
	text := func(r *record.Record) []byte { return json.AppendText(nil, r.Mem, json.Root(r)) }
	return &row{
		typ: json.Type, choose: always(typeModule), mayBeEmpty: true,
		encode: func(w *rdb.Writer, r *record.Record, _ byte) {
			w.Module(json.Type.Name, jsonText)
			w.ModuleText(text(r))
			w.ModuleEnd()
		},
		digest: func(d *digester, r *record.Record) { d.text(text(r)) },
		forms:  []form{{rdbType: typeModule, module: json.Type.Name, decode: decodeJSON, skip: (*rdb.Reader).SkipModuleData}},
	}
}

// decodeJSON takes every version by way of text, so that one parser validates them all.
func decodeJSON(d *Decoder) {
	d.create(0)
	text := readJSONText(d.in)
	if d.in.ModuleEnd(); !d.in.OK() {
		return
	}
	value, err := d.json.parser.Append(d.json.value[:0], text)
	if d.in.Fail(err); err == nil {
		d.json.editor.Apply(d.r, json.Edit{Op: json.Replace, Values: value})
	}
	if d.json.value = value; cap(value) > batchBytes {
		d.json = jsonLoader{}
	}
}

type jsonLoader struct {
	parser json.Parser
	editor json.Editor
	value  []byte
}

func readJSONText(in *rdb.Reader) (text []byte) {
	switch version := in.ModuleVersion(); version {
	case jsonTree:
		return appendJSONTree(nil, in, 0)
	case jsonTextAndTag:
		if text = append(text, in.ModuleText()...); in.ModuleUint() > 0 {
			in.ModuleText() // an index's name and the document's, from before search had its own
			in.ModuleText()
		}
	case jsonText:
		text = in.ModuleText()
	case jsonCBOR:
		c := cbor{rest: in.ModuleText()}
		text = c.appendValue(nil, 0)
		in.Require(!c.bad && len(c.rest) == 0, "a JSON document is not valid CBOR")
	default:
		in.Fail(fmt.Errorf("unknown version %d of JSON documents", version))
	}
	return text
}

// The kinds of node in RedisJSON 1.0's tree.
const (
	nodeNull = 1 << iota
	nodeString
	nodeFloat
	nodeInteger
	nodeBoolean
	nodeObject
	nodeArray
	nodeMember
)

func appendJSONTree(dst []byte, in *rdb.Reader, depth int) []byte {
	switch kind := in.ModuleUint(); kind {
	case nodeNull:
		return append(dst, "null"...)
	case nodeString:
		return appendJSONString(dst, in.ModuleText())
	case nodeFloat:
		return appendJSONFloat(dst, in.ModuleDouble())
	case nodeInteger:
		return strconv.AppendInt(dst, int64(in.ModuleUint()), 10)
	case nodeBoolean:
		return strconv.AppendBool(dst, string(in.ModuleText()) == "1")
	case nodeObject, nodeArray:
		in.Require(depth < json.MaxDepth, "a JSON document nests too deep")
		return appendJSONContainer(dst, kind == nodeObject, in.ModuleUint(), in.OK, func(dst []byte) []byte {
			if kind == nodeObject && in.Require(in.ModuleUint() == nodeMember, "a JSON object lacks a member") {
				dst = append(appendJSONString(dst, in.ModuleText()), ':')
			}
			return appendJSONTree(dst, in, depth+1)
		})
	}
	in.Require(false, "a JSON document has an unknown kind of node")
	return dst
}

func appendJSONContainer(dst []byte, isObject bool, n uint64, ok func() bool, item func([]byte) []byte) []byte {
	brackets := "[]"
	if isObject {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i := uint64(0); i < n && ok(); i++ {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = item(dst)
	}
	return append(dst, brackets[1])
}

func appendJSONString(dst, s []byte) []byte { return append(json.Escape(append(dst, '"'), s), '"') }

// appendJSONFloat always gives an exponent, which keeps a whole number a float. The parser
// refuses what it makes of infinities and NaN.
func appendJSONFloat(dst []byte, f float64) []byte { return strconv.AppendFloat(dst, f, 'e', -1, 64) }
