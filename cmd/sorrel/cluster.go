package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/cli/clusteradmin"
	"github.com/sorrel-db/sorrel/internal/cli/clusterimport"
	"github.com/sorrel-db/sorrel/internal/cli/display"
	"github.com/sorrel-db/sorrel/internal/cli/topology"
)

// nodeTimeout is for how long a node may be silent.
const nodeTimeout = 30 * time.Second

// clusterLine is the command line of one of the cluster tool's actions.
type clusterLine struct {
	commandLine
	login  *login
	dialog *display.Dialog
}

func runCluster(ctx context.Context, args []string, dialog *display.Dialog) error {
	if len(args) == 0 || args[0] == "--help" || args[0] == "-h" || args[0] == "help" {
		dialog.Out.Printf("%s", clusterUsage)
		return nil
	}
	action := map[string]func(*clusterLine, context.Context, []string) error{
		"create": (*clusterLine).create, "add-node": (*clusterLine).addNode, "del-node": (*clusterLine).deleteNode,
		"reshard": (*clusterLine).reshard, "rebalance": (*clusterLine).rebalance, "check": (*clusterLine).check,
		"status": (*clusterLine).status, "import": (*clusterLine).importCluster, "demo": (*clusterLine).demo,
	}[args[0]]
	if action == nil {
		return fmt.Errorf("there is no action %q; see 'sorrel cluster --help'", args[0])
	}
	c := &clusterLine{commandLine: newCommandLine("cluster " + args[0]), dialog: dialog}
	if args[0] != "demo" {
		c.login = loginFlags(c.FlagSet, "")
		c.BoolVar(&dialog.Yes, "yes", false, "")
	}
	err := action(c, ctx, args[1:])
	if errors.Is(err, flag.ErrHelp) {
		dialog.Out.Printf("%s", c.usage)
		return nil
	}
	return err
}

// with checks that some operands are addresses, and lends a tool.
func (c *clusterLine) with(addrs []string, work func(*clusteradmin.Tool) error) error {
	for _, addr := range addrs {
		if _, _, err := net.SplitHostPort(addr); err != nil {
			return c.misuse(fmt.Errorf("%q is not HOST:PORT", addr))
		}
	}
	nodes, err := clientOf(c.login, "the cluster")
	if err != nil {
		return err
	}
	defer nodes.Close()
	return work(&clusteradmin.Tool{Dialog: c.dialog, Nodes: nodes})
}

func clientOf(l *login, name string) (*topology.Client, error) {
	options, err := l.options(name)
	options.Timeout = nodeTimeout
	return &topology.Client{Options: options}, err
}

func (c *clusterLine) create(ctx context.Context, args []string) error {
	replicas := -1
	c.Func("replicas", "", func(text string) error {
		n, err := strconv.ParseUint(text, 10, 16)
		replicas = int(n)
		return err
	})
	addrs, err := c.parse(createUsage, args, -1)
	if err != nil {
		return err
	} else if len(addrs) == 0 {
		return c.misuse(errors.New("name the nodes"))
	}
	return c.with(addrs, func(t *clusteradmin.Tool) error { return t.Create(ctx, addrs, replicas) })
}

func (c *clusterLine) addNode(ctx context.Context, args []string) error {
	var role clusteradmin.Role
	c.BoolVar(&role.Empty, "empty", false, "")
	c.BoolVar(&role.Replica, "replica", false, "")
	c.StringVar(&role.ReplicaOf, "replica-of", "", "")
	addrs, err := c.parse(addNodeUsage, args, 2)
	if err != nil {
		return err
	} else if chosen(role.Empty, role.Replica, role.ReplicaOf != "") > 1 {
		return c.misuse(errors.New("give only one of --empty, --replica and --replica-of"))
	}
	return c.with(addrs, func(t *clusteradmin.Tool) error { return t.AddNode(ctx, addrs[0], addrs[1], role) })
}

func (c *clusterLine) deleteNode(ctx context.Context, args []string) error {
	operands, err := c.parse(deleteNodeUsage, args, 2)
	if err != nil {
		return err
	}
	return c.with(operands[:1], func(t *clusteradmin.Tool) error { return t.DeleteNode(ctx, operands[0], operands[1]) })
}

func (c *clusterLine) reshard(ctx context.Context, args []string) error {
	var r clusteradmin.Resharding
	c.StringVar(&r.To, "to", "", "")
	c.IntVar(&r.Count, "count", 0, "")
	c.Func("slots", "", func(text string) error {
		set, err := topology.ParseSlots(text)
		r.Slots = r.Slots.Union(set)
		return err
	})
	c.Func("from", "", func(text string) error {
		r.From = append(r.From, strings.Split(text, ",")...)
		return nil
	})
	seed, err := c.parse(reshardUsage, args, 1)
	if err != nil {
		return err
	} else if r.To == "" || r.Count < 0 || chosen(len(r.Slots) > 0, r.Count > 0) != 1 || len(r.Slots) > 0 && r.From != nil {
		return c.misuse(errors.New("give --to, and either --slots or --count, which may have --from"))
	}
	return c.with(seed, func(t *clusteradmin.Tool) error { return t.Reshard(ctx, seed[0], r) })
}

func (c *clusterLine) rebalance(ctx context.Context, args []string) error {
	weights := map[string]float64{}
	c.Func("weight", "", func(text string) error {
		name, number, _ := strings.Cut(text, "=")
		weight, err := strconv.ParseFloat(number, 64)
		if weights[name] = weight; err != nil || !(weight >= 0 && weight <= 1e6) {
			return errors.New("not NODE=WEIGHT, with a weight from 0 to 1000000")
		}
		return nil
	})
	seed, err := c.parse(rebalanceUsage, args, 1)
	if err != nil {
		return err
	}
	return c.with(seed, func(t *clusteradmin.Tool) error { return t.Rebalance(ctx, seed[0], weights) })
}

func (c *clusterLine) check(ctx context.Context, args []string) error {
	seed, err := c.parse(checkClusterUsage, args, 1)
	if err != nil {
		return err
	}
	return c.with(seed, func(t *clusteradmin.Tool) error { return t.Check(ctx, seed[0]) })
}

func (c *clusterLine) status(ctx context.Context, args []string) error {
	seed, err := c.parse(statusUsage, args, 1)
	if err != nil {
		return err
	}
	return c.with(seed, func(t *clusteradmin.Tool) error { return t.Status(ctx, seed[0]) })
}

func (c *clusterLine) importCluster(ctx context.Context, args []string) error {
	im := &clusterimport.Import{Dialog: c.dialog}
	from, sourceLogin := c.String("from", "", ""), loginFlags(c.FlagSet, "from-")
	c.DurationVar(&im.Pause, "pause", time.Hour, "")
	c.BoolVar(&im.AtOnce, "cutover", false, "")
	seed, err := c.parse(importUsage, args, 1)
	if err != nil {
		return err
	} else if *from == "" || im.Pause < time.Second {
		return c.misuse(errors.New("give --from, and a --pause of at least 1s"))
	}
	return c.with([]string{seed[0], *from}, func(t *clusteradmin.Tool) (err error) {
		if im.Source, err = clientOf(sourceLogin, "the source"); err != nil {
			return err
		}
		defer im.Source.Close()
		im.Target = t.Nodes
		return im.Run(ctx, *from, seed[0])
	})
}

func (c *clusterLine) demo(ctx context.Context, args []string) error {
	port := c.Int("port", 7001, "")
	_, misuse := c.parse(demoUsage, args, 0)
	program, err := os.Executable()
	if err = cmp.Or(misuse, err); err != nil {
		return err
	}
	t := &clusteradmin.Tool{Dialog: c.dialog, Nodes: &topology.Client{}}
	t.Nodes.Options.Timeout = nodeTimeout
	defer t.Nodes.Close()
	return t.Demo(ctx, program, *port)
}
