package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/table"
	"github.com/roost-sched/roost/sdk"
)

// digestDigits is the length of a SHA-256 in hex.
const digestDigits = 64

type filesCommand struct {
	owner  events.UserName
	all    bool
	filter jobFilter
}

func newFilesCommand() *cobra.Command {
	c := new(filesCommand)
	cmd := poolCommand(&cobra.Command{
		Use:   "files",
		Short: "Show the files that the pool stores, and delete them",
		Long: "Show your quota and the largest files that the pool stores for you. An admin sees every owner's total.\n" +
			"The only copy of a result stays until it is deleted. Other files give way when room is needed.",
		Args: takes(0, 0),
	}, c.list)
	cmd.PersistentFlags().StringVarP((*string)(&c.owner), "owner", "u", "", "the files of this `USER`, for admins")
	remove := poolCommand(&cobra.Command{
		Use:     "rm ID|SHA256…",
		Short:   "Delete what finished jobs left in the pool",
		Long:    "Delete what finished jobs or clusters left in the pool, or files by their SHA-256, for good.\nFiles that a job in the queue needs stay.\n" + idsHelp,
		Example: "  roost fetch 12 --to saved && roost files rm 12",
	}, c.remove)
	remove.Flags().BoolVar(&c.all, "all", false, "all of your files, in place of ids")
	c.filter.addConditions(remove, endStates)
	cmd.AddCommand(remove)
	return cmd
}

func (c *filesCommand) list(ctx context.Context, s *session, _ []string) error {
	stored, err := s.client.Files(ctx, c.owner)
	if err != nil {
		return err
	} else if s.json {
		return printJSON(s.stdout, stored)
	}
	rows := table.New(s.stdout, "OWNER", "FILES", "SIZE", "QUOTA")
	for _, u := range stored.Owners {
		rows.Row(u.Owner, u.Files, fileSize(u.Bytes), fileSize(u.Quota))
	}
	if err := rows.Flush(); err != nil || len(stored.Items) == 0 {
		return err
	}
	s.sayf("")
	rows = table.New(s.stdout, "SIZE", "STORED", "KEPT", "JOB", "NAME", "SHA256")
	for _, file := range stored.Items[:min(len(stored.Items), screenful)] {
		kept, job := "for a time", ""
		if file.OnlyCopy {
			kept = "until deleted"
		}
		if file.Name != "" {
			job = file.Job.String()
		}
		rows.Row(fileSize(file.Size), moment(file.StoredAt), kept, job, table.Shorten(string(file.Name), nameWidth), file.Digest)
	}
	return rows.Flush()
}

func (c *filesCommand) remove(ctx context.Context, s *session, args []string) (err error) {
	var choices []sdk.FileChoice
	switch {
	case c.all == (len(args) > 0 || c.filter.hasConditions()):
		return errors.New("name the files in one way: by ids such as 12.0 or 12, by their SHA-256, or with --all")
	case c.all:
		choices = append(choices, sdk.FileChoice{Owner: c.owner, All: true})
	case c.filter.hasConditions():
		c.filter.Owner = c.owner
		targets, err := c.filter.selected(ctx, s, args, events.Completed, events.Removed)
		if args = nil; err != nil {
			return err
		}
		for _, target := range targets {
			choices = append(choices, sdk.FileChoice{Owner: c.owner, Job: target})
		}
	}
	for _, arg := range args {
		choice := sdk.FileChoice{Owner: c.owner}
		if len(arg) == digestDigits {
			choice.Digest = events.Digest(arg)
		} else if choice.Job, err = events.ParseRange(arg); err != nil {
			return err
		}
		choices = append(choices, choice)
	}
	var sum api.DeletedFiles
	for _, choice := range choices {
		done, failure := s.client.DeleteFiles(ctx, choice)
		sum = api.DeletedFiles{Files: sum.Files + done.Files, Bytes: sum.Bytes + done.Bytes, InUse: sum.InUse + done.InUse, Shared: sum.Shared + done.Shared}
		err = errors.Join(err, failure)
	}
	if s.json {
		return errors.Join(err, printJSON(s.stdout, sum))
	}
	s.sayf("%s deleted (%s).", count(sum.Files, "file"), fileSize(sum.Bytes))
	if sum.InUse > 0 {
		s.notef("Kept %s that a job in the queue needs, or that is among a job's undelivered outputs.", count(sum.InUse, "file"))
	}
	if sum.Shared > 0 {
		s.notef("Kept %s that another job left too; its SHA-256, or --all, deletes it for both.", count(sum.Shared, "file"))
	}
	return err
}

func fileSize(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%dK", (bytes+1<<10-1)>>10)
	}
	return events.Megabytes((bytes + 1<<19) >> 20).Short()
}
