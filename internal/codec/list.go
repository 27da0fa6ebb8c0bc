package codec

import (
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/list"
)

const (
	typeList             = 1
	typeListZiplist      = 10
	typeListOfZiplists   = 14
	typeListOfContainers = 18

	// What a container of a list holds.
	containerPlain    = 1
	containerListpack = 2
)

func listRow() *row {
	return &row{typ: list.Type, choose: always(typeList), encode: encodeList, digest: digestList, forms: []form{
		plainForm(typeList, 1, batchItems, addToList),
		packedForm(typeListZiplist, (*rdb.Reader).Ziplist, 1, addToList),
		{rdbType: typeListOfZiplists, decode: decodeZiplists, skip: func(in *rdb.Reader) { in.Repeat(in.SkipText) }},
		{rdbType: typeListOfContainers, decode: decodeContainers, skip: skipContainers},
	}}
}

func encodeList(w *rdb.Writer, r *record.Record, _ byte) {
	w.Count(list.Of(r).Len())
	for element := range list.Of(r).All() {
		w.Text(element)
	}
}

func digestList(d *digester, r *record.Record) {
	for element := range list.Of(r).All() {
		d.text(element)
	}
}

func addToList(d *Decoder, elements [][]byte) {
	list.Of(d.r).Push(list.Limit(d.Config.ListMaxListpackSize), list.Back, elements...)
}

func decodeZiplists(d *Decoder) {
	d.create(0)
	d.in.Repeat(func() { d.addPacked((*rdb.Reader).Ziplist, 1, addToList) })
}

func decodeContainers(d *Decoder) {
	d.create(0)
	d.in.Repeat(func() { d.addPacked(unpackContainer, 1, addToList) })
}

func unpackContainer(in *rdb.Reader, items [][]byte) [][]byte {
	container := in.Length()
	if container == containerListpack {
		return in.Listpack(items)
	}
	in.Require(container == containerPlain, "unknown container in a list")
	return append(items, in.Text())
}

func skipContainers(in *rdb.Reader) {
	in.Repeat(func() {
		in.Length()
		in.SkipText()
	})
}
