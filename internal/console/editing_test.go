package console_test

import (
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func editEachType(b tab, c sorreltest.Client) {
	for _, edit := range []struct {
		setup, button string
		fields        []string
		check, want   string
	}{
		{"HSETEX hash EX 5000 FIELDS 1 f old", "Edit field", []string{"value", "new"}, "HGET hash f", `"new"`},
		{"", "Add field", []string{"field", "g", "ttl", "7000"}, "HTTL hash FIELDS 2 f g", `\[:[45]\d{3}, :[67]\d{3}\]`},
		{"RPUSH list a b a", "Edit element", []string{"value", "b"}, "LRANGE list 0 -1", `\["b", "b", "a"\]`},
		{"RPUSH queue a b a", "Delete element", nil, "LRANGE queue 0 -1", `\["b", "a"\]`},
		{"SADD set old", "Edit member", []string{"value", "new"}, "SMEMBERS set", `\["new"\]`},
		{"ZADD zset 0.1 m", "Edit member", []string{"score", "2.5"}, "ZSCORE zset m", `"2.5"`},
		{"XADD stream 1-1 f v", "Add entry", []string{"id", "2-2", "value", "g w"}, "XRANGE stream 2 +", `"2-2", \["g", "w"\]`},
		{"", "Add group", []string{"name", "workers", "id", "0"}, "XINFO GROUPS stream", `"workers".*"lag", :2`},
		{"ARSET array 18446744073709551614 old", "Edit element", []string{"value", "new"}, "ARGET array 18446744073709551614", `"new"`},
		{`JSON.SET json $ {"n":9007199254740993,"a\"é":[1]}`, "Edit value", nil, "JSON.GET json $.n", `\[9007199254740993\]`},
		{"", "Add member", []string{"name", `x"]`, "value", "true"}, "JSON.GET json", `\[1\],\\"x\\\\\\"\]\\":true`},
		{"TS.ADD series 1000 1.5 LABELS unit <b>", "Edit sample", []string{"value", "7"}, "TS.GET series", `:1000, .?7`},
		{"VADD vectors VALUES 2 1 0 e NOQUANT M 8", "Edit element", []string{"vector", "0, 2", "value", `{"a":1}`}, "VEMB vectors e", `\["0", "2"\]`},
	} {
		if edit.setup != "" {
			c.Expect(edit.setup, `^[^-]`)
			b.showKey(strings.Fields(edit.setup)[1])
		}
		b.click(".key-detail button", edit.button)
		b.submit(edit.fields...)
		c.Expect(edit.check, edit.want)
	}
	c.Expect("VGETATTR vectors e", `a.":1`)

	for _, sketch := range []struct{ setup, verdict, check, want string }{
		{"BF.RESERVE bloom 0.01 100", "Probably", "BF.EXISTS bloom 42", ":1"},
		{"CF.RESERVE cuckoo 100", "Probably", "CF.EXISTS cuckoo 42", ":1"},
		{"CMS.INITBYDIM counts 10 2", "1 time", "CMS.QUERY counts 42", ":1"},
		{"TOPK.RESERVE top 3", "Among", "TOPK.LIST top", `"42"`},
		{"TDIGEST.CREATE digest", "50%", "TDIGEST.MAX digest", "42"},
	} {
		c.Expect(sketch.setup, "OK")
		b.showKey(strings.Fields(sketch.setup)[1])
		b.set("[name=item]", "42")
		b.click(".key-detail button", "Add")
		b.see("[role=status]", "Added")
		b.click("button", "Check")
		b.see("[role=status]", sketch.verdict)
		c.Expect(sketch.check, sketch.want)
	}
}

func editAwkwardBytes(b tab, c sorreltest.Client) {
	const key = "<img src=x onerror=alert(1)>\xff\x00北京\u202e"
	var every strings.Builder
	for i := range 256 {
		every.WriteByte(byte(i))
	}
	for _, value := range []string{every.String() + "\xed\xa0\x80\xc0\xaf", "\ufeffa\r\nb\\x41", "\n</textarea><script>alert(1)</script> é😀 \\n\\\\\t"} {
		if _, err := c.Do("SET", key, value, "EX", "5000"); err != nil {
			b.t.Fatal(err)
		}
		b.showKey(key)
		b.see(".key-detail h2", `<img src=x onerror=alert(1)>\xff\x00北京\xe2\x80\xae`)
		b.add(".key-detail textarea", "!")
		b.until(`(document.getElementById('toasts').replaceChildren(), true)`)
		b.click("button", "Save")
		b.see(".toast", "Saved")
		if got, err := c.Do("GET", key); err != nil || got.Text != value+"!" {
			b.t.Errorf("%q became %q: %v", value, got.Text, err)
		}
		if ttl, _ := c.Do("TTL", key); ttl.Text == "-1" {
			b.t.Error("the key lost its deadline")
		}
	}
	c.Expect("HSET hash <b>\xfe <script>\x01\xc3", ":1")
	b.showKey("hash")
	b.see("tr", `<b>\xfe<script>\x01\xc3`)
	b.see("[role=treeitem]", "<img src=x")
	b.until(`!find('main img, main script, main b')`)
	b.click("button", "Edit field")
	b.add("dialog textarea", `\xa9`)
	b.submit()
	c.Expect("HGET hash <b>\xfe", `^"<script>\\x01(\\u00e9|é|\\xc3\\xa9)"$`)
}

func editStaleValues(b tab, c sorreltest.Client) {
	c.Expect("RPUSH jobs a b", ":2")
	b.showKey("jobs")
	b.click("button", "Delete element")
	c.Expect("LPOP jobs", `"a"`)
	b.click("dialog button", "Delete")
	b.see("dialog .notice", "has changed")
	b.click("dialog button", "Cancel")
	b.until(`!find('dialog')`)
	c.Expect("LRANGE jobs 0 -1", `^\["b"\]$`)
}

func editLongValues(b tab, c sorreltest.Client) {
	c.Expect("SET long "+strings.Repeat("a", 64<<10)+"tail", "OK")
	b.showKey("long")
	b.click("button", "Next")
	b.see("span", "Bytes 65,536 to 65,539")
	b.set("textarea", "longer")
	b.click("button", "Save")
	b.see(".notice", "keep its length")
	b.set("textarea", "TAIL")
	b.click("button", "Save")
	sorreltest.Await(b.t, "the edit", func() bool { return c.Ask("GETRANGE long 65535 -1").Text == "aTAIL" })

	push := "RPUSH many"
	for i := range 250 {
		push += " item" + strconv.Itoa(i)
	}
	c.Expect(push, ":250")
	b.showKey("many")
	b.click("button", "Next")
	b.see("tbody tr:first-child", "item100")
	b.enter("[name=find]", "249")
	b.see("tbody tr:only-child", "item249")

	for command, filter := range map[string]string{"HSET": "249", "SADD": "item249", "ZADD": "m249"} {
		c.Expect("DEL many", ":1")
		add := command + " many"
		for i := range 250 {
			add += " " + strconv.Itoa(i) + " item" + strconv.Itoa(i)
		}
		c.Expect(add, ":")
		b.showKey("many")
		b.enter("[name=find]", filter)
		b.see("tbody tr:only-child", "item249")
	}
}
