package submitfile

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/events"
)

// defaultRetries is HTCondor's, for a job that asks for retries without a number.
const defaultRetries = 2

func (j *job) applyRetries() error {
	retries, retriesErr := optional(j, "max_retries", parseCount)
	code, codeErr := optional(j, "success_exit_code", parseInteger)
	until, untilErr := optional(j, "retry_until", parseRetryUntil)
	if j.value("max_retries") == "" && j.value("success_exit_code")+j.value("retry_until") != "" {
		retries = defaultRetries
	}
	j.spec.MaxRetries, j.spec.SuccessExitCode, j.spec.RetryUntil = retries, code, until
	return cmp.Or(retriesErr, codeErr, untilErr)
}

// parseRetryUntil reads an expression, or the exit code that makes retries futile.
func parseRetryUntil(text string) (events.Expression, error) {
	if code, err := strconv.Atoi(text); err == nil {
		return events.Expression(fmt.Sprintf("ExitCode =?= %d", code)), nil
	}
	return parseExpression(text)
}

// applyDuration takes the shorter limit: the two differ only by the time that files travel.
func (j *job) applyDuration() error {
	execute, executeErr := optional(j, "allowed_execute_duration", parseSeconds)
	whole, wholeErr := optional(j, "allowed_job_duration", parseSeconds)
	j.spec.AllowedExecuteDuration = min(cmp.Or(execute, whole), cmp.Or(whole, execute))
	return cmp.Or(executeErr, wholeErr)
}

// niceAccount is the accounting group that nice_user stands for, as in HTCondor.
const niceAccount = "nice-user"

func (j *job) applyAccount() error {
	group, groupErr := optional(j, "accounting_group", parseAccount)
	user, userErr := optional(j, "accounting_group_user", parseAccount)
	both, bothErr := optional(j, "AccountingGroup", parseAccount)
	nice, niceErr := optional(j, "nice_user", parseBool)
	if dot := strings.LastIndexByte(both, '.'); dot > 0 {
		both, user = both[:dot], both[dot+1:]
	}
	switch group = cmp.Or(both, group); {
	case nice && group == "":
		group = niceAccount
	case nice && group != niceAccount:
		j.warn("nice_user", "no effect beside accounting_group")
	}
	j.spec.AccountingGroup = events.UserName(cmp.Or(group, user))
	quoted, _ := quoteName(user)
	if user == "" {
		j.attributes.remove("AcctGroupUser")
	} else {
		j.attributes.set("AcctGroupUser", quoted)
	}
	return cmp.Or(groupErr, userErr, bothErr, niceErr)
}

func parseAccount(text string) (string, error) {
	if text = unquote(text); strings.ContainsAny(text, " \t\n\"$") {
		return "", errors.New("an account's name has no blanks, quotes or $")
	}
	return text, nil
}
