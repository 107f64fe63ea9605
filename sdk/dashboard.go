package sdk

import (
	"context"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// linkLife is how long a link signs in: a terminal keeps what it shows.
const linkLife events.Seconds = 12 * 3600

// DashboardLink returns a link that signs in as the caller for 12 hours. Its new
// token is in the fragment, which a browser never sends. It takes the server's
// socket, or an admin's token.
func (c *Client) DashboardLink(ctx context.Context) (string, error) {
	me, err := c.WhoAmI(ctx)
	if err != nil {
		return "", err
	}
	token, err := c.CreateToken(ctx, api.TokenRequest{Name: me.Name, Role: me.Role, ExpiresIn: linkLife})
	if err != nil {
		return "", err
	}
	url := c.URLs()[0]
	if strings.HasPrefix(url, "unix:") {
		url = token.URL
	}
	return url + "/#token=" + token.Token, nil
}
