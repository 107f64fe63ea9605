package mailer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/table"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// addresses completes the recipients that are only names.
func addresses(config *events.MailConfig, owed *projection.Mail) (all []string) {
	for _, address := range owed.To() {
		if !strings.Contains(address, "@") {
			address += "@" + config.Domain
		}
		if !slices.Contains(all, address) {
			all = append(all, address)
		}
	}
	return all
}

// compose writes a message. All that a user wrote is put on one line first, and the library encodes the rest.
func compose(config *events.MailConfig, owed *projection.Mail, to []string) (*mail.Msg, error) {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	err := errors.Join(message.From(config.From), message.To(to...))
	if config.ReplyTo != "" {
		err = errors.Join(err, message.ReplyTo(config.ReplyTo))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnsendable, err)
	}
	message.Subject(subject(owed))
	message.SetDateWithValue(owed.DueAt.Local())
	message.SetMessageIDWithValue(fmt.Sprintf("roost.%d.%d.%d@%s", owed.Cluster, owed.Due, owed.DueAt.UnixNano(), config.Domain))
	message.SetGenHeader("Auto-Submitted", "auto-generated") // No notice of absence answers it.
	message.SetBodyString(mail.TypeTextPlain, body(owed))
	return message, nil
}

// name is as in "Cluster 12 (sweep)".
func name(tally *projection.Tally) string {
	text := fmt.Sprintf("Cluster %d", tally.ID)
	if tally.BatchName != "" {
		// A mail reader would decode "=?" as the start of other text.
		text += fmt.Sprintf(" (%.80s)", strings.ReplaceAll(table.Clean(tally.BatchName), "=?", "= ?"))
	}
	return text
}

func verdict(owed *projection.Mail) string {
	if owed.Final() {
		return "has finished"
	}
	return "is held"
}

func counts(owed *projection.Mail) string {
	tally := &owed.Tally
	var parts []string
	for _, part := range []struct {
		count int
		state string
	}{
		{tally.Completed - tally.Failed, "succeeded"}, {tally.Failed, "failed"}, {tally.Removed, "removed"}, {tally.Held, "held"}, {tally.Idle, "idle"},
	} {
		if part.count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", part.count, part.state))
		}
	}
	return strings.Join(parts, ", ")
}

func subject(owed *projection.Mail) string {
	return fmt.Sprintf("[Roost] %s %s: %s", name(&owed.Tally), verdict(owed), counts(owed))
}

func body(owed *projection.Mail) string {
	var text strings.Builder
	tally := &owed.Tally
	fmt.Fprintf(&text, "%s of %s %s: %s.\n", name(tally), table.Clean(string(tally.Owner)), verdict(owed), counts(owed))
	fmt.Fprintf(&text, "It was submitted at %s, %v earlier.\n", tally.SubmittedAt.Local().Format("2006-01-02 15:04 MST"), owed.DueAt.Sub(tally.SubmittedAt).Round(time.Second))
	list(&text, "Failed", owed.Failed, tally.Failed)
	list(&text, "Held", owed.Held, tally.Held)
	text.WriteString("\n")
	if len(owed.Failed) > 0 {
		fmt.Fprintf(&text, "roost logs --stderr %s shows what the first failure printed.\n", owed.Failed[0].Jobs.Job)
	}
	if owed.Final() {
		fmt.Fprintf(&text, "roost history %d lists its jobs.\n", tally.ID)
	} else {
		fmt.Fprintf(&text, "Nothing more of it runs until you release or remove the held jobs: roost release %d\n", tally.ID)
	}
	return text.String()
}

func list(text *strings.Builder, title string, troubles []projection.Trouble, total int) {
	if len(troubles) == 0 {
		return
	}
	fmt.Fprintf(text, "\n%s:\n", title)
	for _, trouble := range troubles {
		jobs := trouble.Jobs.Job.String()
		if trouble.Jobs.Count > 1 {
			jobs += fmt.Sprintf("-%d", trouble.Jobs.Job.Proc+trouble.Jobs.Count-1)
		}
		if trouble.Host != "" {
			jobs += " on " + string(trouble.Host)
		}
		fmt.Fprintf(text, "  %s: %.500s\n", jobs, table.Clean(trouble.What))
		total -= trouble.Jobs.Count
	}
	if total > 0 {
		fmt.Fprintf(text, "  and %d more\n", total)
	}
}
