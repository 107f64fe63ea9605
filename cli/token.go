package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/internal/when"
)

// hostCAFile is where a joining host is told to keep the pool's certificates.
const hostCAFile = "/etc/roost/ca.pem"

func newTokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "token", Short: "Create, list and revoke tokens", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		newTokenCreateCommand(),
		poolCommand(&cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List the tokens", Args: takes(0, 0)}, listTokens),
		poolCommand(&cobra.Command{Use: "revoke ID", Short: "End a token at once", Args: takes(1, 1)}, revokeToken),
		poolCommand(&cobra.Command{Use: "whoami", Short: "Say who the pool takes you for", Args: takes(0, 0)}, whoAmI),
	)
	return cmd
}

type tokenCreateCommand struct {
	api.TokenRequest
	expires string
	joinURL string
}

func newTokenCreateCommand() *cobra.Command {
	c := new(tokenCreateCommand)
	cmd := poolCommand(&cobra.Command{
		Use:     "create [NAME]",
		Short:   "Make a token for a user or a host",
		Long:    "Make a token and print it. It is shown only this once. Without a NAME it is your\nown. For an agent, NAME is the host, and what is printed is the command that joins\nit to the pool.",
		Example: "  roost token create --expires 30d\n  roost token create alice --expires 90d\n  roost token create node07 --role agent",
		Args:    takes(0, 1),
	}, c.run)
	flags := cmd.Flags()
	flags.StringVar((*string)(&c.Name), "name", "", "the `NAME`, if it is not given as an argument")
	flags.StringVar((*string)(&c.Role), "role", string(events.RoleUser), "the `ROLE`: user, auditor, agent or admin")
	flags.StringVar(&c.FilesystemDomain, "domain", "", "the only filesystem `DOMAIN` that the agent may name (default the first that its host names)")
	flags.StringVar(&c.expires, "expires", "", "how long it lasts, a `TIME` such as 12h or 90d (default until it is revoked)")
	flags.StringVar(&c.joinURL, "join-url", "", "the `URL` by which the agent's host reaches the pool (default the one in use)")
	return cmd
}

func (c *tokenCreateCommand) run(ctx context.Context, s *session, args []string) error {
	if err := c.read(args); err != nil {
		return err
	}
	token, err := s.client.CreateToken(ctx, c.TokenRequest)
	switch {
	case err != nil:
		return err
	case s.json:
		return printJSON(s.stdout, token)
	case c.Role == events.RoleAgent:
		return c.printJoin(s, token)
	}
	s.notef("Token %s is for %s, as %s. It is shown only now; set it as ROOST_TOKEN.", token.ID, token.Name, token.Role)
	s.sayf("%s", token.Token)
	return nil
}

func (c *tokenCreateCommand) read(args []string) error {
	if len(args) == 1 && c.Name != "" {
		return errors.New("give one name, as in: roost token create alice")
	} else if len(args) == 1 {
		c.Name = events.UserName(args[0])
	}
	if c.Role = events.Role(strings.ToLower(string(c.Role))); c.joinURL != "" && c.Role != events.RoleAgent {
		return errors.New("--join-url is for --role agent")
	}
	if c.expires == "" {
		return nil
	}
	life, err := when.Duration(c.expires)
	if err == nil && life == 0 {
		err = errors.New("a token must last longer than that")
	}
	if err != nil {
		return fmt.Errorf("--expires: %w", err)
	}
	c.ExpiresIn = events.Seconds(life.Seconds())
	return nil
}

// printJoin puts the token in the agent's environment, since every user of a host can read its arguments.
func (c *tokenCreateCommand) printJoin(s *session, token api.Token) error {
	urls, local, err := fromElsewhere(s.client.URLs())
	if err != nil {
		return err
	}
	if local && c.joinURL == "" {
		s.notef("warning: other machines cannot reach %s; give the server a --listen address that they can, and name it with --join-url", urls)
	}
	line := "ROOST_TOKEN=" + shellWords(token.Token)
	if s.config.CAFile != "" {
		s.notef("Copy %s to %s, as %s.", s.config.CAFile, c.Name, hostCAFile)
		line += " ROOST_CA=" + hostCAFile
	}
	s.notef("Token %s is shown only now. Run this on %s:", token.ID, c.Name)
	join := []string{"roost", "agent", "--server", cmp.Or(c.joinURL, urls), "--name", string(c.Name)}
	if slices.ContainsFunc(strings.Split(cmp.Or(c.joinURL, urls), ","), transport.Cleartext) {
		join = append(join, "--allow-cleartext")
	}
	s.sayf("%s %s", line, shellWords(join...))
	return nil
}

// fromElsewhere returns URLs as another machine would write them, and whether any works only on this one.
func fromElsewhere(urls []string) (list string, local bool, err error) {
	for i, text := range urls {
		address, err := url.Parse(text)
		if err != nil {
			return "", false, err
		}
		if net.ParseIP(address.Hostname()).IsUnspecified() {
			host, err := os.Hostname()
			if err != nil {
				return "", false, err
			}
			address.Host = net.JoinHostPort(host, address.Port())
			urls[i] = address.String()
		}
		local = local || address.Scheme == "unix" || transport.IsLoopback(address.Hostname())
	}
	return strings.Join(urls, ","), local, nil
}

func listTokens(ctx context.Context, s *session, _ []string) error {
	return listing[api.Token]{
		header: []string{"ID", "NAME", "ROLE", "ISSUED", "EXPIRES"},
		row: func(t api.Token) []any {
			return []any{t.ID, t.Name, t.Role, moment(t.IssuedAt), cmp.Or(moment(t.ExpiresAt), "never")}
		},
		none: "No tokens.",
	}.print(s, s.client.Tokens(ctx))
}

func revokeToken(ctx context.Context, s *session, args []string) error {
	revoked := events.TokenRevoked{ID: events.TokenID(args[0])}
	if err := s.client.RevokeToken(ctx, revoked.ID); err != nil {
		return err
	}
	if s.json {
		return printJSON(s.stdout, revoked)
	}
	s.sayf("Token %s is revoked.", revoked.ID)
	return nil
}

func whoAmI(ctx context.Context, s *session, _ []string) error {
	me, err := s.client.WhoAmI(ctx)
	if err != nil {
		return err
	}
	if s.json {
		return printJSON(s.stdout, me)
	}
	s.sayf("%s, as %s, at %s", me.Name, me.Role, strings.Join(s.client.URLs(), ","))
	return nil
}
