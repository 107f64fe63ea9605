package cli

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/internal/when"
	"github.com/roost-sched/roost/sdk"
)

// session is one command's dealings with a pool.
type session struct {
	*console
	config sdk.Config
	client *sdk.Client
	json   bool
	// at is the moment that --at names, or nil for the present.
	at *when.Point
}

// poolCommand gives a command the flags that find a pool, and runs it with a client.
func poolCommand(cmd *cobra.Command, run func(ctx context.Context, s *session, args []string) error) *cobra.Command {
	return sessionCommand(cmd, func(ctx context.Context, s *session, args []string) error {
		if err := s.connect(); err != nil {
			return err
		}
		return run(ctx, s, args)
	})
}

// sessionCommand is poolCommand for a command that connects by itself, if at all.
func sessionCommand(cmd *cobra.Command, run func(ctx context.Context, s *session, args []string) error) *cobra.Command {
	s := new(session)
	flags := cmd.Flags()
	// The list flags of pflag each take 4 KB at every command's start.
	flags.Func("server", "the pool's `URL`, or several with commas (default $ROOST_URL, or the pool on this machine)", transport.URLsFlag(&s.config.URLs))
	flags.StringVar(&s.config.Token, "token", "", "the `TOKEN` to sign in with (default $ROOST_TOKEN)")
	flags.BoolVar(&s.config.AllowCleartext, "allow-cleartext", false, "send the token over http to another machine (default $ROOST_ALLOW_CLEARTEXT)")
	if cmd.Annotations[rawOutput] == "" {
		flags.BoolVar(&s.json, "json", false, "print JSON")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s.console = &console{stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr()}
		err := s.readAt(cmd)
		if err == nil {
			err = run(cmd.Context(), s, args)
		}
		if s.client != nil {
			s.client.Close()
		}
		return s.failure(err)
	}
	return cmd
}

// rawOutput annotates a command that prints no data, and so takes no --json.
const rawOutput = "raw-output"

func (s *session) connect() (err error) {
	if s.config, err = s.config.WithEnv(); err != nil {
		return err
	}
	s.config.Logger = slog.New(warnings{s.console})
	s.client, err = sdk.New(s.config)
	return err
}

// inThePast marks the --at of withAt, since drain has one of its own.
const inThePast = "past"

// withAt lets a command look into the past.
func withAt(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("at", "", "answer as at `SEQ|TIME`: 345, \"2026-12-24 14:05\", \"2h ago\"")
	cmd.Flags().Lookup("at").Annotations = map[string][]string{inThePast: nil}
	return cmd
}

func (s *session) readAt(cmd *cobra.Command) error {
	flag := cmd.Flags().Lookup("at")
	if flag == nil || !flag.Changed {
		return nil
	}
	if _, past := flag.Annotations[inThePast]; !past {
		return nil
	}
	point, err := when.Parse(flag.Value.String(), time.Now(), time.Local)
	if err != nil {
		return fmt.Errorf("--at: %w", err)
	}
	s.at = &point
	return nil
}

// past is the option that every read takes, to honour --at.
func (s *session) past() sdk.ReadOption {
	switch {
	case s.at == nil:
		return sdk.ReadOption{}
	case s.at.IsTime():
		return sdk.At(s.at.Time)
	default:
		return sdk.AtSeq(s.at.Seq)
	}
}

// now returns the time that the session looks at.
func (s *session) now(ctx context.Context) (time.Time, error) {
	if s.at == nil {
		return time.Now(), nil
	}
	if !s.at.IsTime() && s.at.Seq > 0 {
		for event, err := range s.client.Events(ctx, sdk.EventFilter{After: s.at.Seq - 1, Limit: 1}) {
			return event.Time, err
		}
	}
	return s.at.Time, nil
}
