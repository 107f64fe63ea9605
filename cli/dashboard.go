package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// linkLife is how long a link signs in: a terminal keeps what it shows.
const linkLife events.Seconds = 12 * 3600

func newDashboardCommand() *cobra.Command {
	return poolCommand(&cobra.Command{
		Use:   "dashboard",
		Short: "Print a link that signs in to the dashboard",
		Long:  "Print a link that signs in to the dashboard as you, for 12 hours. It takes the\nserver's socket, or an admin's token.",
		Args:  takes(0, 0),
	}, printDashboardLink)
}

func printDashboardLink(ctx context.Context, s *session, _ []string) error {
	link, err := SignInLink(ctx, s.client)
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

// SignInLink returns the dashboard's URL with a new token in the fragment, which a browser never sends.
func SignInLink(ctx context.Context, client *sdk.Client) (string, error) {
	me, err := client.WhoAmI(ctx)
	if err != nil {
		return "", err
	}
	token, err := client.CreateToken(ctx, api.TokenRequest{Name: me.Name, Role: me.Role, ExpiresIn: linkLife})
	url := client.URLs()[0]
	if strings.HasPrefix(url, "unix:") {
		url = token.URL
	}
	return url + "/#token=" + token.Token, err
}
