package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/datadir"
	"github.com/roost-sched/roost/internal/macro"
	"github.com/roost-sched/roost/internal/patient"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/agent"
	"github.com/roost-sched/roost/services/internal/config"
)

// hostFlags describe an execute host, for "roost agent" and "roost up".
type hostFlags struct {
	set        *pflag.FlagSet
	cpus       int
	memory     int64
	attributes []string
}

func (f *hostFlags) register(set *pflag.FlagSet) {
	f.set = set
	set.IntVar(&f.cpus, "cpus", 0, "offer `N` CPUs, even more than there are; 0 takes no jobs (default: all)")
	set.Int64Var(&f.memory, "memory", 0, "offer `MB` of memory, even more than there is (default: all)")
	set.StringArrayVar(&f.attributes, "attr", nil, "advertise an attribute, as `NAME=EXPR`; may be repeated")
}

// config returns the host's part of an agent's Config, from the flags and a config file.
func (f *hostFlags) config(name, configFile string) (agent.Config, error) {
	var cpus *int
	var memory *events.Megabytes
	if f.set.Changed("cpus") {
		cpus = &f.cpus
	}
	if f.set.Changed("memory") {
		if memory = new(events.Megabytes(f.memory)); f.memory < 1 {
			return agent.Config{}, fmt.Errorf("--memory %d: give a number of MiB above 0", f.memory)
		}
	}
	attributes := map[string]events.Expression{}
	for _, text := range f.attributes {
		attribute, expression, ok := strings.Cut(text, "=")
		if !ok {
			return agent.Config{}, fmt.Errorf("--attr %q: write NAME=EXPR, as in --attr 'Site=\"north\"'", text)
		}
		attributes[strings.TrimSpace(attribute)] = events.Expression(strings.TrimSpace(expression))
	}
	return agent.Config{Name: events.HostName(name), Impatient: untilStopSignal, Host: func(m config.Machine) (config.Host, error) {
		loaded, err := config.Load(configFile, config.Options{})
		if err != nil {
			return config.Host{}, err
		}
		m.CPUsFlag, m.MemoryFlag, m.Attributes = cpus, memory, attributes
		return loaded.Host(m)
	}}, nil
}

type agentFlags struct {
	allowCleartext bool
	hostFlags
	servers, token, tokenFile, caFile string
	data, name, configFile, cgroup    string
}

func newAgentCommand() *cobra.Command {
	var f agentFlags
	cmd := &cobra.Command{
		Use:     "agent",
		Short:   "Run a pool's jobs on this host",
		Example: "  roost agent --server https://head:9620 --token-file /etc/roost/agent.token",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.run(cmd.Context(), slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
		},
	}
	set := cmd.Flags()
	set.Func("server", "the pool's `URL[,URL…]` (default: $ROOST_URL)", func(list string) error {
		f.servers = list // The last one counts.
		return transport.URLsFlag(new([]string))(list)
	})
	set.StringVar(&f.token, "token", "", "the host's `TOKEN` (default: $ROOST_TOKEN)")
	set.StringVar(&f.tokenFile, "token-file", "", "read the token from `FILE`")
	set.StringVar(&f.caFile, "tls-ca", "", "trust the certificates in `FILE`, in place of the system's (default: $ROOST_CA)")
	set.BoolVar(&f.allowCleartext, "allow-cleartext", false, "send the token over http to another machine (default: $ROOST_ALLOW_CLEARTEXT)")
	set.StringVar(&f.data, "data", "", "keep the agent's state in `DIR` (default: under the default data directory)")
	set.StringVar(&f.name, "name", "", "the host's `NAME` in the pool (default: the machine's)")
	set.StringVar(&f.configFile, "config", "", "the config `FILE`; SIGHUP reads it again")
	set.StringVar(&f.cgroup, "cgroup", "", "keep jobs beneath the cgroup `PATH`, which is theirs alone (default: beneath the agent's own)")
	f.register(set)
	cmd.MarkFlagsMutuallyExclusive("token", "token-file")
	return cmd
}

func (f *agentFlags) run(ctx context.Context, log *slog.Logger) error {
	ctx, stop := untilStopSignal(ctx)
	defer stop()
	reloads := hangups(ctx)
	c, err := f.config(f.name, f.configFile)
	if err != nil {
		return err
	}
	if c.Token, err = f.readToken(log); err != nil {
		return err
	}
	if c.Servers = []string{cmp.Or(f.servers, os.Getenv("ROOST_URL"))}; c.Servers[0] == "" {
		return errors.New("name the pool with --server or ROOST_URL")
	}
	if c.DataDir, err = f.dataDir(); err != nil {
		return err
	}
	if c.CAFile = cmp.Or(f.caFile, os.Getenv("ROOST_CA")); c.CAFile != "" {
		// Jobs with API access are told of it, and run elsewhere.
		if c.CAFile, err = filepath.Abs(c.CAFile); err != nil {
			return err
		}
	}
	// A stop does not cut this short, since the jobs of an earlier agent are still to be handed back.
	reading, cancel := context.WithTimeout(context.WithoutCancel(ctx), patient.Reading)
	defer cancel()
	loaded, err := config.Patiently(reading, func() (*config.Config, error) { return config.Load(f.configFile, config.Options{}) })
	if err != nil {
		return err
	}
	for _, warning := range loaded.Warnings() {
		log.Warn(warning)
	}
	c.AllowCleartext = f.allowCleartext || transport.CleartextAllowed()
	c.Logger, c.Reload, c.Cgroup = log, reloads, f.cgroup
	slackenTimers()
	return agent.Run(ctx, c)
}

// hangups has a value for each SIGHUP, until ctx ends.
func hangups(ctx context.Context) <-chan struct{} {
	signals, reloads := make(chan os.Signal, 1), make(chan struct{}, 1)
	signal.Notify(signals, syscall.SIGHUP)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-signals:
			}
			select {
			case reloads <- struct{}{}:
			default:
			}
		}
	}()
	return reloads
}

func (f *agentFlags) dataDir() (string, error) {
	if f.data != "" {
		return f.data, nil
	}
	dir, err := datadir.Default()
	return filepath.Join(dir, strings.TrimSuffix("agent-"+url.PathEscape(f.name), "-")), err
}

// readToken also puts the token out of jobs' reach.
func (f *agentFlags) readToken(log *slog.Logger) (string, error) {
	given, err := agent.Conceal(os.Getenv("ROOST_TOKEN"), f.token)
	if err := errors.Join(err, os.Unsetenv("ROOST_TOKEN")); err != nil {
		log.Warn("cannot hide the token from /proc; use --token-file", "error", err)
	}
	if f.tokenFile == "" {
		return cmp.Or(given[1], given[0]), nil
	}
	token, err := patient.Within(patient.Reading, func() (string, error) { return f.readTokenFile(log) })
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	return token, nil
}

func (f *agentFlags) readTokenFile(log *slog.Logger) (string, error) {
	file, err := os.Open(f.tokenFile)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Mode()&0o004 != 0 {
		log.Warn("any job can read the token file; run chmod 600 on it", "file", f.tokenFile)
	}
	return macro.ReadText(file)
}

func untilStopSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT)
}
