// Package cli is the roost commands that users run against a pool. They are
// built on the SDK alone.
//
// Data goes to standard output, as a table or with --json as JSON, and all else
// to standard error. Text that a user wrote is cleaned before it is shown; only
// a job's own output passes as it is. An error with a method ExitCode() int asks
// for that exit status, and is to be printed only if its text is not empty.
package cli

import "github.com/spf13/cobra"

// Commands returns the commands, to be added to a root.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		newSubmitCommand(), newRunnerCommand(), newRunCommand(), newShellCommand(),
		newQueueCommand(), newHistoryCommand(), newWhyCommand(), newLogsCommand(), newWaitCommand(), newOutcomeCommand(), newFetchCommand(), newFilesCommand(),
		newHoldCommand(), newReleaseCommand(), newRemoveCommand(), newEditCommand(),
		newVacateCommand(), newSuspendCommand(), newContinueCommand(), newRerunCommand(), newReportCommand(),
		newStatusCommand(), newLimitsCommand(), newUsersCommand(), newDrainCommand(),
		newEventsCommand(), newTokenCommand(), newDashboardCommand(), newEvalCommand(), newCondorCommand(),
	}
}
