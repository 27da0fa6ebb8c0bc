package access_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func launch(t *testing.T, args ...string) (*server.Server, func() sorreltest.Client) {
	t.Helper()
	s, err := sorreltest.Launch(t, server.Options{}, args...)
	if err != nil {
		t.Fatal(err)
	}
	return s, func() sorreltest.Client { return sorreltest.Connect(t, s.Addresses()[0].String()) }
}

func TestFile(t *testing.T) {
	dir := t.TempDir()
	path := write(t, filepath.Join(dir, "users.acl"), "\ufeff# staff\r\n\r\nUSER ann ON\t>a +@all (~x +get)\r\nuser bob on >b")
	_, connect := launch(t, "--dir", dir, "--aclfile", "users.acl", "--requirepass", "secret")
	c, ann, bob := connect(), connect(), connect()
	c.Expect("PING", "NOAUTH") // a file without the default user does not open the server
	c.Expect("AUTH secret", "OK")
	ann.Expect("AUTH ann a", "OK")
	bob.Expect("AUTH bob b", "OK")
	users := c.Ask("ACL LIST").String()
	c.Expect("ACL SAVE", "OK")
	saved := read(t, path)
	for content, want := range map[string]string{
		"user new on\nuser x +nothing\nuser y <hunter2": `users.acl:2: .*'\+nothing'.*users.acl:3: The password you are [a-z ]+\. No user`,
		"user a\n\nuser a":    "users.acl:3: Duplicate user 'a'",
		"user a (+get":        "users.acl:1: Unmatched",
		"ann on":              "users.acl:1: a line must start",
		"# old\ruser default": "users.acl:1: .*carriage return",
		"\xff\xfeu\x00s\x00":  "UTF-16",
	} {
		write(t, path, content)
		if c.Expect("ACL LOAD", want); c.Ask("ACL LIST").String() != users {
			t.Fatalf("%q changed the users", content)
		}
	}
	write(t, path, saved)
	if c.Expect("ACL LOAD", "OK"); c.Ask("ACL LIST").String() != users || strings.Contains(saved, "secret") {
		t.Fatalf("saved %q", saved)
	}
	write(t, path, "user ann on >a +echo")
	c.Expect("ACL LOAD", "OK")
	ann.Expect("PING", "NOPERM")
	bob.Closed()
}

func TestBadSettingsStopTheStart(t *testing.T) {
	for content, want := range map[string]string{
		"\nuser a on +nothing":             "conf:2: Error in applying",
		"user a\nuser a":                   "conf:2: Duplicate user",
		"user a\naclfile users.acl":        "in one place",
		"aclfile missing.acl":              "aclfile",
		"rename-command nothing x":         "conf:1: rename-command: there is no such",
		"rename-command get SET":           "another command",
		"tls-port 1\ntls-cert-file absent": "tls-key-file",
	} {
		dir := t.TempDir()
		_, err := sorreltest.Launch(t, server.Options{}, write(t, filepath.Join(dir, "conf"), content), "--dir", dir)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
}

func TestRewrite(t *testing.T) {
	dir := t.TempDir()
	included := write(t, filepath.Join(dir, "included"), "user shared on nopass\n")
	const kept = "user kept on \">two words\" +ping\r\n"
	path := write(t, filepath.Join(dir, "conf"), "user gone\r\n"+kept+"user changed\r\ninclude '"+included+"'\r\n")
	s, connect := launch(t, path, "--dir", dir)
	c := connect()
	c.Expect("ACL DELUSER gone", ":1")
	c.Expect(`ACL SETUSER changed on >hunter2 ~"a'# (+get %R~\x)`, "OK")
	c.Expect("CONFIG SET requirepass secret", "OK")
	c.Expect("CONFIG REWRITE", "OK")
	users, content := c.Ask("ACL LIST").String(), read(t, path)
	if !strings.HasPrefix(content, kept) || strings.Contains(content, "user default") || strings.Contains(content, "hunter2") {
		t.Errorf("wrote %q", content)
	}
	c.Expect("ACL SETUSER shared off", "OK")
	if c.Expect("CONFIG REWRITE", "included:1: .*'shared'"); read(t, path) != content {
		t.Error("a failed rewrite changed the file")
	}
	s.Close()
	_, connect = launch(t, path)
	c = connect()
	if c.Expect("AUTH secret", "OK"); c.Ask("ACL LIST").String() != users {
		t.Errorf("%q loads other users", content)
	}
}

func TestJournalIgnoresRulesAndNames(t *testing.T) {
	args := []string{"--dir", t.TempDir(), "--appendonly", "yes"}
	s, connect := launch(t, append(args, "--rename-command", "set", "put", "--rename-command", "incr", "set")...)
	c := connect()
	c.Expect("PUT a 1", "OK")
	c.Expect("SET a", ":2")
	c.Expect("EVAL return(redis.call('set','a')) 0", ":3")
	s.Close()
	_, connect = launch(t, append(args, "--rename-command", "set", "", "--user", "default", "off", "--user", "ann", "on", "nopass", "+get", "~a")...)
	c = connect()
	c.Expect("AUTH ann x", "OK")
	c.Expect("GET a", `"3"`)
}

func TestEveryCategoryIsARule(t *testing.T) {
	c := sorreltest.Connect(t, sorreltest.Start(t).Addr)
	c.Expect("ACL CAT", `^\["keyspace", "read", .*"scripting"`)
	for _, category := range c.Ask("ACL CAT").Strings() {
		c.Expect("ACL SETUSER ann +@"+category, "OK")
	}
}

func TestQueuedCommandLosesItsKey(t *testing.T) {
	addr := sorreltest.Start(t, "--user", "ann", "on", "nopass", "+@all", "~*").Addr
	c, ann := sorreltest.Connect(t, addr), sorreltest.Connect(t, addr)
	ann.Expect("AUTH ann x", "OK")
	ann.Expect("MULTI", "OK")
	ann.Expect("SET a 1", "QUEUED")
	ann.Expect("SET b 1", "QUEUED")
	c.Expect("ACL SETUSER ann resetkeys ~b", "OK")
	ann.Expect("EXEC", `^\[-"NOPERM.*keys.*\+OK\]`)
	c.Expect("EXISTS a b", ":1")
	c.Expect("ACL LOG", `"key", "context", "multi", "object", "a".*cmd=exec user=ann`)
}

func TestSecretsAreNeverShown(t *testing.T) {
	addr := sorreltest.Start(t, "--slowlog-log-slower-than", "0", "--rename-command", "echo", "hunter2").Addr
	c, monitor := sorreltest.Connect(t, addr), sorreltest.Connect(t, addr)
	monitor.Expect("MONITOR", "OK")
	var shown string
	for _, command := range []string{
		"ACL SETUSER ann on >hunter2", "ACL SETUSER ann <hunter22", "ACL DRYRUN ann AUTH hunter2", "AUTH ann hunter22",
		"HELLO 2 AUTH ann hunter22", "hunter2 x", "ACL LIST", "ACL LOG", "SLOWLOG GET 100", "PING end",
	} {
		shown += c.Ask(command).String()
	}
	for !strings.HasSuffix(shown, `"PING" "end"`) {
		shown += monitor.Next().Text
	}
	if strings.Contains(shown, "hunter2") || !strings.Contains(shown, `"SETUSER", "(redacted)"`) {
		t.Error(shown)
	}
}
