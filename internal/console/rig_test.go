package console_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// rig is a server with a console, and a client of its own to prepare and check with.
type rig struct {
	sorreltest.Client
	t                *testing.T
	addr, host, port string
}

func start(t *testing.T, opts server.Options, args ...string) *rig {
	port := sorreltest.FreePort(t)
	srv := sorreltest.StartWith(t, opts, append(args, "--bind", "127.0.0.1", "--http-port", port)...)
	return &rig{sorreltest.Connect(t, srv.Addr), t, srv.Addr, "127.0.0.1:" + port, port}
}

// visitor makes the requests that the console's pages make.
type visitor struct {
	t             *testing.T
	http          *http.Client
	origin, proof string
}

func (r *rig) visitor() *visitor {
	jar, _ := cookiejar.New(nil) // it cannot fail
	return &visitor{t: r.t, origin: "http://" + r.host, http: &http.Client{
		Jar: jar, Transport: &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// request is a POST to the gateway, or without a body a GET.
func (v *visitor) request(ctx context.Context, path, body string) *http.Request {
	method := http.MethodGet
	if body != "" {
		method, path = http.MethodPost, "/api/"+path
	}
	r, err := http.NewRequestWithContext(ctx, method, v.origin+path, strings.NewReader(body))
	if err != nil {
		v.t.Fatal(err)
	}
	r.Header = http.Header{"Origin": {v.origin}, "Content-Type": {"application/json"}, "Sorrel-Proof": {v.proof}}
	return r
}

// expect checks the status, and the body against a regular expression.
func (v *visitor) expect(path, body string, status int, pattern string, changes ...func(*http.Request)) (http.Header, []byte) {
	v.t.Helper()
	r := v.request(v.t.Context(), path, body)
	for _, change := range changes {
		change(r)
	}
	response, err := v.http.Do(r)
	if err != nil {
		v.t.Errorf("%s %.100s: %v", path, body, err)
		return nil, nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // a short body fails the comparison
	if response.StatusCode != status || !regexp.MustCompile(pattern).Match(text) {
		v.t.Errorf("%s %.100s: got %d %.300s, want %d %s", path, body, response.StatusCode, text, status, pattern)
	}
	return response.Header, text
}

func credentials(user, password string) string {
	return `{"user":"` + user + `","password":"` + password + `"}`
}

func (v *visitor) signIn(user, password string) *visitor {
	v.t.Helper()
	_, body := v.expect("sign-in", credentials(user, password), 200, "proof")
	var identity struct{ Proof string }
	if err := json.Unmarshal(body, &identity); err != nil {
		v.t.Fatal(err)
	}
	v.proof = identity.Proof
	return v
}

// commands makes a batch of commands whose words are between spaces. options are further members.
func commands(options string, lines ...string) string {
	for i, line := range lines {
		lines[i] = `["` + strings.ReplaceAll(line, " ", `","`) + `"]`
	}
	return `{` + options + `"commands":[` + strings.Join(lines, ",") + `]}`
}

func (v *visitor) run(line string, status int, pattern string, changes ...func(*http.Request)) {
	v.t.Helper()
	v.expect("commands", commands("", line), status, pattern, changes...)
}

func header(name, value string) func(*http.Request) {
	return func(r *http.Request) { r.Header.Set(name, value) }
}
