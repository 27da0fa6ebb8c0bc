package console_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// TestBrowser shares one browser, tab and server among its parts, as starting them costs the most.
func TestBrowser(t *testing.T) {
	ctx, shared := openBrowser(t), start(t, server.Options{})
	shared.Expect("ACL SETUSER ada on >secret ~* &* +@all", "OK")
	shared.Expect("CONFIG SET requirepass other", "OK")
	b := tab{t, ctx}
	b.do(chromedp.Navigate("http://" + shared.host))
	b.set("[name=user]", "ada")
	b.enter("[name=password]", "wrong")
	b.see(".notice", "password is wrong")
	b.enter("[name=password]", "secret")
	b.see(".who", "ada")

	for _, part := range []struct {
		name string
		run  func(tab, sorreltest.Client)
	}{
		{"types", editEachType}, {"bytes", editAwkwardBytes}, {"stale", editStaleValues}, {"long", editLongValues}, {"keys", browseKeys},
		{"workbench", useWorkbench}, {"search", searchAnIndex}, {"pages", visitOtherPages},
	} {
		t.Run(part.name, func(t *testing.T) {
			c := sorreltest.Connect(t, shared.addr)
			c.Expect("AUTH other", "OK")
			c.Expect("FLUSHALL", "OK")
			part.run(tab{t, ctx}, c)
		})
	}

	shared.Expect("ACL SETUSER ada off", "OK")
	b.until(`(location.hash = '#/overview')`)
	b.see(".sign-in .notice", "session has ended")

	node := start(t, server.Options{}, "--cluster-enabled", "yes", "--cluster-port", sorreltest.FreePort(t))
	node.Expect("CLUSTER ADDSLOTSRANGE 0 8191", "OK")
	b.do(chromedp.Navigate("http://" + node.host + "/#/topology"))
	b.see(".tiles div", "Slots assigned50%")
	b.see(".server", "This server")
}

func browseKeys(b tab, c sorreltest.Client) {
	for i := range 3000 {
		c.Post("SET user:" + strconv.Itoa(i) + " x")
	}
	for range 3000 {
		c.Next()
	}
	b.visit("keys")
	b.see(".key-list footer", "of 3,000 scanned")
	b.enter("[name=filter]", "user:299?")
	b.see(".key-list footer", "10 keys")
	b.until(`find('[role=treeitem]', 'user:10')?.focus() ?? document.activeElement.role`)
	b.press(kb.ArrowRight + kb.ArrowDown + kb.ArrowDown + kb.Enter)
	b.see(".key-detail h2", "user:2991")

	b.click("button", "Does not expire")
	b.submit("ttl", "5000")
	c.Expect("TTL user:2991", `:(5000|4\d{3})$`)
	b.click("button", "Rename key")
	b.submit("name", "renamed")
	b.see(".key-detail header:has(button) h2", "renamed")
	b.click("button", "Delete key")
	b.press(kb.Enter) // on Cancel
	b.until(`!find('dialog')`)
	c.Expect("EXISTS renamed", ":1")
	b.click("button", "Delete key")
	b.submit()
	c.Expect("EXISTS renamed user:2991", ":0")

	b.click("button", "New key")
	b.set("dialog [name=key]", "user:1")
	b.click("dialog button", "Create")
	b.see("dialog .notice", "exists already")
	b.submit("key", "fresh", "type", "stream", "value", `city "New York"`)
	c.Expect("XRANGE fresh - +", `\["city", "New York"\]`)
	c.Expect("GET user:1", `"x"`)

	b.visit("memory")
	b.see("tr:has(button)", "2,999")
	b.click("td button", "user:")
	b.see("h2", "Under user:")
}

func useWorkbench(b tab, c sorreltest.Client) {
	run := func(line, reply string) {
		b.t.Helper()
		b.enter("[name=command]", line)
		b.until(`find('.exchange:last-child > .row', %s) && find('.exchange:last-child pre', %s)`, strings.Fields(line)[0], reply)
	}
	b.visit("workbench?db=2")
	b.set("[name=command]", "zincr")
	b.see(".help li", "ZINCRBY")
	b.press(kb.ArrowRight)
	b.see(".syntax", "ZINCRBY key increment member")
	run("MULTI", "OK")
	run(`SET k "\xff<b>"`, "QUEUED")
	run("EXEC", "1) OK")
	run("GET k", `"\xff<b>"`)
	run("ACL GETUSER nobody", "(nil)")
	b.enter("[name=command]", "ACL SETUSER bob >hunter2")
	b.submit()
	b.see(".exchange:last-child", "OK")
	b.press(kb.ArrowUp)
	b.until(`document.activeElement.value === 'ACL GETUSER nobody'`)
	b.until(`!document.body.textContent.includes('hunter2')`)
	c.Expect("SELECT 2", "OK")

	b.enter("[name=command]", "flushall")
	b.click("dialog button", "Cancel")
	b.until(`!find('dialog')`)
	c.Expect("DBSIZE", ":1")
	b.enter("[name=command]", "flushall")
	b.submit()
	b.see(".exchange:last-child", "OK")
	c.Expect("DBSIZE", ":0")

	b.enter("[name=command]", "XREAD BLOCK 0 STREAMS jobs $")
	c.AwaitInfo("blocked_clients", 1)
	b.press(kb.Escape)
	c.AwaitInfo("blocked_clients", 0)
	b.see(".exchange:last-child", "stopped")
	run("SUBSCRIBE news", "subscribe")
	c.Expect("PUBLISH news hello", ":1")
	b.see(".exchange:last-child", "hello")
}

func searchAnIndex(b tab, c sorreltest.Client) {
	c.Expect("HSET item:1 name kettle price 30", ":2")
	c.Expect("HSET item:2 name <i>lamp</i> price 12", ":2")
	b.visit("search")
	b.click("button", "New index")
	b.submit("name", "items", "prefix", "item:", "schema", "name TEXT\nprice NUMERIC")
	sorreltest.Await(b.t, "the index", func() bool { return c.Ask("FT.SEARCH items * LIMIT 0 0").String() == "[:2]" })
	b.enter("[name=query]", "@price:[0 20]")
	b.see("[role=status]", "1 match")
	b.see("td", "<i>lamp</i>")
	b.set("select[aria-label=Command]", "FT.AGGREGATE")
	b.set("[name=options]", "GROUPBY 0 REDUCE SUM 1 @price AS total")
	b.enter("[name=query]", "*")
	b.see("td", "total42")
	b.click("button", "Drop index")
	b.submit()
	c.Expect("FT._LIST", `^\[\]$`)
	c.Expect("DBSIZE", ":2")
}

func visitOtherPages(b tab, c sorreltest.Client) {
	b.visit("pubsub")
	b.click("button.primary", "Subscribe")
	b.see(".badge", "Listening")
	b.set("[name=channel]", "<u>news")
	b.set("[name=message]", "<script>é")
	b.click("button", "Publish")
	b.see("tr", "<u>news<script>é")

	c.Expect("CONFIG SET slowlog-log-slower-than 0", "OK")
	c.Expect("SET <u>hot \xfe", "OK")
	c.Expect("CONFIG SET slowlog-log-slower-than -1", "OK")
	b.visit("activity")
	b.see("td", `SET <u>hot \xfe`)
	b.click("button", "Start")
	b.see("button", "Stop")
	c.Expect("GET <u>hot", "xfe")
	b.click("button", "Stop")
	b.see("tr:has(.bar)", "<u>hot")

	port := strconv.FormatInt(c.Info("tcp_port"), 10)
	sorreltest.Start(b.t, "--replicaof", "127.0.0.1", port, "--masterauth", "other")
	c.AwaitInfo("connected_slaves", 1)
	b.visit("topology")
	b.see(".followers .server", "Replica")

	b.visit("overview")
	b.see(".tiles div", "Keys1")
	b.see(".chart path.line", "")
}
