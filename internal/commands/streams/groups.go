package streams

import (
	"strconv"

	"bytes"
	"fmt"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

const (
	errGroupNeedsKey = resp.Error("ERR The XGROUP subcommand requires the key to exist. " +
		"Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically.")
	errGroupExists = resp.Error("BUSYGROUP Consumer Group name already exists")
	errEntriesRead = resp.Error("ERR value for ENTRIESREAD must be positive or -1")
)

// noKeyOrGroup is the error of the commands that do not tell which of the two is missing.
func noKeyOrGroup(key, group []byte, where string) error {
	return resp.Error(fmt.Sprintf("NOGROUP No such key '%s' or consumer group '%s'%s", quotable(key), quotable(group), where))
}

// quotable returns as much of a name as an error shows.
func quotable(name []byte) []byte {
	name, _, _ = bytes.Cut(name, []byte{0})
	return name
}

func subcommandSyntax(c *engine.Call, parent string) error {
	return resp.Errorf("unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.", c.Args[1], parent)
}

// openGroup opens the key and group that a command's first two arguments name.
func openGroup(c *engine.Call, mode engine.Mode) (k *engine.Key, g stream.Group, found bool, err error) {
	k, s, err := open(c, 1, mode)
	if err == nil && k.Exists() {
		g, found = s.Group(c.Args[2])
	}
	return k, g, found, err
}

// existingGroup is openGroup for a command that needs both.
func existingGroup(c *engine.Call, mode engine.Mode) (*engine.Key, stream.Group, error) {
	k, g, found, err := openGroup(c, mode)
	if err == nil && !found {
		err = noKeyOrGroup(c.Args[1], c.Args[2], "")
	}
	return k, g, err
}

// namedGroup returns the group that a subcommand of XGROUP or XINFO names.
func namedGroup(c *engine.Call, s stream.Stream) (stream.Group, error) {
	g, found := s.Group(c.Args[3])
	if !found {
		return g, resp.Error(fmt.Sprintf("NOGROUP No such consumer group '%s' for key name '%s'", quotable(c.Args[3]), quotable(c.Args[2])))
	}
	return g, nil
}

// managedStream opens the stream of an XGROUP subcommand.
func managedStream(c *engine.Call) (*engine.Key, stream.Stream, error) {
	k, s, err := open(c, 2, engine.ForWriting)
	if err == nil && !k.Exists() {
		err = errGroupNeedsKey
	}
	return k, s, err
}

// managedGroup opens the group of an XGROUP subcommand.
func managedGroup(c *engine.Call) (*engine.Key, stream.Group, error) {
	k, s, err := managedStream(c)
	if err != nil {
		return k, stream.Group{}, err
	}
	g, err := namedGroup(c, s)
	return k, g, err
}

// parsePosition reads the options of XGROUP CREATE and SETID.
func parsePosition(c *engine.Call, creating bool) (entriesRead int64, makeStream bool, err error) {
	p := c.Parse(5)
	for entriesRead = stream.Unknown; p.More(); {
		switch {
		case creating && p.Word("MKSTREAM"):
			makeStream = true
		case p.Option("ENTRIESREAD"):
			entriesRead = p.Int()
			p.Require(entriesRead >= stream.Unknown, errEntriesRead)
		default:
			p.Fail(subcommandSyntax(c, "XGROUP"))
		}
	}
	return entriesRead, makeStream, p.Err()
}

// exactCount is how the journal spells ENTRIESREAD for a count that reads have taken past the cap.
// Any other is capped, since a Redis primary passes on a client's count as it was sent.
const exactCount = "EntriesRead"

// position moves a group to an ID, or to the end of the stream if the argument is "$".
func position(c *engine.Call, g stream.Group, id stream.ID, entriesRead int64) {
	marks := g.Stream().Marks()
	if isChar(c.Args[4], '$') {
		id = marks.Last
	}
	exact := c.Repeating() && len(c.Args) == 7 && string(c.Args[5]) == exactCount
	if entriesRead != stream.Unknown && uint64(entriesRead) > marks.Added && !exact {
		entriesRead = int64(marks.Added)
		for i := 5; i+1 < len(c.Args); i++ {
			if engine.Is(c.Args[i], "ENTRIESREAD") {
				c.Args[i+1] = strconv.AppendInt(nil, entriesRead, 10)
			}
		}
	}
	g.SetLast(id, entriesRead)
}

func createGroup(c *engine.Call) error {
	entriesRead, makeStream, err := parsePosition(c, true)
	if err != nil {
		return err
	}
	k, err := c.Write(2, stream.Type)
	id, ok := parseID(c.Args[4], 0)
	switch {
	case err != nil:
		return err
	case !k.Exists() && !makeStream:
		return errGroupNeedsKey
	case len(c.Args) > 8:
		return subcommandSyntax(c, "XGROUP")
	case !ok && !isChar(c.Args[4], '$'):
		return errID
	}
	isNewKey := !k.Exists()
	g, created := ensure(k).CreateGroup(c.Args[3])
	if !created {
		return errGroupExists
	}
	if position(c, g, id, entriesRead); isNewKey {
		k.Changed(config.EventStream, "xgroup-create")
	} else {
		changedQuietly(k, "xgroup-create")
	}
	c.Reply.OK()
	return nil
}

func setGroupID(c *engine.Call) error {
	entriesRead, _, err := parsePosition(c, false)
	if err != nil {
		return err
	}
	k, g, err := managedGroup(c)
	id, ok := parseLimit(c.Args[4], 0)
	switch {
	case err != nil:
		return err
	case len(c.Args) > 7:
		return subcommandSyntax(c, "XGROUP")
	case !ok && !isChar(c.Args[4], '$'):
		return errID
	}
	position(c, g, id, entriesRead)
	changedQuietly(k, "xgroup-setid")
	c.Reply.OK()
	return nil
}

func destroyGroup(c *engine.Call) error {
	k, s, err := managedStream(c)
	if err != nil {
		return err
	}
	destroyed := s.DestroyGroup(c.Args[3])
	if destroyed {
		changedQuietly(k, "xgroup-destroy")
		k.Wake()
	}
	c.Reply.Flag(destroyed)
	return nil
}

func createConsumer(c *engine.Call) error {
	k, g, err := managedGroup(c)
	if err != nil {
		return err
	}
	_, created := g.EnsureConsumer(c.Args[4], c.Now())
	if created {
		changedQuietly(k, "xgroup-createconsumer")
	}
	c.Reply.Flag(created)
	return nil
}

func deleteConsumer(c *engine.Call) error {
	k, g, err := managedGroup(c)
	if err != nil {
		return err
	}
	pending, existed := g.DeleteConsumer(c.Args[4])
	if existed {
		changedQuietly(k, "xgroup-delconsumer")
	}
	c.Reply.Count(pending)
	return nil
}
