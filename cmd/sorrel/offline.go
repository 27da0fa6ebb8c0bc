package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
	"github.com/sorrel-db/sorrel/internal/persistence/offline"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/internal/vfs"
)

const checkUsage = `Usage: sorrel check [--find WORD | --salvage NEWDIR] PATH

Verifies an RDB file or a data directory, by loading it into memory, and describes it.
Exits with 1 if it finds a fault. It changes nothing in PATH.

A file can be checked beside a running server. For a directory with a journal it takes
the lock, so the server must be stopped.

  --find WORD          list the latest commands in the history that have WORD as their
                       name or as an argument, in place of FLUSHALL and FLUSHDB
  --salvage NEWDIR     save what can be read into a new directory, and say what is lost
`

const restoreUsage = `Usage: sorrel restore --until TIME [--out FILE]
       sorrel restore --from FILE

Both take the lock of the data directory, so the server must be stopped.

  --until TIME         write a snapshot of the data as of a moment that the journal covers,
                       such as 2027-01-31T14:05:00Z, 2027-01-31T15:05:00.250+01:00 or
                       @1801404300, and change nothing else
  --out FILE           where to write it (default: restored-TIME.rdb in the directory)
  --from FILE          verify an RDB file and make it the data; the journal, snapshot and
                       append-only files that were there are kept under other names
`

const exportUsage = `Usage: sorrel export [--rdb-version N] [--skip-misfits] NEWDIR

Writes the data into a new directory that Redis loads with either appendonly setting.
If there is a journal it takes the lock, so the server must be stopped.

  --rdb-version N      14 for Redis 8.8 (the default), 11 for Redis from 7.2 and Valkey,
                       9 for Redis from 5.0
  --skip-misfits       leave out what that version cannot hold, rather than fail
`

const settingsUsage = `
Where the data is, as for the server:

  --config FILE        the server's configuration file
  --dir DIR, --dbfilename NAME, --appenddirname NAME, --appendfilename NAME, --databases N
  --search-skip-unreadable yes
`

// subcommand is the command line of one of the tools that work on files.
type subcommand struct {
	commandLine
	out        io.Writer
	configFile string
	settings   []string // as the server takes them
}

// offlineCommand returns the subcommand of a name, or nil.
func offlineCommand(name string) func(*subcommand, []string) error {
	return map[string]func(*subcommand, []string) error{"check": check, "restore": restore, "export": export}[name]
}

func runOffline(args []string, out io.Writer) error {
	s := &subcommand{commandLine: newCommandLine(args[0]), out: out}
	s.StringVar(&s.configFile, "config", "", "")
	for _, name := range []string{"dir", "dbfilename", "appenddirname", "appendfilename", "databases", "search-skip-unreadable"} {
		s.Func(name, "", func(value string) error {
			s.settings = append(s.settings, "--"+name, value)
			return nil
		})
	}
	err := offlineCommand(args[0])(s, args[1:])
	if errors.Is(err, flag.ErrHelp) {
		_, err = fmt.Fprint(out, s.usage, settingsUsage)
	}
	return err
}

func (s *subcommand) with(work func(context.Context, *offline.Tool) error) error {
	args := s.settings
	if s.configFile != "" {
		args = append([]string{s.configFile}, args...)
	}
	settings, err := config.Load(args, nil)
	if err != nil {
		return err
	}
	target, err := server.NewOffline(settings)
	if err != nil {
		return err
	}
	defer target.Engine.Close()
	return work(context.Background(), &offline.Tool{Layout: datadir.LayoutOf(vfs.OS{}, settings.Current()), Target: target, Out: s.out})
}

func check(s *subcommand, args []string) error {
	word, newDir := s.String("find", "", ""), s.String("salvage", "", "")
	operands, err := s.parse(checkUsage, args, 1)
	if err != nil {
		return err
	}
	path := operands[0]
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case *word != "" && (*newDir != "" || !info.IsDir()):
		return s.misuse(errors.New("--find needs a directory, and does not go with --salvage"))
	case info.IsDir():
		// A relative --dir would start from the configuration's.
		dir, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		s.settings = append(s.settings, "--dir", dir)
	}
	return s.with(func(ctx context.Context, t *offline.Tool) error {
		switch {
		case *newDir != "" && info.IsDir():
			return t.Salvage(ctx, *newDir)
		case *newDir != "":
			return t.SalvageFile(ctx, path, *newDir)
		case info.IsDir():
			return t.Check(ctx, *word)
		}
		return t.CheckFile(ctx, path)
	})
}

func restore(s *subcommand, args []string) error {
	until, from, out := s.String("until", "", ""), s.String("from", "", ""), s.String("out", "", "")
	if _, err := s.parse(restoreUsage, args, 0); err != nil {
		return err
	}
	if (*from == "") == (cmp.Or(*until, *out) == "") {
		return s.misuse(errors.New("give either --until, which may have --out, or --from"))
	}
	if *from != "" {
		return s.with(func(ctx context.Context, t *offline.Tool) error { return t.RestoreFrom(ctx, *from) })
	}
	at, err := offline.ParseTime(*until)
	if err != nil {
		return err
	}
	return s.with(func(ctx context.Context, t *offline.Tool) error { return t.RestoreUntil(ctx, at, *out) })
}

func export(s *subcommand, args []string) error {
	version, skip := s.Int("rdb-version", int(rdb.Latest), ""), s.Bool("skip-misfits", false, "")
	operands, err := s.parse(exportUsage, args, 1)
	if err != nil {
		return err
	}
	return s.with(func(ctx context.Context, t *offline.Tool) error {
		return t.Export(ctx, operands[0], rdb.Version(*version), *skip)
	})
}
