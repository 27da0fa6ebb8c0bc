package stress

import (
	"math"
	"slices"
	"strings"
)

// values returns what to draw for the words of a syntax, by word or by family and word. A word
// that is not here stands for an integer.
func values() map[string][]string {
	v := map[string][]string{}
	add := func(names string, pool ...string) {
		for name := range strings.SplitSeq(names, ",") {
			v[name] = pool
		}
	}
	list := func(names, pool string) { add(names, strings.Fields(pool)...) }

	list("names of keys", "key key1 key2 newkey source destination src dst destkey sourcekey")
	list("names of texts", "query expression filter path json pattern filterexpr wkt attributes data")
	list("integer", "0 1 1 2 2 3 4 5 10 64 100 1000 -1 -2")
	list("edge", "9223372036854775807 9223372036854775806 -9223372036854775808 -9223372036854775807 9223372036854775808 18446744073709551615 "+
		"18446744073709551616 4611686018427387904 9223372036854775 9223372036854 2147483647 2147483648 -2147483648 4294967295 4294967296 65535 65536 "+
		"1000000 255 256 0 -1")
	list("odd float", "inf -inf nan -0 1e308 -1e308 1e309 5e-324 1e-300 1e38 1e39 0.9999999999999999 1e19 0x1p4 1e . +1 (1 (inf")
	add("junk", "", " ", "\x00", "\xff\xfe\r\n", "*", "$", "-", "+", "(", "[", "@", "{}", "%s%n", "İ\xc3", strings.Repeat("x", 70), strings.Repeat("9", 400), strings.Repeat("ab", 5000))
	list("sign", `( ) [ ] { } " ' \ * % - ~ | @ $ . , : ! ? => .. İ`+" \x00 \xff")
	add("value,element,member,member1,member2,field,item,pivot,string,message,term,prefix,arg,ifeq-value,ifne-value,label,name,pid,iid,payload,separator,open,close,word",
		"a", "a", "b", "b", "c", "1", "7", "2.5", "", "\x00\xff", strings.Repeat("long", 40))
	add("float,score,weight,radius,width,height,tdigest value,timeseries value,vector_set value,maxvaldiff,lowerbound,upperbound",
		slices.Concat(strings.Fields("0 1 1 2 3 4 5 -1 0.5 0.25 2.5 100 1000 -3.5 1e10"), v["odd float"][:8])...)
	list("rate,error,probability,decay,quantile,low,high,search score,vector_set distance", "0.01 0.1 0.5 0.9 0.001 0 1 1e-300 0.9999999999999999")
	add("cms width,topk width", slices.Concat(v["integer"], v["integer"], v["edge"])...)
	list("min,max,vector_set start,vector_set end", "0 1 5 (1 -inf +inf - + [a (c")
	list("longitude,latitude,lon,lat", "2 48 2.1 48.1 0 -85.05112878 85.05112878 180 -180")
	list("bf iterator,cf iterator", "0 1 1 1 9 17 9223372036854775807")
	list("unit", "km m mi")
	list("pattern,by-pattern,get-pattern", `* a* {t}* {t}doc:*->num # [a-c]? (a|b)+ ^a{2}$ nosort \`)
	list("encoding", "u8 i8 u1 i64 u63 i5")
	list("cursor", "0 0 0 1 18446744073709551615")
	list("db,destination-db,index1,index2,connection index", "0 0 1 15 16")
	list("unix-time-seconds", "2000000001 2100000000 1 9223372036854775")
	list("unix-time-milliseconds", "2000000001000 2100000000000 1 9223372036854775807 281474976710655")
	list("ifdeq-digest,ifdne-digest", "0123456789abcdef")
	list("username", "ann bob")
	list("rule", "on off nopass >pw ~* %R~a* &* +@all -get +config|get (+get (~a) reset clearselectors #00")
	list("command,command-name", "get eval sort zunionstore xread migrate lmpop ft.search config|get")
	list("section", "all everything keysizes commandstats")
	list("slot,start-slot,end-slot", "0 1 100 15891 16383")
	list("metric", "key-count cpu-usec memory-bytes")
	list("setting", "hash-max-listpack-entries hash-max-listpack-value list-max-listpack-size set-max-intset-entries set-max-listpack-entries "+
		"zset-max-listpack-entries hll-sparse-max-bytes stream-node-max-entries stream-node-max-bytes stream-idmp-duration stream-idmp-maxsize "+
		"list-compress-depth array-slice-size array-sparse-kmax ts-retention-policy ts-chunk-size-bytes bf-initial-size bf-expansion-factor "+
		"cf-initial-size cf-bucket-size cf-max-iterations cf-expansion-factor search-min-prefix search-multi-text-slop slowlog-max-len "+
		"slowlog-entry-max-argc lfu-log-factor tracking-table-max-keys acllog-max-len")
	list("hyperloglog subcommand", "GETREG DECODE ENCODING TODENSE")
	add("script", "return {KEYS, ARGV}", "return redis.call('GET', KEYS[1])", "return string.rep('x', ARGV[1])", "return {double=ARGV[1]}", "return redis.error_reply(ARGV[1])")
	list("scripting function,library-name", "echo lib")
	add("function-code", library, "#!lua name=other\nredis.register_function{function_name='f', callback=function() end}", "#!lua")

	list("stream id,stream start,stream end,last-id,lastid,max-deleted-id", "1-1 2-1 3-1 5 0 0-0 - + > > $ (1-1 9-* 18446744073709551615-18446744073709551615")
	list("group,consumer", "g g g h")
	list("fromtimestamp,totimestamp,timestamp,ts,align,bt", "- + - + * 0 10 20 1000 5000 9223372036854775807 9223372036854775806")
	list("aggregator,aggregators,reducer", "avg sum min max range count first last std.p var.s twa min,max")
	list("policy", "BLOCK FIRST LAST MIN MAX SUM")
	list("timeseries size", "48 128 4096 1048576")
	list("filterexpr", "a=b a=b a=(b,c) a!=c b= a!=")
	list("path", "$ $ . $.num .num $..num $.tag $.tag[*] $..tag $..* $.text $.on $.in $.new $.vec[0:3:2] $.vec[-1] $.vec[0,0] $.vec[?(@>0.3)] $..[?(@.num==1.5)]")
	add("json", "1", "-2.5", "1e308", "9223372036854775807", `"a"`, "null", "[]", `[1,[2,"x"]]`, `{"num":null,"a":{"b":1}}`, `{"vec":[1,2,3,4],"text":"red","num":[1,2]}`)

	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	add("blob", blob(1, 2, 3, 4), blob(1, 0, 0, 0), blob(.1, .2, .3, .4), blob(0, 0, 0, 0), blob(nan, 1, 1, 1), blob(inf, -inf, 1, 1), blob(3e38, -3e38, 3e38, 1e-45), blob(1))
	add("attributes", `{"n":1}`, `{"n":[1,"a"],"s":"a"}`, "", "[1]")
	add("vector_set expression", ".n > 0", ".n in [1, 2] and not .s", `.s == "a" || .n ** 2 % 3 < 1`)
	add("query", queries()...)
	add("wkt", square, "POINT(3 4)", "POLYGON((1 1, 1 9, 9 9, 1 1), (2 3, 2 4, 3 4, 2 3))")
	list("search index", "hashes hashes hashes jsons jsons extra")
	list("new-index,alias", "extra other")
	list("search field", "text text tag num num geo shape vec sound $.num $")
	list("search prefix", "{t}doc: {t}json: {t}")
	list("search term,dict,dictionary", "red shoo")
	list("property", "@text @tag @num @num @geo @a @__key @dist")
	list("dialect", "1 2 2 2 3 4")
	list("language", "english german chinese turkish")
	list("scorer", "BM25STD BM25STD.NORM BM25STD.TANH BM25 TFIDF TFIDF.DOCNORM DISMAX DOCSCORE HAMMING")
	add("expression,filter", "@num > 5 && exists(@tag)", "@num % 0", "@num ^ 2 / 3", "upper(@text)", "substr(@text, 1, 2)", "substr(@text, -3, -1)", `format("%s%%", @num)`,
		"split(@text)", `timefmt(@num * 1, "%Y %j %U")`, `parsetime(@text, "%Y")`, "geodistance(@geo, 2, 48)", "day(@num + 1)", "dayofyear(1)", "month(2)", "case(@num, 1, 2)", `contains(@text, "")`)
	return v
}

// rewrites returns, by family, the parts of a syntax that say too little to get a call past its
// parser, each with a more exact one. A word after ' is literal.
func rewrites() map[string]*strings.Replacer {
	const field = "field [AS alias] <TEXT | TAG | NUMERIC | GEO | GEOSHAPE | VECTOR> [option [option ...]]"
	const params = "PARAMS 6 'q blob 'p wkt 'n integer"
	return map[string]*strings.Replacer{
		"search": strings.NewReplacer(
			"index [ON", "new-index [ON",
			field, "definition [definition ...]",
			"[PARAMS nargs name value [name value ...]] [DIALECT dialect]", params+" DIALECT dialect",
			"[PARAMS nargs name value [name value ...]]", params,
			"[LOAD <* |", "<LOAD * | LOAD * | [VERBATIM]> [LOAD <* |",
			"REDUCE function nargs [arg [arg ...]]", "REDUCE reduction",
			"SORTBY nargs property [ASC | DESC]", "SORTBY <1 property | 2 property DESC | 4 property ASC property DESC>",
			"field vector [<KNN | RANGE> count option [option ...]] [FILTER filter]", "@vec $q [KNN 2 K k | KNN 4 K k EF_RUNTIME k | RANGE 2 RADIUS float] [FILTER query]",
			"<RRF | LINEAR> count [option [option ...]]", "<RRF 4 CONSTANT float WINDOW k | LINEAR 4 ALPHA float BETA float>",
			"QUERY query [option [option ...]]", "QUERY query "+params+" DIALECT dialect",
			"option [value]", "<MINPREFIX | MAXEXPANSIONS | MINSTEMLEN | MULTI_TEXT_SLOP> [integer]"),
		"vector_set": strings.NewReplacer("VALUES count value [value ...]", "VALUES 4 value value value value | VALUES count value [value ...]"),
		"server":     strings.NewReplacer("METRICS count [CPU] [NET]", "METRICS <1 CPU | 1 NET | 2 CPU NET>"),
		"json":       strings.NewReplacer("value", "json"),
	}
}

// phrases returns the syntax of words that stand for several arguments. The "start of" a command
// is never spoiled, and with the "rest of" it takes the place of the row's syntax.
func phrases(targetPort string) map[string]string {
	return map[string]string{
		"definition": "field [AS name] <TEXT [WEIGHT float] [NOSTEM] [PHONETIC 'dm:en] | TAG [SEPARATOR separator] [CASESENSITIVE] | NUMERIC | GEO | " +
			"GEOSHAPE [FLAT] | VECTOR <FLAT 6 space | HNSW 6 space | HNSW 12 space M k EF_CONSTRUCTION k EF_RUNTIME k | FLAT 10 space INITIAL_CAP k BLOCK_SIZE k>> [SORTABLE] [INDEXMISSING]",
		"space": "TYPE <FLOAT32 DIM 4 | FLOAT64 DIM 2 | FLOAT16 DIM 8 | BFLOAT16 DIM 8 | INT8 DIM 16 | UINT8 DIM k> DISTANCE_METRIC <L2 | IP | COSINE>",
		"reduction": "COUNT 0 | <SUM | MIN | AVG | STDDEV | TOLIST | COUNT_DISTINCT | COUNT_DISTINCTISH> 1 property | QUANTILE 2 property quantile | " +
			"RANDOM_SAMPLE 2 property k | FIRST_VALUE 4 property BY property DESC",
		"start of migrate":    "127.0.0.1 " + targetPort,
		"rest of migrate":     "key destination-db 60000 [COPY] [REPLACE] [AUTH password] [KEYS key [key ...]]",
		"start of config|set": "setting",
		"rest of config|set":  "k",
		// DEBUG SLEEP stops the server on purpose.
		"start of debug":    "CHECK | DIGEST | DIGEST-VALUE | OBJECT | SET-ACTIVE-EXPIRE | POPULATE 2 | HELP",
		"rest of debug":     "[key | k]",
		"start of replconf": "'listening-port | 'capa | ACK | GETACK | 'rdb-only",
		"rest of replconf":  "k",
	}
}
