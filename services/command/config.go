package command

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/config"
)

// configFlags are those that both config commands take.
type configFlags struct {
	path   string
	asJSON bool
}

func newConfigCommand() *cobra.Command {
	var flags configFlags
	cmd := &cobra.Command{Use: "config", Short: "Read and check a config file"}
	cmd.PersistentFlags().StringVar(&flags.path, "config", "", "the config `FILE` (default: only the predefined values)")
	cmd.PersistentFlags().BoolVar(&flags.asJSON, "json", false, "print JSON")
	cmd.AddCommand(newConfigCheckCommand(&flags), &cobra.Command{
		Use:     "get NAME",
		Short:   "Print a setting with its macros expanded",
		Example: "  roost config get --config condor_config STARTD.START",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return flags.get(cmd.OutOrStdout(), args[0]) },
	})
	return cmd
}

func newConfigCheckCommand(flags *configFlags) *cobra.Command {
	var machine config.Machine
	var gpus uint16
	cmd := &cobra.Command{
		Use:     "check",
		Short:   "Report a config file's faults, and the slots that it gives a host",
		Example: "  roost config check --config condor_config --cpus 64 --memory 256000 --gpus 4",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if machine.CPUs < 0 || machine.Memory < 0 || machine.Disk < 0 {
				return errors.New("--cpus, --memory and --disk cannot be negative")
			}
			for i := range gpus {
				machine.GPUs = append(machine.GPUs, fmt.Sprint(i))
			}
			return flags.check(cmd.OutOrStdout(), cmd.ErrOrStderr(), machine)
		},
	}
	cmd.Flags().IntVar(&machine.CPUs, "cpus", 0, "check for a host with `N` CPUs (default: this machine's)")
	cmd.Flags().Int64Var((*int64)(&machine.Memory), "memory", 0, "check for a host with this many `MB` of memory (default: this machine's)")
	cmd.Flags().Int64Var((*int64)(&machine.Disk), "disk", 1<<30, "check for a host with this many `KB` of disk")
	cmd.Flags().Uint16Var(&gpus, "gpus", 0, "check for a host with `N` GPUs")
	return cmd
}

// Setting expands a name in a config file, or without one in the predefined values.
func Setting(file, name string) (value string, defined bool, err error) {
	c, err := config.Load(file, config.Options{})
	if err != nil {
		return "", false, err
	}
	return c.Get(name)
}

func (f *configFlags) get(out io.Writer, name string) error {
	value, defined, err := Setting(f.path, name)
	switch {
	case err != nil:
		return err
	case !defined:
		return fmt.Errorf("%s is not defined", name)
	case f.asJSON:
		return configEncoder(out).Encode(map[string]string{"name": name, "value": value})
	}
	_, err = fmt.Fprintln(out, value)
	return err
}

// configReport is what "roost config check" finds.
type configReport struct {
	Warnings []string          `json:"warnings"`
	Pool     events.PoolConfig `json:"pool"`
	Host     events.HostAd     `json:"host"`
}

func (f *configFlags) check(out, errOut io.Writer, machine config.Machine) error {
	c, err := config.Load(f.path, config.Options{})
	if err != nil {
		return err
	}
	report := configReport{Warnings: append([]string{}, c.Warnings()...)}
	if !f.asJSON {
		for _, warning := range report.Warnings {
			fmt.Fprintln(errOut, "warning:", warning)
		}
	}
	if report.Pool, err = c.Pool(); err != nil {
		return err
	}
	host, err := c.Host(machine)
	if err != nil {
		return err
	}
	if report.Host = host.Ad; f.asJSON {
		err = configEncoder(out).Encode(report)
	} else {
		err = printSlots(out, host.Ad)
	}
	return cmp.Or(err, checkGuards(c))
}

// checkGuards refuses a config with a rule of access or admission that Roost would not apply.
func checkGuards(c *config.Config) error {
	if unapplied := c.Unapplied(); len(unapplied) > 0 {
		return fmt.Errorf("the pool would be more open than this file says: %s", strings.Join(unapplied, "\n"))
	}
	return nil
}

func printSlots(out io.Writer, ad events.HostAd) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	var total events.Resources
	for _, slot := range ad.Slots {
		total = total.Plus(slot.Resources)
	}
	fmt.Fprint(table, "SLOT\tTYPE\tCPUS\tMEMORY_MB\tGPUS")
	for name := range total.Custom.All() {
		fmt.Fprint(table, "\t", strings.ToUpper(string(name)))
	}
	fmt.Fprintln(table)
	for i, slot := range ad.Slots {
		kind := "Static"
		if slot.Partitionable {
			kind = "Partitionable"
		}
		fmt.Fprintf(table, "slot%d@%s\t%s\t%d\t%d\t%d", i+1, ad.Machine, kind, slot.CPUs, slot.Memory, slot.GPUs)
		for name := range total.Custom.All() {
			fmt.Fprint(table, "\t", slot.Amount(name))
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}

// configEncoder leaves the & < and > of expressions readable.
func configEncoder(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder
}
