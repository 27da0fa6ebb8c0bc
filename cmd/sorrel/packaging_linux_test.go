package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// A sandbox runs the scripts of packaging/, with the test binary as the sorrel on their path.
type sandbox struct {
	t        *testing.T
	dir, bin string
	env      []string
}

func newSandbox(t *testing.T, env ...string) *sandbox {
	// The path of a socket has to be short, which that of t.TempDir need not be.
	dir, err := os.MkdirTemp("", "sorrel")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	s := &sandbox{t: t, dir: dir, bin: t.TempDir()}
	s.env = append([]string{"PATH=" + s.bin + ":" + os.Getenv("PATH"), "SORREL_TEST_CHILD=1", "SORREL_RUN_DIR=" + dir + "/run", "ROOT=" + dir}, env...)
	const entry = "../../packaging/image/entrypoint.sh"
	for name, target := range map[string]string{
		"sorrel": os.Args[0], "entry": entry, "redis-server": entry, "redis-cli": entry, "healthcheck": entry,
		"take-over-redis": "../../packaging/linux/take-over-redis.sh",
	} {
		target, err := filepath.Abs(target)
		must(t, err)
		must(t, os.Symlink(target, filepath.Join(s.bin, name)))
	}
	return s
}

func (s *sandbox) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), filepath.Join(s.bin, name), args...)
	cmd.Env, cmd.Dir = s.env, s.dir
	return cmd
}

func (s *sandbox) write(name, text string) {
	path := filepath.Join(s.dir, name)
	must(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(s.t, os.WriteFile(path, []byte(text), 0o600))
}

func (s *sandbox) expect(succeeds bool, want, name string, args ...string) {
	s.t.Helper()
	if output, err := s.command(name, args...).CombinedOutput(); (err == nil) != succeeds || !bytes.Contains(output, []byte(want)) {
		s.t.Fatalf("%s %q: got %v and %q, want %q", name, args, err, output, want)
	}
}

// serve starts a server on loopback, and returns its address and a way to stop it.
func (s *sandbox) serve(name string, args ...string) (cmd *exec.Cmd, addr string, stop func()) {
	port := sorreltest.FreePort(s.t)
	cmd, addr = s.command(name, append(args, "--port", port, "--bind", "127.0.0.1")...), "127.0.0.1:"+port
	cmd.Stderr = s.t.Output()
	must(s.t, cmd.Start())
	s.t.Cleanup(func() { _ = cmd.Wait() })
	sorreltest.Await(s.t, "the port", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	sorreltest.Await(s.t, "the data", func() bool { return !strings.HasPrefix(sorreltest.Connect(s.t, addr).Ask("DBSIZE").Text, "LOADING") })
	return cmd, addr, func() {
		must(s.t, cmd.Process.Signal(syscall.SIGTERM))
		must(s.t, cmd.Wait())
	}
}

func TestImageTakesAPassword(t *testing.T) {
	const password = `--s3cret"$HOME\x41'é`
	for name, env := range map[string]string{
		"variable": "REDIS_PASSWORD=" + password,
		"file":     "REDIS_PASSWORD_FILE=secret",
		"flag":     `REDIS_ARGS=--save --requirepass "--s3cret\"$HOME\\x41'é"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, env)
			s.write("secret", "\ufeff"+password+"\r\n")
			cmd, addr, stop := s.serve("entry", "redis-server")
			c := sorreltest.Connect(t, addr)
			c.Expect("GET k", "NOAUTH")
			c.Expect("AUTH "+password, "OK")
			c.Expect("SET k stored", "OK")
			if shown, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", cmd.Process.Pid)); err != nil || bytes.Contains(shown, []byte("s3cret")) {
				t.Errorf("the process list shows %q: %v", shown, err)
			}
			s.expect(true, "stored", "redis-cli", "-n", "0", "GET", "k")
			s.expect(true, "PONG", "healthcheck")
			stop()
		})
	}
}

func TestImageSettings(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "ALLOW_EMPTY_PASSWORD=yes", "REDIS_ARGS=--save '60 1'\n--databases 3 --maxclients 50")
	s.write("my.conf", "databases 2\ntimeout 700\n")
	_, addr, stop := s.serve("entry", "my.conf", "--maxclients", "60")
	c := sorreltest.Connect(t, addr)
	for name, want := range map[string]string{"protected-mode": "no", "save": "60 1", "databases": "3", "maxclients": "60", "timeout": "700"} {
		c.Expect("CONFIG GET "+name, `"`+want+`"]`)
	}
	stop()
	s.expect(true, "Sorrel", "redis-server", "--version")
	s.expect(true, "other", "entry", "echo", "other")

	for env, want := range map[string]string{
		"REDIS_PASSWORD_FILE=absent": "cannot read", "REDIS_PASSWORD_FILE=empty": "is empty",
		"ALLOW_EMPTY_PASSWORD=maybe": "yes or no", "REDIS_ARGS=port 1": "start with a flag",
	} {
		s := newSandbox(t, env)
		s.write("empty", "\n")
		s.expect(false, want, "entry", "--port", "0")
	}
}

func TestPackagedConfigurationLoads(t *testing.T) {
	text, err := os.ReadFile("../../packaging/linux/sorrel.conf")
	must(t, err)
	text = bytes.ReplaceAll(text, []byte("/var/lib/sorrel"), []byte(t.TempDir()))
	settings, err := config.Load([]string{"-"}, bytes.NewReader(text))
	must(t, err)
	if cfg := settings.Current(); !cfg.AppendOnly || !cfg.ProtectedMode || cfg.Bind[0] != "127.0.0.1" {
		t.Errorf("it is not safe: %+v", cfg)
	}
	withExamples := regexp.MustCompile(`(?m)^#([a-z])`).ReplaceAll(text, []byte("$1"))
	if settings, err = config.Load([]string{"-"}, bytes.NewReader(withExamples)); err != nil || settings.Current().MaxMemory == 0 {
		t.Errorf("with its examples: %v", err)
	}
}

func TestTakingOverRedis(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("redis.conf", "Daemonize yes\r\nlogfile /absent/log\r\npidfile /absent/pid\r\ndir /absent\r\nappendonly no\r\nmaxclients 77\r\n")
	s.write("volume/appendonly.aof", "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$3\r\nold\r\n")
	must(t, os.Mkdir(s.dir+"/redis", 0o700))
	must(t, os.Chmod(s.dir+"/redis", 0o755))
	must(t, os.Symlink("../volume/appendonly.aof", s.dir+"/redis/appendonly.aof"))
	s.write("damaged/dump.rdb", "REDIS0011 and no more")
	s.write("etc/sorrel/sorrel.conf", "# packaged\n")
	must(t, os.MkdirAll(s.dir+"/var/lib/sorrel", 0o700))

	s.expect(false, "Nothing has been changed", "take-over-redis", "redis.conf", "damaged")
	s.expect(true, "Copied", "take-over-redis", "redis.conf", "redis")
	s.expect(false, "not empty", "take-over-redis", "redis.conf", "redis")
	_, addr, stop := s.serve("sorrel", "etc/sorrel/sorrel.conf")
	c := sorreltest.Connect(t, addr)
	c.Expect("GET k", `"old"`)
	c.Expect("CONFIG GET maxclients", `"77"`)
	c.Expect("CONFIG GET appendonly", `"yes"`)
	stop()
	data, err := os.Stat(s.dir + "/var/lib/sorrel")
	must(t, err)
	if data.Mode().Perm() != 0o700 {
		t.Errorf("the data's directory now has the mode %v", data.Mode())
	}
	if left, _ := os.ReadDir(s.dir + "/redis"); len(left) != 1 || left[0].Name() != "appendonly.aof" {
		t.Errorf("Redis's directory now holds %v", left)
	}
}
