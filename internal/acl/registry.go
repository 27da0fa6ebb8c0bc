package acl

import (
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/config"
)

// Account is a user through all changes of its rules. Any goroutine may call it.
type Account struct {
	unrestricted atomic.Bool
	removed      atomic.Bool
	user         atomic.Pointer[User]
}

// Rules returns the user as it is now.
func (a *Account) Rules() *User { return a.user.Load() }

// Unrestricted reports that every check would pass.
func (a *Account) Unrestricted() bool { return a.unrestricted.Load() }

// Removed reports whether the user has been deleted. It is then allowed nothing.
func (a *Account) Removed() bool { return a.removed.Load() }

// Open reports whether a client needs no password to be this user.
func (a *Account) Open() bool {
	u := a.Rules()
	return u.enabled && u.noPassword
}

func (a *Account) set(u *User) {
	a.unrestricted.Store(false)
	a.user.Store(u)
	a.unrestricted.Store(u.unrestricted())
}

// Registry is all users. Any goroutine may call it.
type Registry struct {
	catalog  *Catalog
	settings *config.Store
	standard *Account // of the default user

	mu       sync.RWMutex // guards accounts, and is held to change any of them
	accounts map[string]*Account
}

// NewRegistry returns a registry with only the default user, whose password follows the
// setting requirepass from then on.
func NewRegistry(catalog *Catalog, settings *config.Store) *Registry {
	r := &Registry{catalog: catalog, settings: settings, standard: new(Account)}
	r.accounts = map[string]*Account{DefaultName: r.standard}
	r.standard.set(r.implicitDefault())
	settings.OnUndoableChange(func(old, next *config.Config) (undo func(), err error) {
		if old.RequirePass == next.RequirePass {
			return nil, nil
		}
		previous := r.swapPasswords(requiring(next.RequirePass))
		return func() { r.swapPasswords(previous) }, nil
	})
	return r
}

// requiring returns a user with the password of requirepass, and nothing else.
func requiring(password string) *User {
	if password == "" {
		return &User{noPassword: true}
	}
	return &User{passwords: []digest{sha256.Sum256([]byte(password))}}
}

// swapPasswords gives the default user the passwords of another, and returns it as it was.
func (r *Registry) swapPasswords(from *User) *User {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.standard.Rules()
	u := *old
	u.noPassword, u.passwords = from.noPassword, from.passwords
	r.standard.set(&u)
	return old
}

// implicitDefault returns the default user of a configuration that does not declare one.
func (r *Registry) implicitDefault() *User {
	everything := r.dialect().edit(r.dialect().newSelector())
	everything.resetCommands(true)
	everything.allKeys, everything.allChannels = true, true
	u := requiring(r.settings.Current().RequirePass)
	u.name, u.enabled, u.selectors = DefaultName, true, []*selector{everything.selector}
	return u
}

func (r *Registry) dialect() Dialect {
	return Dialect{r.catalog, r.settings.Current().ACLPubSubDefault == "allchannels"}
}

// Catalog returns what the rules can name.
func (r *Registry) Catalog() *Catalog { return r.catalog }

// Default returns the account of the default user.
func (r *Registry) Default() *Account { return r.standard }

// Find returns the account with a name, or nil.
func (r *Registry) Find(name string) *Account {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.accounts[name]
}

// Authenticate returns the account that a name and password open, or nil.
func (r *Registry) Authenticate(name string, password []byte) *Account {
	given := sha256.Sum256(password) // also for a user that does not exist
	if a := r.Find(name); a != nil && a.Rules().accepts(given) {
		return a
	}
	return nil
}

// Users returns all users as of one moment, in order of name.
func (r *Registry) Users() []*User {
	r.mu.RLock()
	users := make([]*User, 0, len(r.accounts))
	for a := range maps.Values(r.accounts) {
		users = append(users, a.Rules())
	}
	r.mu.RUnlock()
	slices.SortFunc(users, func(a, b *User) int { return strings.Compare(a.name, b.name) })
	return users
}

// Set applies all of the rules to a user, which it creates if need be, or none.
func (r *Registry) Set(name string, rules []string) (*Account, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.dialect()
	old := d.newUser(name)
	if a := r.accounts[name]; a != nil {
		old = a.Rules()
	}
	u, err := d.apply(old, rules)
	if err != nil {
		return nil, err
	}
	return r.put(u), nil
}

// Visitor returns an account that the registry does not list, for another server's user as
// [User.Words] describes it. Without words it has all permissions.
func (r *Registry) Visitor(words []string) (*Account, error) {
	if len(words) == 0 {
		words = []string{"default", "on", "~*", "&*", "+@all"}
	}
	d, a := r.dialect(), new(Account)
	u, err := d.apply(d.newUser(words[0]), words[1:])
	if err == nil {
		a.set(u)
	}
	return a, err
}

func (r *Registry) put(u *User) *Account {
	a := r.accounts[u.name]
	if a == nil {
		a = new(Account)
		r.accounts[u.name] = a
	}
	a.set(u)
	return a
}

// Delete removes users, and returns how many of them existed.
func (r *Registry) Delete(names []string) (deleted int, err error) {
	if slices.Contains(names, DefaultName) {
		return 0, errDefaultUser
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	before := len(r.accounts)
	for _, name := range names {
		r.remove(name)
	}
	return before - len(r.accounts), nil
}

func (r *Registry) remove(name string) {
	if a := r.accounts[name]; a != nil {
		a.set(Dialect{Catalog: r.catalog}.newUser(name))
		a.removed.Store(true)
		delete(r.accounts, name)
	}
}

// Load replaces all users by those that the lines declare, or changes nothing. Unless they
// declare the default user, that has all permissions and the password of requirepass.
func (r *Registry) Load(lines []config.Line) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	users, err := r.dialect().declare(lines)
	if err != nil {
		return err
	}
	if users[DefaultName] == nil {
		users[DefaultName] = r.implicitDefault()
	}
	for name := range r.accounts {
		if users[name] == nil {
			r.remove(name)
		}
	}
	for _, u := range users {
		r.put(u)
	}
	return nil
}

// Reconcile compares the lines of a configuration with the users in force. It returns the
// lines that must go and the words of those that must be added for the two to agree.
func (r *Registry) Reconcile(lines []config.Line) (stale []config.Line, missing [][]string) {
	users, d := r.Users(), r.dialect()
	undeclared := map[string]string{}
	for _, u := range users {
		undeclared[u.name] = u.String()
	}
	for _, line := range lines {
		if u, err := d.parseLine(line.Words); err == nil && u.String() == undeclared[u.name] {
			delete(undeclared, u.name)
		} else {
			stale = append(stale, line)
		}
	}
	// A line for the default user would override later edits of requirepass.
	implicit := r.implicitDefault().String()
	for _, u := range users {
		if text, found := undeclared[u.name]; found && text != implicit {
			missing = append(missing, u.Words())
		}
	}
	return stale, missing
}
