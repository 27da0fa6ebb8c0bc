package sentinel_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/certs"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

const (
	someID  = "0123456789012345678901234567890123456789"
	otherID = "1123456789012345678901234567890123456789"
	// absent is a group that no server answers for.
	absent = "sentinel monitor m 127.0.0.1 0 2\n"
)

type rig struct {
	sorreltest.Client
	t      *testing.T
	server *server.Server
	file   string
}

func write(t *testing.T, path, text string, mode os.FileMode) string {
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
	return path
}

func start(t *testing.T, conf string, flags ...string) rig {
	return restart(t, write(t, filepath.Join(t.TempDir(), "sentinel.conf"), conf, 0o600), flags...)
}

func restart(t *testing.T, file string, flags ...string) rig {
	srv, err := sorreltest.Launch(t, server.Options{}, append([]string{file, "--sentinel", "--dir", filepath.Dir(file)}, flags...)...)
	if err != nil {
		t.Fatal(err)
	}
	return rig{sorreltest.Connect(t, "127.0.0.1:"+strconv.Itoa(srv.Port())), t, srv, file}
}

func (r rig) text() string {
	text, _ := os.ReadFile(r.file)
	return string(text)
}

func (r rig) await(command, want string) {
	r.t.Helper()
	sorreltest.Await(r.t, " "+want, func() bool { return strings.Contains(r.Ask(command).String(), want) })
}

func TestTheFileKeepsStateAndText(t *testing.T) {
	t.Parallel()
	const head = "\ufeff# Ours\r\nSENTINEL Down-After-Milliseconds m 30000\r\n\r\nSentinel MONITOR m 127.0.0.1 0 2\r\n# The end\r\n"
	r := start(t, head)
	id := r.Ask("SENTINEL MYID").Text
	for _, password := range []string{"#", "x\nsentinel monitor n 127.0.0.1 0 1", "a \"b\" \\ \xff\x00"} {
		if _, err := r.Call("SENTINEL", "CONFIG", "SET", "sentinel-pass", password); err != nil {
			t.Fatal(err)
		}
		r.server.Close()
		if r = restart(t, r.file); r.Ask("SENTINEL CONFIG GET sentinel-pass").Elems[1].Text != password {
			t.Errorf("%q does not come back from\n%s", password, r.text())
		}
	}
	r.Expect("SENTINEL CONFIG SET loglevel warning", "OK")
	r.Expect("ROLE", `^\["sentinel", \["m"\]\]$`)
	r.Expect("SENTINEL MYID", id)
	if text := r.text(); !strings.HasPrefix(text, head) || strings.Count(text, "\n") != strings.Count(text, "\r\n") {
		t.Errorf("the file has become %q", text)
	}
	r.Post("SHUTDOWN")
	r.Closed()
	r.server.Close()
	if files, _ := os.ReadDir(filepath.Dir(r.file)); len(files) != 1 {
		t.Errorf("the directory holds %v", files)
	}
}

func TestOnlyAStoredVoteIsCast(t *testing.T) {
	t.Parallel()
	const ask = "SENTINEL IS-MASTER-DOWN-BY-ADDR 127.0.0.1 0 "
	r := start(t, absent)
	r.Expect(ask+"5 "+someID, someID+`", :5`)
	r.server.Close()
	r = restart(t, r.file)
	r.Expect(ask+"5 "+otherID, `"\*", :5`)
	if os.Remove(r.file) != nil || os.Mkdir(r.file, 0o700) != nil {
		t.Fatal("cannot put a directory in the file's place")
	}
	r.Expect(ask+"6 "+otherID, `"\*", :5`)
	r.Expect("SENTINEL FLUSHCONFIG", "Failed to save")
	_ = os.Remove(r.file)
	if r.Expect(ask+"6 "+otherID, otherID+`", :6`); !strings.Contains(r.text(), "sentinel leader-epoch m 6\n") {
		t.Errorf("the file holds\n%s", r.text())
	}
}

func TestStoredStateOverridesIncludesAndFlags(t *testing.T) {
	t.Parallel()
	included := write(t, filepath.Join(t.TempDir(), "more"), "sentinel auth-pass m secret\nsentinel parallel-syncs m 7\n", 0o600)
	flags := strings.Fields("--sentinel monitor m 127.0.0.1 0 2")
	r := start(t, "include "+filepath.ToSlash(included)+"\n", flags...)
	r.Expect("SENTINEL SET m parallel-syncs 1", "OK")
	r.Expect("PUBLISH __sentinel__:hello 127.0.0.1,0,"+someID+",1,m,::1,0,1", ":1")
	r.server.Close()
	r = restart(t, r.file, flags...)
	if r.Expect("SENTINEL MASTER m", `"ip", "::1".*"parallel-syncs", "1"`); strings.Contains(r.text(), "secret") {
		t.Error("the password was copied from the included file")
	}
}

func TestSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	file := write(t, filepath.Join(t.TempDir(), "f"), absent+"sentinel quorum n 1\n", 0o600)
	if _, err := config.Load([]string{file}, nil); err == nil || !strings.Contains(err.Error(), "f:1: this line is for a sentinel") {
		t.Errorf("got %v without the flag", err)
	}
	for want, args := range map[string][]string{"configuration file": {"--sentinel"}, "f:2: ": {file, "--sentinel"}} {
		if _, err := sorreltest.Launch(t, server.Options{}, args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v", args, err)
		}
	}
}

func TestLoginsAndNamesOverTLS(t *testing.T) {
	t.Parallel()
	authority, err := certs.New(t.TempDir(), "authority", nil)
	if err != nil {
		t.Fatal(err)
	}
	id, err := certs.New(t.TempDir(), "node", authority)
	if err != nil {
		t.Fatal(err)
	}
	secure := func() []string {
		return []string{"--tls-port", sorreltest.FreePort(t), "--bind", "127.0.0.1", "--tls-replication", "yes",
			"--tls-cert-file", id.CertFile, "--tls-key-file", id.KeyFile, "--tls-ca-cert-file", authority.CertFile}
	}
	flags := secure()
	sorreltest.Start(t, append(flags, strings.Fields("--requirepass other --user watcher on >pw &__sentinel__:hello +ping +info +publish +subscribe +client|setname")...)...)
	conf := "user default off\nuser peer on >shared &* +@all\nsentinel sentinel-user peer\nsentinel sentinel-pass shared\n" +
		"sentinel resolve-hostnames yes\nsentinel announce-hostnames yes\nsentinel auth-user m watcher\nsentinel auth-pass m wrong\n" +
		"sentinel monitor m localhost " + flags[1] + " 2\n"
	a, b := start(t, conf, secure()...), start(t, conf, secure()...)
	for _, r := range []rig{a, b} {
		r.Expect("SENTINEL MASTERS", "NOAUTH")
		r.Expect("AUTH peer shared", "OK")
		r.Expect("SENTINEL DEBUG publish-period 50", "OK")
		r.Expect("SENTINEL MASTER m", `"ip", "localhost".*"runid", ""`)
		r.Expect("SENTINEL SET m auth-pass pw", "OK")
	}
	a.await("SENTINEL SENTINELS m", b.Ask("SENTINEL MYID").Text)
	a.await("CLIENT LIST", "name=sentinel-"+b.Ask("SENTINEL MYID").Text[:8])
}

func TestEventsReachSubscribersAndScripts(t *testing.T) {
	if t.Parallel(); runtime.GOOS == "windows" {
		t.Skip("the script needs a shell")
	}
	r := start(t, absent+"sentinel deny-scripts-reconfig no\n")
	dir := filepath.Dir(r.file)
	// The first attempt asks for another, which gives up.
	write(t, filepath.Join(dir, "my script"), "#!/bin/sh\ntest -e once || { : >once; exit 1; }\necho \"$#|$1|$2\" >told\nexit 3\n", 0o700)
	listener := sorreltest.Connect(t, "127.0.0.1:"+strconv.Itoa(r.server.Port()))
	listener.Expect("PSUBSCRIBE *", ":1")
	r.Expect("SENTINEL DEBUG script-retry-delay 1 tilt-trigger 600000", "OK")
	r.Expect("SENTINEL MONITOR $(x);y 127.0.0.1 0 2", "OK")
	event := listener.Next().String()
	if strings.Contains(event, "master m ") { // the start's own, which is published in the background
		event = listener.Next().String()
	}
	if !strings.Contains(event, `"+monitor", "master $(x);y 127.0.0.1 0 quorum 2"`) {
		t.Errorf("got %s", event)
	}
	r.Expect("SENTINEL REMOVE m", "OK")
	listener.Hear("-monitor")
	if _, err := r.Call("SENTINEL", "SET", "$(x);y", "notification-script", "my script"); err != nil {
		t.Fatal(err)
	}
	listener.Hear(`\+set`)
	listener.Hear(`"-script-error", "my script 0 3"`)
	if told, _ := os.ReadFile(filepath.Join(dir, "told")); string(told) != "2|+set|master $(x);y 127.0.0.1 0 notification-script my script\n" {
		t.Errorf("the script was told %q", told)
	}
	r.Expect("SENTINEL PENDING-SCRIPTS", `^\[\]$`)
}
