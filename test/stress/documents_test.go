package stress

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

const (
	vectorOptions = " 6 TYPE FLOAT32 DIM 4 DISTANCE_METRIC "
	square        = "POLYGON((0 0, 0 50, 50 50, 50 0, 0 0))"
)

// indexes returns the commands that define an index of hashes and one of JSON, each with every kind of field.
func indexes() [][]string {
	return [][]string{
		words("FT.CREATE hashes PREFIX 1 {t}doc: SCHEMA text TEXT SORTABLE sound TEXT PHONETIC dm:en INDEXEMPTY tag TAG INDEXMISSING " +
			"num NUMERIC SORTABLE geo GEO shape GEOSHAPE FLAT vec VECTOR HNSW" + vectorOptions + "L2 vec AS flat VECTOR FLAT" + vectorOptions + "IP"),
		words("FT.CREATE jsons ON JSON PREFIX 1 {t}json: SCHEMA $.text AS text TEXT $.tag[*] AS tag TAG INDEXMISSING $.num AS num NUMERIC " +
			"$.geo AS geo GEO $.shape AS shape GEOSHAPE $.vec AS vec VECTOR HNSW" + vectorOptions + "COSINE"),
	}
}

// queries returns a query of each kind. They may use the parameters q, a vector, p, a shape, and n, a number.
func queries() []string {
	return []string{"*", "red", "red shoe", "red|blue", "-red", "~red shoe", `"red shoe"`, "(red shoe)=>{$slop: 2; $inorder: true; $weight: 2}",
		"sho*", "*oe", "*ho*", "w's?o*'", "%shoo%", "%%%rad%%%", "@text:red", "@text:(red -shoe)", "@tag:{red | blue}", "@tag:{bl*}", "@num:[(1 70]",
		"@num:[-inf $n]", "@num>=$n", "@num!=3", "@geo:[2 48 100 km]", "@shape:[WITHIN $p]", "@shape:[INTERSECTS $p]", "ismissing(@tag)",
		"*=>[KNN 3 @vec $q]", "(@tag:{red})=>[KNN $n @vec $q EF_RUNTIME 20 AS dist]", "@vec:[VECTOR_RANGE 0.9 $q]=>{$yield_distance_as: dist}",
		"red=>[KNN 2 @vec $q HYBRID_POLICY BATCHES BATCH_SIZE 2]", "@vec:[VECTOR_RANGE $n $q] | -@num:[1 5]"}
}

func blob(components ...float32) string {
	var raw []byte
	for _, x := range components {
		raw = binary.LittleEndian.AppendUint32(raw, math.Float32bits(x))
	}
	return string(raw)
}

func randomBlob(rng *rand.Rand) string {
	return blob(rng.Float32(), rng.Float32(), rng.Float32(), rng.Float32())
}

// document returns the command that writes a random hash or JSON document. One of its words is
// hardly ever seen again, so that an index has to forget terms.
func document(rng *rand.Rand, id int, json bool) []string {
	word := func() string { return pick(rng, "red", "blue", "shoe", "shoes", "shop", "running", "the", "Größe") }
	text := strings.Join([]string{word(), word(), word(), "w" + strconv.Itoa(rng.IntN(1e9))}, " ")
	geo, shape := fmt.Sprintf("%.3f,%.3f", 1+2*rng.Float64(), 47+2*rng.Float64()), pick(rng, square, "POINT(3 4)", "POINT(70 10)")
	if json {
		return []string{"JSON.SET", "{t}json:" + strconv.Itoa(id), "$", fmt.Sprintf(
			`{"text":%q,"tag":[%q,"t%d"],"num":%d,"geo":%q,"shape":%q,"vec":[%.2f,%.2f,0.5,1],"on":true,"in":{"num":1.5,"tag":[[],null]}}`,
			text, word(), rng.IntN(1e9), rng.IntN(100), geo, shape, rng.Float64(), rng.Float64())}
	}
	return []string{"HSET", "{t}doc:" + strconv.Itoa(id), "text", text, "sound", word(), "tag", word() + ",t" + strconv.Itoa(rng.IntN(1e9)),
		"num", strconv.Itoa(rng.IntN(100)), "geo", geo, "shape", shape, "vec", randomBlob(rng)}
}
