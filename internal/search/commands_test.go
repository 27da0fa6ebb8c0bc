package search_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// flatten returns the strings and numbers of a reply, between spaces.
func flatten(r client.Reply) string {
	parts := []string{r.Text}
	for _, element := range r.Elems {
		parts = append(parts, flatten(element))
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

// say sends a command whose arguments may be in backquotes, and flattens the reply.
func say(t *testing.T, c sorreltest.Client, command string) string {
	t.Helper()
	args := regexp.MustCompile("`[^`]*`|\\S+").FindAllString(command, -1)
	for i := range args {
		args[i] = strings.Trim(args[i], "`")
	}
	reply, err := c.Do(args...)
	if err != nil {
		t.Fatal(err)
	}
	return flatten(reply)
}

// play runs lines of commands between " ; ". After " -> " comes the last reply, in which "…" is any text.
func play(t *testing.T, c sorreltest.Client, lines ...string) {
	t.Helper()
	for _, line := range lines {
		commands, want, _ := strings.Cut(line, " -> ")
		var got string
		for command := range strings.SplitSeq(commands, " ; ") {
			got = say(t, c, command)
		}
		if !regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$").MatchString(got) {
			t.Errorf("%s\n got %s", line, got)
		}
	}
}

func connect(t *testing.T, args ...string) sorreltest.Client {
	t.Parallel()
	return sorreltest.Connect(t, sorreltest.Start(t, args...).Addr)
}

func TestWords(t *testing.T) {
	play(t, connect(t),
		"FT.CREATE i SCHEMA t TEXT INDEXEMPTY p TEXT PHONETIC dm:en ; HSET a t `some text here` ; HSET b t `some text more words here` -> 1",
		"FT.SEARCH i `text ~more` WITHSCORES NOCONTENT -> 2 b 0.7942396779… a 0.2030923674…",
		"FT.SEARCH i *ds WITHSCORES EXPLAINSCORE NOCONTENT -> 1 b 0.628834554… Final BM25 : words BM25 0.63 * document score 1.00 words: (0.63 = Weight 1.00 * IDF 0.69 …",
		"FT.SEARCH i `some here` WITHSCORES NOCONTENT SCORER TFIDF -> 2 a 1 b 0.5",
		"FT.SEARCH i `some here` NOCONTENT SLOP 1 -> 1 a",
		"FT.SEARCH i word NOCONTENT -> 1 b",
		"FT.SEARCH i word NOCONTENT VERBATIM -> 0",
		"FT.SYNUPDATE i g words prose ; FT.SEARCH i prose NOCONTENT -> 1 b",
		"HSET c p Jon t `` ; FT.SEARCH i John NOCONTENT -> 1 c",
		"FT.SEARCH i `@t:\"\"` NOCONTENT DIALECT 2 -> 1 c",
		"FT.SEARCH i text NOCONTENT INKEYS 2 b z -> 1 b",
		"FT.SEARCH i text INFIELDS 1 p -> 0",
		"FT.CREATE zh PREFIX 1 z LANGUAGE chinese SCHEMA t TEXT ; HSET z t 我爱北京天安门 ; FT.SEARCH zh 北京 NOCONTENT -> 1 z",
		"FT.SEARCH zh 京北 -> 0",
		"FT.PROFILE i SEARCH QUERY `some -more` NOCONTENT -> 1 a Shards Total profile time … Type INTERSECT Child iterators Type TEXT Term some …")
}

func TestSortingAndShapes(t *testing.T) {
	play(t, connect(t),
		"FT.CREATE i SCHEMA n NUMERIC g TAG SORTABLE t TEXT s GEOSHAPE FLAT -> OK",
		"HSET a n 2 g X t q s `POINT(1 1)` ; HSET b n 1 g y t p s `POINT(5 5)` ; HSET c n 2 g w ; HSET d t r -> 1",
		"FT.SEARCH i * SORTBY n DESC SORTBY g NOCONTENT -> 4 c a b d",
		"FT.SEARCH i * SORTBY 4 @n DESC @g DESC NOCONTENT LIMIT 0 2 -> 4 a c",
		"FT.SEARCH i * SORTBY t DESC WITHSORTKEYS RETURN 3 n AS m LIMIT 1 2 -> 4 a $q m 2 b $p m 1",
		"FT.SEARCH i * FILTER n (1 +inf NOCONTENT SORTBY g -> 2 c a",
		"FT.SEARCH i `@s:[WITHIN $p]` PARAMS 2 p `POLYGON((0 0,0 2,2 2,2 0,0 0))` NOCONTENT DIALECT 3 -> 1 a",
		"FT.SEARCH i `@s:[DISJOINT $p]` PARAMS 2 p `POLYGON((0 0,0 2,2 2,2 0,0 0))` NOCONTENT DIALECT 3 -> 1 b",
		"FT.TAGVALS i g -> w x y",
		"HSET a n two ; FT.INFO i -> … num_docs 3 … hash_indexing_failures 1 … last indexing error Invalid numeric value: 'two' last indexing error key a …",
		"HELLO 3 ; FT.SEARCH i @g:{w} WITHSORTKEYS SORTBY n -> attributes format STRING results id c sortkey #2 extra_attributes n 2 g w values total_results 1 warning")
}

func TestJSON(t *testing.T) {
	play(t, connect(t),
		"FT.CREATE i ON JSON FILTER `@n != 9` SCHEMA $.n AS n NUMERIC $.tags[*] AS g TAG $.on AS on TAG $.t AS t TEXT -> OK",
		`JSON.SET a $ {"n":[1,7],"tags":["x,y","z"],"on":true,"t":["one","two"]} ; JSON.SET b $ {"n":9} ; HSET h n 1 ; FT.SEARCH i * NOCONTENT -> 1 a`,
		"FT.SEARCH i `@n:[5 8] @g:{x\\,y} @on:{True}` RETURN 2 g $.on -> 1 a g x,y $.on 1",
		"FT.SEARCH i one RETURN 1 g DIALECT 3 -> 1 a g [\"x,y\",\"z\"]",
		"FT.SEARCH i `\"one two\"` -> 0",
		`JSON.NUMINCRBY b $.n 1 ; FT.SEARCH i @n>8 DIALECT 2 -> 1 b $ {"n":10}`,
		`JSON.SET b $.n "x" ; FT.SEARCH i * NOCONTENT -> 1 a`)
}

func TestDefinitions(t *testing.T) {
	play(t, connect(t),
		"HSET a t x n 1 ; HSET other t x ; FT.CREATE i PREFIX 1 a SCHEMA t TAG ; FT.SEARCH i @t:{x} NOCONTENT -> 1 a",
		"FT.CREATE i SCHEMA t TAG -> Index already exists",
		"FT.ALTER i SCHEMA ADD n NUMERIC ; FT.ALIASADD j i ; FT.SEARCH j @n==1 NOCONTENT DIALECT 2 -> 1 a",
		"EVAL `--!sorrel rollback\nreturn redis.call('FT.SYNUPDATE', 'i', 'g', 'x')` 0 -> ERR … cannot be rolled back…",
		"SELECT 1 ; FT.SEARCH i * -> No such index i",
		"SWAPDB 0 1 ; FT.SEARCH j * NOCONTENT -> 1 a",
		"FT.DROPINDEX j DD ; KEYS * -> other",
		"FT.DROPINDEX i -> Unknown index name",
		"FT.ALIASDEL j -> Alias does not exist",
		"FT.CREATE i SKIPINITIALSCAN SCHEMA t TAG ; FT.SEARCH i * -> 0",
		"FLUSHDB ; FT._LIST -> ")
}

func TestLimitsFailTheQuery(t *testing.T) {
	play(t, connect(t),
		"FT.CREATE i SCHEMA t TEXT ; HSET a t wa1 ; HSET b t wa2 ; FT.CONFIG SET MAXPREFIXEXPANSIONS 1 ; FT.SEARCH i wa* -> Max prefix expansions limit was reached",
		"CONFIG SET search-on-timeout return ; HELLO 3 ; FT.SEARCH i wa* NOCONTENT -> … total_results 1 warning Max prefix expansions limit was reached",
		"FT.CONFIG GET ON_TIMEOUT -> ON_TIMEOUT return",
		"FT.SEARCH i * LIMIT 0 1000001 -> LIMIT exceeds maximum of 1000000",
		"CONFIG SET search-on-timeout fail ; FT.SEARCH i `"+strings.Repeat("%%%wa%%% ", 20000)+"` TIMEOUT 1 LIMIT 0 0 -> … limit was reached")
}

func TestResultsHeedKeyPatterns(t *testing.T) {
	play(t, connect(t),
		"FT.CREATE i SCHEMA g TAG n NUMERIC ; HSET mine:1 g a ; HSET secret g b ; HSET secret2 n bad ; ACL SETUSER u on >p +@all ~mine:* ; AUTH u p -> OK",
		"FT.SEARCH i * -> 1 mine:1 g a",
		"FT.SEARCH i @g:{b} LIMIT 0 0 -> 0",
		"FT.TAGVALS i g -> a",
		"FT.INFO i -> … indexing failures 1 last indexing error N/A last indexing error key N/A field …",
		"FT.MGET i secret -> NOPERM …",
		"FT.DROPINDEX i DD -> NOPERM …")
}

func TestTimePassing(t *testing.T) {
	t.Parallel()
	var clock sorreltest.Clock
	c := sorreltest.Connect(t, sorreltest.StartWith(t, server.Options{Clock: clock.Now}, "--enable-debug-command", "yes").Addr)
	play(t, c, "DEBUG SET-ACTIVE-EXPIRE 0 ; FT.CREATE i SCHEMA g TAG INDEXMISSING ; HSET a g x ; HSET b g x n 1 ; HSET c g x -> 1",
		"FT.CREATE brief PREFIX 1 t: TEMPORARY 100 SCHEMA n NUMERIC ; HSET t:1 g y -> 1",
		"EXPIRE a 5 ; HEXPIRE b 5 FIELDS 1 g ; FT.SEARCH i @g:{x} LIMIT 0 0 -> 3")
	clock.Advance(6 * time.Second)
	play(t, c, "FT.SEARCH i @g:{x} NOCONTENT -> 1 c", "FT.SEARCH i ismissing(@g) DIALECT 2 -> 1 b n 1", "FT._LIST -> i brief")
	clock.Advance(100 * time.Second)
	sorreltest.Await(t, "the temporary index to go", func() bool { return say(t, c, "FT._LIST") == "i" })
	play(t, c, "EXISTS t:1 -> 0")
}
