package condor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// reconfig is condor_reconfig. The master stands for both an agent and the servers.
type reconfig struct {
	*call
	constraints
	names  []string
	daemon string
	all    bool
}

func declareReconfig(c *call, flags *flagSet) action {
	r := &reconfig{call: c, daemon: "master"}
	flags.toggle("a|ll", "the servers and every host", &r.all)
	flags.on("n|ame", "HOST", "this host (repeats)", func(operands []string) error { r.names = append(r.names, operands[0]); return nil })
	r.declare(flags, "con|straint")
	flags.when("ma|ster", "both agents and servers (the default)", func() { r.daemon = "master" })
	flags.when("sta|rtd", "only agents", func() { r.daemon = "startd" })
	for _, names := range []string{"sc|hedd", "col|lector", "neg|otiator"} {
		flags.when(names, "only the servers", func() { r.daemon = strings.ReplaceAll(names, "|", "") })
	}
	flags.on("dae|mon", "NAME", "the same, by name", func(operands []string) error {
		if r.daemon = strings.ToLower(operands[0]); !slices.Contains([]string{"master", "startd", "schedd", "collector", "negotiator"}, r.daemon) {
			return fmt.Errorf("nothing in Roost takes the place of a %s", operands[0])
		}
		return nil
	})
	return r.run
}

func (r *reconfig) run(ctx context.Context, words []string) error {
	if err := r.connect(); err != nil {
		return err
	}
	r.names = append(r.names, words...)
	named, agents := len(r.names)+len(r.constraints) > 0, r.daemon == "master" || r.daemon == "startd"
	if named && !agents {
		return errors.New("the servers read their config together, so name no host")
	}
	var hosts []events.HostName
	if agents {
		var err error
		if hosts, err = r.hosts(ctx, named); err != nil {
			return err
		}
	}
	var failure error
	if r.daemon != "startd" && (r.all || !named) {
		failure = r.reloadServers(ctx)
	} else if len(hosts) == 0 {
		return errors.New("no such host is in the pool")
	}
	for _, host := range hosts {
		if err := r.client.ReloadHost(ctx, host); errors.Is(err, sdk.ErrForbidden) {
			return err
		} else if err != nil {
			r.warnf("ERROR: %s: %v", host, err)
			failure = errReported
		} else if r.all || named {
			r.sayf(`Sent "Reconfig" command to %s %s`, r.daemon, host)
		}
	}
	if failure == nil && (len(hosts) == 0 || !r.all && !named) {
		r.sayf(`Sent "Reconfig" command to local %s`, r.daemon)
	}
	return failure
}

func (r *reconfig) reloadServers(ctx context.Context) (failure error) {
	reloaded, err := r.client.Reload(ctx)
	if err != nil {
		r.warnf("ERROR: %v", err)
		return errReported
	}
	for _, server := range reloaded.Servers {
		if server.Error != "" {
			r.warnf("ERROR: the old config stays in force on the server %s: %s", server.Name, server.Error)
			failure = errReported
		}
	}
	return failure
}

// hosts returns those that are named, or all that are present, or else those of this machine.
func (r *reconfig) hosts(ctx context.Context, named bool) (hosts []events.HostName, err error) {
	if named && !r.all {
		return r.namedHosts(ctx)
	}
	here, _ := os.Hostname() // Without a name, no host is this machine's.
	for host, err := range r.client.Hosts(ctx) {
		if err != nil {
			return nil, err
		}
		if host.State != api.Absent && (r.all || host.Machine == here || string(host.Name) == here) {
			hosts = append(hosts, host.Name)
		}
	}
	return hosts, nil
}

func (r *reconfig) namedHosts(ctx context.Context) (hosts []events.HostName, err error) {
	for _, name := range r.names {
		hosts = append(hosts, hostOf(name))
	}
	if len(r.constraints) > 0 {
		var slots []api.Slot
		slots, err = sdk.Collect(r.client.Slots(ctx, sdk.SlotFilter{Constraint: r.and()}))
		for i := range slots {
			hosts = append(hosts, slots[i].Host)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts))), err
}

// declareReschedule has nothing to start: the pool decides again at every change. It shows that the pool does.
func declareReschedule(c *call, flags *flagSet) action {
	flags.when("a|ll", "the same: a pool has one queue", func() {})
	return func(ctx context.Context, words []string) error {
		if len(words) > 0 {
			return errors.New("a pool has one queue, so name no host")
		}
		if err := c.connect(); err != nil {
			return err
		}
		if err := c.client.Ready(ctx); err != nil {
			return err
		}
		c.sayf(`Sent "Reschedule" command to local schedd`)
		return nil
	}
}
