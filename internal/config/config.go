// Package config owns the server's settings. Each is declared once, in a
// settings_*.go file; the file parser, the command line, CONFIG GET, SET and
// REWRITE and docs/configuration.md all derive from that declaration.
//
// The program calls Load and hands the Store to the server. Any package may read
// a Config. This package acts on no setting: it opens no socket and never
// changes the working directory.
//
// To build a setting, add its field to Config, point the declaration at the
// field, and change its notBuilt or dormant to works. Then run
// "go test ./internal/config -update" to refresh the reference page.
package config

import "path/filepath"

// Config is one consistent view of the settings that take effect. A published
// Config, slices included, never changes: CONFIG SET publishes another.
type Config struct {
	Port int
	// Bind is empty when no address was given; Store.BindAddresses supplies the
	// default. "*" and "::*" are all interfaces, and a "-" in front marks an
	// address that may be unavailable.
	Bind           []string
	UnixSocket     string
	UnixSocketPerm uint32
	TCPKeepalive   int // seconds
	Timeout        int // seconds
	MaxClients     int

	ProtoMaxBulkLen        int64
	ClientQueryBufferLimit int64
	OutputLimits           [3]OutputLimit // by ClassNormal, ClassReplica and ClassPubSub

	BusyThresholdMs   int64
	ScriptMemoryLimit int
	LuaDeprecatedAPI  bool

	RequirePass            string
	ProtectedMode          bool
	EnableDebugCommand     Access
	EnableProtectedConfigs Access
	Renames                []Line // each a command's name and its new one
	Users                  []Line // each a user's name and rules
	ACLFile                string
	ACLLogMaxLen           int
	ACLPubSubDefault       string

	TLSPort        int
	TLS            TLS
	TLSUserField   string // "CN" or "off"
	TLSReplication bool

	Sentinel      bool // the server was started with --sentinel
	SentinelLines []Line

	Databases              int
	HashMaxListpackEntries int
	HashMaxListpackValue   int
	SetMaxIntsetEntries    int
	SetMaxListpackEntries  int
	SetMaxListpackValue    int
	ZsetMaxListpackEntries int
	ZsetMaxListpackValue   int
	ListMaxListpackSize    int
	StreamNodeMaxEntries   int
	StreamNodeMaxBytes     int
	StreamIDMPDuration     int // seconds
	StreamIDMPMaxSize      int
	ArraySparseKMax        int
	ArraySparseKMin        int

	Series               Series
	HLLSparseMaxBytes    int
	NotifyKeyspaceEvents EventClass
	TrackingTableMaxKeys int

	Filters Filters
	Search  Search
	Cluster Cluster
	Group   Group

	MaxMemory        int64
	MaxMemoryGiven   bool // tells an explicit 0 from the default
	MaxMemoryPolicy  string
	MaxMemorySamples int
	MaxMemoryClients int64 // a percentage of MaxMemory if negative
	EvictionTenacity int
	LFULogFactor     int
	LFUDecayMinutes  int

	Save                  []SaveRule
	DBFilename            string
	StopWritesOnSaveError bool
	SyncSnapshotInPieces  bool
	AppendOnly            bool
	AppendFsync           string
	AppendFilename        string
	AppendDirname         string
	LoadTruncated         bool
	CorruptTailBytes      int64
	NoSyncWhileSaving     bool
	CompactionPercent     int64
	CompactionMinBytes    int64
	SyncBaseInPieces      bool
	HistorySeconds        int64
	HistoryBytes          int64
	ShutdownOnSigint      []string
	ShutdownOnSigterm     []string

	Replication Replication

	// Dir is absolute. The other paths are as given, and relative ones are
	// relative to Dir.
	Dir         string
	LogLevel    string
	LogFile     string
	PidFile     string
	ProfilePort int
	HTTPPort    int
	HTTPConsole bool
	HTTPHosts   []string

	LogFormat      string
	SyslogEnabled  bool
	SyslogIdent    string
	SyslogFacility string
	Daemonize      bool
	Supervised     string
	OOMScoreAdj    string
	OOMScores      []string // three integers

	SlowlogMicros      int64 // -1 for no slow log
	SlowlogMaxLen      int
	SlowlogMaxArgs     int
	SlowlogMaxArgBytes int
	LatencyThresholdMs int64 // 0 for no latency events
	LatencyTracking    bool
	LatencyPercentiles []float64
}

// Default returns the settings of a server started with no arguments.
func Default() *Config { return newTable(workingDirectory()).config() }

// Access says which clients may use a guarded feature.
type Access string

// The values of Access.
const (
	AccessNo    Access = "no"
	AccessYes   Access = "yes"
	AccessLocal Access = "local"
)

// Allows reports whether a client may use the feature. A local client is one on
// loopback or on the Unix socket.
func (a Access) Allows(local bool) bool { return a == AccessYes || a == AccessLocal && local }

// OutputLimit bounds the unsent replies of one client, in bytes. Zero is no limit.
type OutputLimit struct {
	Hard, Soft  int64
	SoftSeconds int
}

// The classes of client, as indexes of Config.OutputLimits.
const (
	ClassNormal = iota
	ClassReplica
	ClassPubSub
)

// Path returns where a path from the settings leads.
func (c *Config) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Dir, path)
}
