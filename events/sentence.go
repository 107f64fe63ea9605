package events

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"time"
)

// Describe says what an event means, without naming the job that it is about.
// Times are in the local zone. The words may change with any release.
func Describe(data Data) string { return data.sentence() }

// Ending says how a process ended, as in "failed with exit code 2".
func (e Exit) Ending() string {
	switch {
	case e.Signal != 0:
		return fmt.Sprintf("died of signal %d (%v)", e.Signal, syscall.Signal(e.Signal))
	case e.Code != 0:
		return fmt.Sprintf("failed with exit code %d", e.Code)
	}
	return "succeeded"
}

// Ending says how a node's run ended, as in "was stopped".
func (r *Result) Ending() string {
	switch {
	case r.Outcome == OutcomeFailed && r.Exit == nil:
		return "could not run"
	case r.Outcome == OutcomeFailed && r.Exit.Succeeded():
		return "exited with code 0"
	case (r.Outcome == OutcomeFailed || r.Outcome == OutcomeExited) && r.Exit != nil:
		return r.Exit.Ending()
	default:
		return "was " + string(r.Outcome)
	}
}

// Why returns the reason for the run's ending, if it has one.
func (r *Result) Why() string {
	if r.Hold != nil {
		return r.Hold.Reason
	}
	return r.Reason
}

func (r ClaimRef) place() string {
	if r.Node == 0 {
		return string(r.Host)
	}
	return fmt.Sprintf("%s (node %d)", r.Host, r.Node)
}

// because appends a reason, if there is one.
func because(text, reason string) string {
	if reason == "" {
		return text
	}
	return text + ": " + reason
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func moment(t time.Time) string { return t.Local().Format(time.DateTime) }

func jsonText(edit *JobEdit) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(edit) // It was decoded from JSON.
	return strings.TrimSpace(text.String())
}
