package access

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const errNoFile = resp.Error("ERR This Redis instance is not configured to use an ACL file. " +
	"Set 'aclfile', or keep users in the configuration file with CONFIG REWRITE.")

// Configure gives an engine that has started, and has no client yet, the command names
// and the users of its settings.
func Configure(e *engine.Engine) error {
	settings, users := e.Settings(), e.Users()
	cfg := settings.Current()
	for _, line := range cfg.Renames {
		if err := e.Rename(line.Words[0], line.Words[1]); err != nil {
			return line.Wrap(fmt.Errorf("rename-command: %w", err))
		}
	}
	var err error
	switch {
	case cfg.ACLFile == "":
		err = users.Load(cfg.Users)
		settings.RewriteUsersWith(users.Reconcile)
	case len(cfg.Users) > 0:
		err = cfg.Users[0].Wrap(errors.New("users are declared here and 'aclfile' is set; keep them all in one place"))
	default:
		err = loadFile(users, cfg)
	}
	if err != nil {
		return err
	}
	if cfg.RequirePass != "" && (users.Default().Open() || users.Authenticate(acl.DefaultName, []byte(cfg.RequirePass)) == nil) {
		e.Log().Warn("'requirepass' is ignored, since the default user is declared with rules of its own")
	}
	settings.ChooseDefaultBind(!users.Default().Open())
	return nil
}

func loadFile(users *acl.Registry, cfg *config.Config) error {
	content, err := config.ReadFile(cfg.Path(cfg.ACLFile))
	if err != nil {
		return fmt.Errorf("aclfile: %w", err)
	}
	lines, err := acl.ParseFile(cfg.ACLFile, content)
	if err != nil {
		return err
	}
	return users.Load(lines)
}

// file keeps the loads and saves of the ACL file in one order.
type file struct{ mu sync.Mutex }

func (f *file) load(c *engine.Call) error {
	if c.Config().ACLFile == "" {
		return errNoFile
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := loadFile(c.Engine().Users(), c.Config()); err != nil {
		return resp.Errorf("%s. No user has been changed.", strings.ReplaceAll(err.Error(), "\n", ". "))
	}
	c.DropRevoked(nil)
	c.Reply.OK()
	return nil
}

func (f *file) save(c *engine.Call) error {
	cfg := c.Config()
	if cfg.ACLFile == "" {
		return errNoFile
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := config.ReplaceFile(cfg.Path(cfg.ACLFile), acl.FormatFile(c.Engine().Users().Users())); err != nil {
		c.Engine().Log().Warn("Cannot save the ACL file", "error", err)
		return resp.Errorf("There was an error trying to save the ACLs: %v", err)
	}
	c.Reply.OK()
	return nil
}
