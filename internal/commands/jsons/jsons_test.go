package jsons_test

import (
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

const document = `{"a":1,"s":"é\n","t":true,"l":[1,2.0,[3]],"o":{"a":2.5,"l":[]}}`

// Each case starts with the document under k. Its lines are a command, its reply and, if that
// differs by more than the form of null, its reply in RESP3. The replies follow Redis's
// documentation, as plain Redis has no JSON to record them from.
var cases = []string{
	`JSON.GET k $..a => "[1,2.5]"
	JSON.GET k ..a => "1"
	JSON.GET k a .t a => "{\"a\":1,\".t\":true}"
	JSON.GET k a $.x => "{\"a\":[1],\"$.x\":[]}"
	JSON.GET k INDENT > NEWLINE / SPACE _ $.o => "[/>{/>>\"a\":_2.5,/>>\"l\":_[]/>}/]"
	JSON.GET k .x => -ERR Path '.x' does not exist
	JSON.GET k FORMAT EXPAND $.o => -ERR FORMAT argument is not supported on RESP2 => [[{"a": ,2.5, "l": []}]]
	JSON.MGET k none .a => ["1", nil]
	JSON.TYPE k $.l[*] => ["integer", "number", "array"] => [["integer", "number", "array"]]
	JSON.TYPE none $ => nil => [nil]
	JSON.RESP k l => [+"[", :1, "2", [+"[", :3]] => [+"[", :1, ,2, [+"[", :3]]
	JSON.OBJKEYS k $['o','a'] => [["a", "l"], nil]
	JSON.OBJLEN k => :5
	JSON.STRLEN k s => :3
	JSON.STRLEN k a => -WRONGTYPE wrong type of path value - expected string but found integer
	JSON.ARRLEN k $..l => [:3, :0]
	JSON.ARRINDEX k l 2 => :-1
	JSON.ARRINDEX k $.l [3] => [:2]
	JSON.DEBUG MEMORY k a => :2
	TYPE k => +ReJSON-RL`,

	`JSON.SET k $.n 1 XX => nil
	JSON.SET k $.a 1 NX => nil
	JSON.SET k $.x.y 1 => nil
	JSON.SET k $..y 1 => -ERR wrong static path
	JSON.SET k $.l[9] 1 => -ERR index out of bounds
	JSON.SET none $.a 1 => -ERR new objects must be created at the root
	JSON.SET k $.o.n [0.30001,1] FPHA FP16 => +OK
	JSON.SET k $.o.n [65520] FPHA FP16 => -value out of range for FP16
	JSON.MERGE k $.o {"a":null,"m":{"x":null,"y":1}} => +OK
	JSON.GET k o => "{\"n\":[0.3,1.0],\"l\":[],\"m\":{\"y\":1}}"
	EXPIREAT k 4000000000 => :1
	JSON.SET k $ [[1],2] => +OK
	EXPIRETIME k => :4000000000
	JSON.DEL k $..* => :2
	EXISTS k => :0`,

	`JSON.NUMINCRBY k $['a','s'] 2 => "[3,null]" => [:3, nil]
	JSON.NUMMULTBY k o.a 2 => "5.0" => [,5]
	JSON.NUMPOWBY k $.a 40 => -ERR numeric overflow
	JSON.TOGGLE k t => "false"
	JSON.TOGGLE k $.t => [:1]
	JSON.STRAPPEND k $.s "x" => [:4]
	JSON.ARRAPPEND k $..l 7 8 => [:5, :2]
	JSON.ARRINSERT k l -1 0 => :6
	JSON.ARRPOP k $..l 0 => ["1", "7"]
	JSON.ARRTRIM k l 1 -2 => :3
	JSON.GET k l => "[[3],7,0]"
	JSON.CLEAR k $..* => :3`,

	// An update that fails for one match or key changes none.
	`JSON.ARRINSERT k $..l 1 0 => -ERR index out of bounds
	JSON.NUMMULTBY k $..a 1e308 => -ERR result is not a number
	JSON.MSET k $.a 5 none $.a 5 => -ERR new objects must be created at the root
	JSON.MSET k $.a 5 none $ { => -EOF while parsing an object at line 1 column 1
	JSON.SET k $..a ` + strings.Repeat("[", 126) + strings.Repeat("]", 126) + ` => -ERR recursion limit exceeded
	JSON.GET k $..a $..l => "{\"$..a\":[1,2.5],\"$..l\":[[1,2.0,[3]],[]]}"
	SET plain 1 => +OK
	JSON.SET plain $ 1 => -Existing key has wrong Redis type`,

	`MODULE LIST => contains "ReJSON"
	INFO modules => contains module:name=ReJSON,ver=80800
	COMMAND LIST FILTERBY MODULE ReJSON => contains json.set
	COMMAND LIST FILTERBY ACLCAT json => contains json.get`,
}

func TestReplies(t *testing.T) {
	addr := sorreltest.Start(t).Addr
	nulls := strings.NewReplacer("$nil", "nil", `null]"`, `null]"`, "null", "nil")
	for _, protocol := range []int{2, 3} {
		c := client.Connect(t, addr, protocol)
		for _, lines := range cases {
			if _, err := c.Pipeline([]string{"FLUSHALL"}, []string{"JSON.SET", "k", "$", document}); err != nil {
				t.Fatal(err)
			}
			for line := range strings.Lines(lines) {
				parts := strings.Split(strings.TrimSpace(line), " => ")
				reply, err := c.Do(strings.Fields(parts[0])...)
				got, want := nulls.Replace(reply.String()), parts[min(protocol, len(parts))-1]
				part, partial := strings.CutPrefix(want, "contains ")
				if err != nil || got != want && !(partial && strings.Contains(got, part)) {
					t.Errorf("RESP%d %.80s:\n got %s, %v\nwant %s", protocol, parts[0], got, err, want)
				}
			}
		}
	}
}
