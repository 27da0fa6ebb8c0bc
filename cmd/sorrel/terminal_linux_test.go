package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// terminal is the user's side of a program that runs in a pseudo-terminal.
type terminal struct {
	t    *testing.T
	file *os.File

	mu     sync.Mutex
	unread []byte
}

func inTerminal(t *testing.T, cmd *exec.Cmd) *terminal {
	cmd.Env = append(cmd.Env, "TERM=xterm", "GORACE=atexit_sleep_ms=0")
	// A test that a shell runs in the background ignores Ctrl-C, as its children do unless it has a handler.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 120})
	must(t, err)
	term := &terminal{t: t, file: file}
	t.Cleanup(func() {
		term.mu.Lock()
		defer term.mu.Unlock()
		if _ = file.Close(); t.Failed() {
			t.Logf("the terminal shows %q", term.unread)
		}
	})
	go func() {
		for piece, n, err := make([]byte, 4096), 0, error(nil); err == nil; {
			n, err = file.Read(piece)
			term.mu.Lock()
			term.unread = append(term.unread, piece[:n]...)
			term.mu.Unlock()
		}
	}()
	return term
}

// expect types keys, waits for a pattern, and passes over the output up to its end.
func (term *terminal) expect(keys, pattern string) {
	term.t.Helper()
	_, err := term.file.WriteString(keys)
	must(term.t, err)
	wanted := regexp.MustCompile("(?s)" + pattern)
	awaitLong(term.t, pattern, func() bool {
		term.mu.Lock()
		defer term.mu.Unlock()
		at := wanted.FindIndex(term.unread)
		if at != nil {
			term.unread = term.unread[at[1]:]
		}
		return at != nil
	})
}

func TestPrompt(t *testing.T) {
	t.Parallel()
	addr := sorreltest.Start(t).Addr
	other := sorreltest.Connect(t, addr)
	history := filepath.Join(t.TempDir(), "history")
	must(t, os.WriteFile(history, []byte("echo earlier\n"), 0o644))
	cmd := program(t, "cli", "-p", portOf(addr))
	cmd.Env = append(cmd.Env, "SORREL_HISTFILE="+history)
	term := inTerminal(t, cmd)
	term.expect("", addr+"> ")
	term.expect("\x1b[A\r", `\n"earlier"\r\n.*> `)
	term.expect(`set k "中文 שלום\x1b[2J\xe2\x80\xae"`+"\r", `\nOK.*> `)
	term.expect("get k\r", regexp.QuoteMeta("\n"+`"中文 שלום\x1b[2J\xe2\x80\xae"`)+".*> ")
	term.expect(`"\x1b[2J"`+"\r", `unknown command '\\x1b\[2J'.*> `)
	term.expect("lran\t", "lrange ")
	term.expect("\t", "LRANGE key start stop.*> lrange ")
	term.expect("\x03", `\^C.*> `)
	for _, line := range []string{"auth hush", "auht hush", "config set masterauth hush", `auth "hush`} {
		term.expect(line+"\r", `\n(\(error\)|OK|Invalid).*> `)
	}
	term.expect("select 3\r", `\[3\]> `)
	term.expect("subscribe news\r", `3\) \(integer\) 1`)
	other.Expect("PUBLISH news hello", ":1")
	term.expect("", `3\) "hello"`)
	term.expect("\x03", `\[3\]> `)
	term.expect("monitor\r", `\nOK`)
	other.Expect("GET seen", "nil")
	term.expect("", `"GET" "seen"`)
	term.expect("\x03", `\[3\]> `)
	term.expect("multi\r", `\[3\]\(TX\)> `)
	term.expect("\x04", "\n")
	must(t, cmd.Wait())
	text, err := os.ReadFile(history)
	must(t, err)
	info, err := os.Stat(history)
	must(t, err)
	if !regexp.MustCompile(`^(echo earlier\n){2}set k .*\nget k\nselect 3\nsubscribe news\nmonitor\nmulti\n$`).Match(text) || info.Mode().Perm() != 0o600 {
		t.Errorf("the history has the mode %v, and holds:\n%s", info.Mode(), text)
	}

	stat := program(t, "cli", "-p", portOf(addr), "--stat", "-i", "0.01")
	term = inTerminal(t, stat)
	term.expect("", `connections.*\n1 +[\d.]+[BKM] .*\(\+\d+\)`)
	term.expect("\x03", "")
	_ = stat.Wait() // it reports the signal
}

// freePorts returns the first of six ports that, with their bus ports, were free a moment ago. They lie
// below those that the system hands out.
func freePorts(t *testing.T) int {
	free := func(first int) bool {
		for i := range 12 {
			l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", first+i/2+i%2*10000))
			if err != nil {
				return false
			}
			must(t, l.Close())
		}
		return true
	}
	for first := 12000 + os.Getpid()%1000*6; first < 20000; first += 6 {
		if free(first) {
			return first
		}
	}
	t.Fatal("no ports are free")
	return 0
}

func TestDemo(t *testing.T) {
	if t.Parallel(); testing.Short() {
		t.Skip("it starts six servers")
	}
	port, dir := strconv.Itoa(freePorts(t)), t.TempDir()
	cmd := program(t, "cluster", "demo", "--port", port)
	cmd.Env, cmd.Cancel = append(cmd.Env, "TMPDIR="+dir), func() error { return cmd.Process.Signal(os.Interrupt) }
	term := inTerminal(t, cmd)
	term.expect("", `\[#+ +\] \d of 6 nodes.*Ctrl-C stops`)
	if out, errs, _ := cli(t, "", "-c", "-p", port, "set", "a", "1"); out != "OK\n" {
		t.Error(out, errs)
	}
	node := sorreltest.Connect(t, "127.0.0.1:"+port)
	node.Expect("PING", "PONG")
	term.expect("\x03", "")
	must(t, cmd.Wait())
	node.Closed()
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Error(left, err)
	}
}
