package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/sdk"
)

func newDashboardCommand() *cobra.Command {
	return poolCommand(&cobra.Command{
		Use:   "dashboard",
		Short: "Print a link that signs in to the dashboard",
		Long:  "Print a link that signs in to the dashboard as you, for 12 hours. It takes the\nserver's socket, or an admin's token.",
		Args:  takes(0, 0),
	}, printDashboardLink)
}

func printDashboardLink(ctx context.Context, s *session, _ []string) error {
	link, err := s.client.DashboardLink(ctx)
	switch {
	case errors.Is(err, sdk.ErrForbidden):
		return fmt.Errorf("a link takes the server's socket, or an admin's token; open %s and paste your own token", s.client.URLs()[0])
	case err != nil:
		return err
	case s.json:
		return printJSON(s.stdout, map[string]string{"link": link})
	}
	s.sayf("%s", link)
	return nil
}
