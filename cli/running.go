package cli

import (
	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/sdk"
)

func hasRunning(c api.Cluster) bool { return c.Running > 0 }

func newVacateCommand() *cobra.Command {
	c := &changeCommand{done: "vacated", change: (*sdk.Client).Vacate, changeNow: (*sdk.Client).VacateNow, applies: hasRunning}
	return c.command(&cobra.Command{Use: "vacate ID…", Short: "Stop running jobs and queue them again"})
}

func newSuspendCommand() *cobra.Command {
	c := &changeCommand{done: "suspended", change: (*sdk.Client).Suspend, applies: hasRunning}
	return c.command(&cobra.Command{Use: "suspend ID…", Short: "Pause running jobs, which keep their slots"})
}

func newContinueCommand() *cobra.Command {
	c := &changeCommand{done: "continued", change: (*sdk.Client).Continue, applies: hasRunning}
	return c.command(&cobra.Command{Use: "continue ID…", Aliases: []string{"resume"}, Short: "Let suspended jobs go on"})
}
