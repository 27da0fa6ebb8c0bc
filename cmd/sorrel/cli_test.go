package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/certs"
	"github.com/sorrel-db/sorrel/test/sorreltest"
	"github.com/sorrel-db/sorrel/test/testserver"
)

func portOf(addr string) string { return addr[strings.LastIndexByte(addr, ':')+1:] }

func output(t *testing.T, cmd *exec.Cmd, input string) (stdout, stderr string, code int) {
	t.Helper()
	var out, errs strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &out, &errs
	// The race detector would otherwise wait a second at each exit.
	cmd.Env = append(cmd.Environ(), "GORACE=atexit_sleep_ms=0")
	cmd.Env = slices.DeleteFunc(cmd.Env, func(v string) bool { return strings.HasPrefix(v, "REDISCLI_AUTH=") })
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

func cli(t *testing.T, input string, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	return output(t, program(t, append([]string{"cli"}, args...)...), input)
}

func TestCLIWritesWhatRedisCLIDoes(t *testing.T) {
	t.Parallel()
	theirs := filepath.Join(filepath.Dir(testserver.RedisProgram(t)), "redis-cli")
	if _, err := exec.LookPath(theirs); err != nil {
		t.Skip("there is no redis-cli beside redis-server")
	}
	lines, err := os.ReadFile("testdata/cli-commands.txt")
	script := filepath.Join(t.TempDir(), "script.lua")
	if err != nil || os.WriteFile(script, []byte("return {KEYS, ARGV}"), 0o600) != nil {
		t.Fatal("cannot prepare the input", err)
	}
	cases := [][2]string{
		{"--no-raw", string(lines)}, {"--no-raw -3", string(lines)}, {"", string(lines)}, {"-3", string(lines)},
		{"--csv -3", string(lines)}, {"--json", string(lines)}, {"--json -2", string(lines)}, {"--quoted-json get odd", ""},
		{"nosuch", ""}, {"-e nosuch", ""}, {"-d , -D ; -r 2 lrange l 0 -1", ""}, {"-x echo", "a\x00\nb"}, {"-X it set it2 it", "v"},
		{`--quoted-input echo "a\x41"`, ""}, {"--eval " + script + " k , a b", ""}, {"--scan --pattern od*", ""}, {"--scan --no-raw --pattern h", ""},
		{"-n 2 dbsize", ""}, {"--csv info cluster", ""}, {"--pipe", "SET p 1\r\n*2\r\n$3\r\nGET\r\n$1\r\np\r\nNOSUCH\r\n"},
	}
	servers := []string{sorreltest.Start(t).Addr}
	if !testing.Short() {
		servers = append(servers, testserver.StartRedis(t).Addr)
	}
	for _, addr := range servers {
		for _, c := range cases {
			args := append([]string{"-p", portOf(addr)}, strings.Fields(c[0])...)
			want, wantErrors, wantCode := output(t, exec.CommandContext(t.Context(), theirs, args...), c[1])
			if got, errs, code := cli(t, c[1], args...); got != want || errs != wantErrors || code != wantCode {
				t.Errorf("%s: got %d, %q and\n%s\nwant %d, %q and\n%s", c[0], code, errs, got, wantCode, wantErrors, want)
			}
		}
	}
}

func TestCLIModesAndRefusals(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	authority, err := certs.New(dir, "authority", nil)
	if err != nil {
		t.Fatal(err)
	}
	id, err := certs.New(dir, "both", authority)
	if err != nil {
		t.Fatal(err)
	}
	secure := sorreltest.FreePort(t)
	addr := sorreltest.Start(t, "--requirepass", "pw", "--maxmemory-policy", "allkeys-lfu", "--repl-diskless-sync-delay", "0").Addr
	sorreltest.Start(t, "--requirepass", "pw", "--bind", "127.0.0.1", "--tls-port", secure,
		"--tls-cert-file", id.CertFile, "--tls-key-file", id.KeyFile, "--tls-ca-cert-file", authority.CertFile)
	snapshot := filepath.Join(dir, "copy.rdb")
	tls := "-p " + secure + " --tls --cert " + id.CertFile + " --key " + id.KeyFile
	for _, c := range []struct {
		args, input, pattern string
		code                 int
	}{
		{"", "\ufeffset k value\r\n\r\nrpush l a b", "^OK\n2\n$", 0},
		{"-e", "nosuch\nset never 1\n", "^ERR unknown[^\n]*\n$", 1},
		{"-n 99 flushdb", "", "SELECT failed", 1},
		{"-a wrong ping", "", "AUTH failed: WRONGPASS", 1},
		{"-u redis://u:hush#@h", "", "^sorrel: the URL is not [^#]*$", 1},
		{"-3", "unsubscribe a b\nping\n", "b\n0\nPONG\n$", 0},
		{"--bigkeys", "", `Sampled 2 keys.*list found "l" has 2 items.*string found "k" has 5 bytes`, 0},
		{"--memkeys", "", `list found "l" has \d+ bytes`, 0},
		{"--hotkeys", "", `counter: \d+\tkeyname: "k"`, 0},
		{"--latency --csv -i 0.01", "", `^\d+,\d+,[\d.]+,\d+\n$`, 0},
		{"--pipe --pipe-timeout 0.05", "*1\r\n$999\r\nx", "middle of a command", 1},
		{"--rdb " + snapshot, "", "finished with success", 0},
		{tls + " --cacert " + authority.CertFile + " ping", "", "^PONG\n$", 0},
		{tls + " --cacert " + authority.CertFile + " --sni other.test ping", "", "certificate", 1},
		{tls + " ping", "", "certificate", 1},
		{"--help", "", "^Usage: sorrel cli", 0},
	} {
		out, errs, code := cli(t, c.input, strings.Fields("--no-auth-warning -u redis://default:pw@"+addr+" "+c.args)...)
		if !regexp.MustCompile("(?s)"+c.pattern).MatchString(out+errs) || code != c.code {
			t.Errorf("%s: got %d and %q, want %d and %q", c.args, code, out+errs, c.code, c.pattern)
		}
	}
	var report strings.Builder
	if err := runOffline([]string{"check", snapshot}, &report); err != nil || !strings.Contains(report.String(), "2 keys") {
		t.Errorf("the snapshot gives %v and %s", err, &report)
	}
}

func TestTheProgramsName(t *testing.T) {
	for line, want := range map[string]string{"/bin/redis-cli ping": "cli ping", "Redis-CLI.exe": "cli", "redis-server conf": "conf",
		"redis-sentinel.exe conf": "conf --sentinel", "redis-sentinel -v": "-v", "redis-check-rdb f": "check f"} {
		words := strings.Fields(line)
		if got := strings.Join(commandFor(words[0], words[1:]), " "); got != want {
			t.Errorf("%s gives %q", line, got)
		}
	}
}
