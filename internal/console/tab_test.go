package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const browserPatience = 2 * time.Minute

// tab is a page in Chromium, on which any step that cannot be taken fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func findChromium(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("SORREL_REQUIRE_PEERS") != "" {
		t.Fatal("this test needs Chromium on PATH")
	}
	t.Skip("this test needs Chromium on PATH")
	return ""
}

// openBrowser starts Chromium. Whatever a page logs fails the test, except a 401, which signing in causes.
func openBrowser(t *testing.T) context.Context {
	if testing.Short() {
		t.Skip("the browser is left out of short runs")
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU, chromedp.WindowSize(1280, 800), chromedp.StartTimeout(browserPatience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	})...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			} else if !strings.Contains(message.Text, "status of 401") {
				t.Errorf("the page logged %v, at %s:%d", message, message.URL, message.Line)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		stop()
		reading.Wait()
	})
	return ctx
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, browserPatience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// until waits for JavaScript to be true. Each %s in it stands for a string.
func (b tab) until(script string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		quoted, _ := json.Marshal(text) // a string always has a form
		script = strings.Replace(script, "%s", string(quoted), 1)
	}
	waiting := fmt.Sprintf(`(async () => {
		const find = (selector, text = '') => [...document.querySelectorAll(selector)].find(e => (e.textContent + e.ariaLabel).includes(text));
		for (const end = Date.now() + %d; Date.now() < end; await new Promise(resolve => setTimeout(resolve, 5))) {
			if (%s) return '';
		}
		return 'the page shows:\n' + document.body.innerText.replaceAll('\n', ' | ').slice(-1500);
	})()`, (browserPatience / 4).Milliseconds(), script)
	ctx, cancel := context.WithTimeout(b.ctx, browserPatience)
	defer cancel()
	if page, err := chromedp.Run(ctx, chromedp.Evaluate[string](waiting, chromedp.EvalAwaitPromise)); err != nil || page != "" {
		b.t.Fatalf("gave up on %s: %v, %s", script, err, page)
	}
}

// see waits for an element whose text or label contains some text.
func (b tab) see(selector, text string) {
	b.t.Helper()
	b.until(`find(%s, %s)`, selector, text)
}

func (b tab) click(selector, text string) {
	b.t.Helper()
	b.until(`(e => e && !e.ariaDisabled?.includes('true') && (e.focus(), e.click(), true))(find(%s, %s))`, selector, text)
}

// set replaces what a field holds, and leaves the focus in it.
func (b tab) set(selector, value string) {
	b.t.Helper()
	b.until(`(e => e && (e.focus(), e.value = %s, ['input', 'change'].map(name => e.dispatchEvent(new Event(name)))))(find(%s))`, value, selector)
}

// add types at the end of a field.
func (b tab) add(selector, keys string) {
	b.t.Helper()
	b.until(`(e => e && (e.focus(), e.selectionStart = e.value.length, true))(find(%s))`, selector)
	b.press(keys)
}

func (b tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b tab) enter(selector, value string) {
	b.t.Helper()
	b.set(selector, value)
	b.press(kb.Enter)
}

// submit fills in the open dialog from names and values, sends it, and waits for it to close.
func (b tab) submit(fields ...string) {
	b.t.Helper()
	for field := range slices.Chunk(fields, 2) {
		b.set("dialog [name="+field[0]+"]", field[1])
	}
	b.click("dialog footer button:last-child", "")
	b.until(`!find('dialog')`)
}

// visit goes to a page, and waits until the one before has gone.
func (b tab) visit(page string) {
	b.t.Helper()
	b.until(`find('main h1') && await new Promise(resolve => {
		addEventListener('hashchange', () => resolve(true), {once: true});
		location.hash = '#/' + %s + (%s.includes('?') ? '&' : '?') + Math.random();
	})`, page, page)
}

// showKey opens a key, whose bytes the address holds as characters.
func (b tab) showKey(key string) {
	b.t.Helper()
	var encoded strings.Builder
	for i := range len(key) {
		for _, unit := range []byte(string(rune(key[i]))) {
			fmt.Fprintf(&encoded, "%%%02X", unit)
		}
	}
	b.visit("keys?key=" + encoded.String())
}
