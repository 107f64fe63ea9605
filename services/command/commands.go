// Package command has the commands that run or administer a pool. It is the
// one place where the services are wired together.
package command

import "github.com/spf13/cobra"

// Commands returns the commands, for the root of the program to mount.
func Commands(readBatch ReadBatch) []*cobra.Command {
	return []*cobra.Command{
		newUpCommand(readBatch),
		newServerCommand(),
		newAgentCommand(),
		newConfigCommand(),
		newSimCommand(),
		newAuditCommand(),
		newBackupCommand(),
		newRestoreCommand(),
		newSalvageCommand(),
		newVersionCommand(),
	}
}
