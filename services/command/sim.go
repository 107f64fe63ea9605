package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/sim"
)

const maxSimCPUs = 1_000_000

func newSimCommand() *cobra.Command {
	var (
		path   string
		setup  sim.Setup
		past   whatIf
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:     "sim --export FILE [--config FILE] | --swf FILE[.gz] --cpus N",
		Short:   "Replay the pool's history, or a workload trace, through the scheduler, on a virtual clock",
		Example: "  roost sim --export pool.ndjson --config more-licences.config --add-hosts node07=2\n  roost sim --swf kth-sp2.swf.gz --cpus 100 --policy easy",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if past.export != "" {
				return past.run(cmd, asJSON)
			}
			if err := checkSimSetup(path, setup); err != nil {
				return err
			}
			trace, err := sim.ReadFile(path)
			if err != nil {
				return err
			}
			// A replay keeps little and discards much, so the collector would hardly rest.
			const gcPercent = 400
			defer debug.SetGCPercent(debug.SetGCPercent(gcPercent))
			figures, err := sim.Replay(cmd.Context(), trace, setup)
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(figures)
			}
			return printFigures(cmd.OutOrStdout(), figures)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&path, "swf", "", "the trace: a `FILE` in the Standard Workload Format")
	flags.IntVar(&setup.CPUs, "cpus", 0, "the pool's CPUs")
	flags.IntVar(&setup.HostCPUs, "host-cpus", 0, "the CPUs of each host (default: one host has all)")
	flags.StringVar((*string)(&setup.Policy), "policy", string(events.PolicyDefault), "default, fcfs or easy")
	flags.BoolVar(&setup.NoEstimates, "no-estimates", false, "hide the users' estimates from the scheduler")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	past.register(cmd)
	return cmd
}

func checkSimSetup(path string, setup sim.Setup) error {
	switch {
	case path == "":
		return errors.New("--swf is missing: name a trace in the Standard Workload Format, or a pool's history with --export")
	case setup.CPUs < 1 || setup.CPUs > maxSimCPUs:
		return fmt.Errorf("--cpus must give the pool's size, from 1 to %d", maxSimCPUs)
	case setup.HostCPUs < 0:
		return fmt.Errorf("--host-cpus %d: a host has 1 CPU or more", setup.HostCPUs)
	case !slices.Contains([]events.Policy{events.PolicyDefault, events.PolicyFCFS, events.PolicyEASY}, setup.Policy):
		return fmt.Errorf("--policy %q: use default, fcfs or easy", setup.Policy)
	}
	return nil
}

func printFigures(out io.Writer, f sim.Figures) error {
	_, err := fmt.Fprintf(out, `jobs                   %d (%d skipped)
mean wait              %.0f s
longest wait           %.0f s
mean bounded slowdown  %.1f
utilization            %.1f%%
`, f.Jobs, f.Skipped, f.MeanWait, f.MaxWait, f.MeanBoundedSlowdown, 100*f.Utilization)
	return err
}
