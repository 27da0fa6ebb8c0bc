package stress

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

const library = "#!lua name=lib\nredis.register_function('echo', function(keys, args) return args end)"

// fixtureKeys gives each family's keys. All are in one slot.
func fixtureKeys() map[string][]string {
	keys := map[string][]string{"search": {"{t}doc:1", "{t}json:1"}, "json": {"{t}json:1", "{t}json:2"}, "hash": {"{t}doc:1", "{t}doc:2"}}
	for family := range strings.FieldsSeq("array bf bitmap cf cms geo hash hyperloglog list set sorted-set stream string suggestion tdigest timeseries topk vector_set") {
		keys[family] = append(keys[family], "{t}"+family+":small", "{t}"+family+":large")
	}
	for family := range keys {
		keys[family] = append(keys[family], "{t}"+family+":new")
	}
	return keys
}

// fixture returns the commands that make keys of every type, in a small and a large form.
func fixture() (commands [][]string) {
	rng := rand.New(rand.NewPCG(1, 1))
	for size, members := range []string{"a b 7", "a b c 1 7 2.5 d e f g h i j k " + strings.Repeat("long", 40)} {
		add := func(lines ...string) {
			for _, line := range lines {
				args := words(line)
				for i, arg := range args {
					if family, ok := strings.CutPrefix(arg, "%"); ok {
						args[i] = "{t}" + family + []string{":small", ":large"}[size]
					}
				}
				commands = append(commands, args)
			}
		}
		add("BF.RESERVE %bf 0.01 4", "CF.RESERVE %cf 8", "CMS.INITBYDIM %cms 10 3", "TOPK.RESERVE %topk 3", "TDIGEST.CREATE %tdigest COMPRESSION 10",
			"TS.CREATE %timeseries CHUNK_SIZE 48 LABELS a b", "XGROUP CREATE %stream g 0 MKSTREAM", "SET %string "+[]string{"10", strings.Repeat("text", 50)}[size])
		for i, m := range strings.Fields(members) {
			n := strconv.Itoa(i + 1)
			add("ARSET %array "+strconv.Itoa(i*i*i*i)+" "+m, "BF.ADD %bf "+m, "SETBIT %bitmap "+n+"0 1", "CF.ADD %cf "+m, "CMS.INCRBY %cms "+m+" "+n,
				"GEOADD %geo 2."+n+" 48."+n+" "+m, "HSET %hash "+m+" "+n, "PFADD %hyperloglog "+m, "RPUSH %list "+m, "SADD %set "+m,
				"ZADD %sorted-set "+n+" "+m, "XADD %stream "+n+"-1 "+m+" "+n, "FT.SUGADD %suggestion "+m+" "+n, "TDIGEST.ADD %tdigest "+n,
				"TS.ADD %timeseries "+n+"0 "+n+".3", "TOPK.ADD %topk "+m, "VADD %vector_set VALUES 4 1 "+n+" -2 0."+n+" "+m+` SETATTR {"n":`+n+"}")
		}
		add("XREADGROUP GROUP g g COUNT 2 STREAMS %stream >", "HEXPIRE %hash 1000 FIELDS 1 b", "EXPIRE %list 1000")
	}
	for id := range 5 {
		commands = append(commands, document(rng, id, false), document(rng, id, true))
	}
	return append(commands, words("TS.CREATERULE {t}timeseries:large {t}timeseries:small AGGREGATION avg 100"), words("FUNCTION LOAD", library))
}
