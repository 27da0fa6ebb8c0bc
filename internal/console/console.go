// Package console is the web console: its pages, which are built into the binary, and the
// gateway through which they run commands. The server gives it requests and a way to connect.
//
// The gateway knows no data type and has no rights of its own. It signs a browser in as an ACL
// user, and passes its commands to ordinary connections of that user.
package console

import (
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"mime"
	"net"
	"net/http"
	"path"
	"time"

	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/remote"
)

//go:embed web
var web embed.FS

const (
	maxSignInBytes  = 8 << 10
	maxRequestBytes = 16 << 20
	// transferTimeout is how long a signed-in browser may take to send a request, or to take a reply.
	transferTimeout = time.Minute
)

// Host is the server that the console shows.
type Host struct {
	Settings *config.Store
	Users    *acl.Registry
	Clock    func() time.Time
	// Dial connects for a browser at peer, which has reached the server at an address. Setting
	// a deadline on the connection fails once the server has closed it.
	Dial func(peer, reached net.Addr) (net.Conn, error)
}

// Console serves the pages and their gateway.
type Console struct {
	host     Host
	routes   *http.ServeMux
	sessions sessions
	attempts attempts
}

// New returns a console, whose owner calls Sweep about once a second.
func New(host Host) *Console {
	c := &Console{host: host, routes: http.NewServeMux()}
	c.routes.HandleFunc("GET /", serveFile)
	c.routes.Handle("POST /api/session", endpoint(c.describeSession))
	c.routes.Handle("POST /api/sign-in", endpoint(c.signIn))
	c.routes.Handle("POST /api/sign-out", c.signedIn(c.signOut))
	c.routes.Handle("POST /api/commands", c.signedIn(c.runCommands))
	c.routes.Handle("POST /api/listen", c.signedIn(c.listen))
	c.routes.Handle("POST /api/words", c.signedIn(splitWords))
	return c
}

// ServeHTTP answers a request that protected mode has let through.
func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if c.admit(w, r) {
		c.routes.ServeHTTP(w, r)
	}
}

// Sweep ends the sessions that have lapsed or lost their user, and closes idle connections.
func (c *Console) Sweep() {
	now := c.host.Clock()
	for _, s := range c.sessions.all() {
		if c.holds(s) {
			s.links.closeIdle(now)
		}
	}
	c.attempts.forgetBefore(now)
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	name := path.Join("web", r.URL.Path)
	if name == "web" {
		name = "web/index.html"
	}
	content, err := fs.ReadFile(web, name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	// The system's table of types is not used, as on Windows it may call scripts plain text.
	w.Header().Set("Content-Type", map[string]string{
		".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml",
	}[path.Ext(name)]+"; charset=utf-8")
	_, _ = w.Write(content)
}

// failure is an error with the status that reports it.
type failure struct {
	status  int
	message string
}

func (f failure) Error() string { return f.message }

// endpoint is a handler that answers in JSON, unless it returns an error.
type endpoint func(w http.ResponseWriter, r *http.Request) error

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	err := e(w, r)
	if err == nil {
		return
	}
	f := failure{http.StatusBadGateway, "The server closed the connection. The command may or may not have run."}
	if refusal, ok := errors.AsType[remote.Refusal](err); ok {
		f = failure{http.StatusServiceUnavailable, string(refusal)}
	}
	errors.As(err, &f)
	allowTransfer(w)
	http.Error(w, f.message, f.status)
}

func allowTransfer(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout))
}

func decode[T any](w http.ResponseWriter, r *http.Request, limit int64) (body T, _ error) {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return body, failure{http.StatusUnsupportedMediaType, "The request must be JSON."}
	}
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, limit)).Decode(&body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return body, failure{http.StatusRequestEntityTooLarge, "The request is too large for the console."}
	} else if err != nil {
		return body, failure{http.StatusBadRequest, "The request cannot be read: " + err.Error()}
	}
	return body, nil
}

// answer leaves out the error of writing, as nobody is left to be told of it.
func answer[T any](w http.ResponseWriter, body T) error {
	allowTransfer(w)
	_ = json.NewEncoder(w).Encode(body)
	return nil
}
