package events

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Admission is the pool's rules for what may be queued. They bind submissions and edits alike.
type Admission struct {
	// AllowWrite, if it has any, and DenyWrite are patterns of users' names, in which * is any text.
	AllowWrite []string `json:"allow_write,omitempty"`
	DenyWrite  []string `json:"deny_write,omitempty"`
	// The limits are absent where there is none.
	MaxJobsPerOwner      *int `json:"max_jobs_per_owner,omitempty"`
	MaxJobsPerSubmission *int `json:"max_jobs_per_submission,omitempty"`
	// Transforms are applied in order, and then Requirements are checked.
	Transforms   []Transform         `json:"transforms,omitempty"`
	Requirements []SubmitRequirement `json:"requirements,omitempty"`
}

// Bars says why ALLOW_WRITE or DENY_WRITE keeps a user out, or returns "" if neither does.
func (a *Admission) Bars(user UserName) string {
	matches := func(pattern string) bool { return MatchesUser(pattern, user) }
	const barred = ", who may not submit, edit or release jobs, or store files"
	switch {
	case slices.ContainsFunc(a.DenyWrite, matches):
		return "the pool's DENY_WRITE lists " + string(user) + barred
	case len(a.AllowWrite) > 0 && !slices.ContainsFunc(a.AllowWrite, matches):
		return "the pool's ALLOW_WRITE does not list " + string(user) + barred
	}
	return ""
}

// MatchesUser reports whether a pattern such as alice@* or ops-*@example.org names a
// user. Its domain counts only for a user whose name has one.
func MatchesUser(pattern string, user UserName) bool {
	if !strings.Contains(string(user), "@") {
		pattern, _, _ = strings.Cut(pattern, "@")
	}
	literal := strings.NewReplacer(`\`, `\\`, "?", `\?`, "[", `\[`).Replace(pattern)
	matches, _ := path.Match(literal, string(user))
	return matches
}

// Transform rewrites the jobs for which When is true, or all jobs.
type Transform struct {
	// Setting is where the configuration has it.
	Setting string          `json:"setting"`
	When    Expression      `json:"when,omitempty"`
	Steps   []TransformStep `json:"steps"`
}

// TransformStep changes one of a job's attributes.
type TransformStep struct {
	Action    TransformAction `json:"action"`
	Attribute string          `json:"attribute"`
	// Value is an expression, in which $(MY.Name) stands for that of an attribute.
	// For a copy it is the name of the attribute to copy.
	Value Expression `json:"value,omitempty"`
}

var attributeMacro = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\$\(MY\.(\w+)\)`) })

// SpliceAttributes puts in place of each $(MY.Name) of a step's value what text gives for the name.
func SpliceAttributes(value Expression, text func(name string) Expression) Expression {
	if !strings.Contains(string(value), "$(") {
		return value
	}
	return Expression(attributeMacro().ReplaceAllStringFunc(string(value), func(macro string) string {
		if spliced := text(macro[len("$(MY.") : len(macro)-1]); spliced != "" {
			return "(" + string(spliced) + ")"
		}
		return "undefined"
	}))
}

// TransformAction is what a step does.
type TransformAction string

// The actions.
const (
	ActionSet TransformAction = "set"
	// ActionDefault sets an attribute that the job does not have.
	ActionDefault TransformAction = "default"
	// ActionEvalSet sets the attribute to the expression's value.
	ActionEvalSet TransformAction = "evalset"
	ActionCopy    TransformAction = "copy"
	ActionDelete  TransformAction = "delete"
)

// SubmitRequirement refuses the jobs for which Expression is not true.
type SubmitRequirement struct {
	Setting    string     `json:"setting"`
	Expression Expression `json:"expression"`
	Reason     Expression `json:"reason,omitempty"`
	// Warns says that such jobs are queued all the same.
	Warns bool `json:"warns,omitempty"`
}

// PeriodicRule is one of the pool's own periodic expressions, which every job has.
type PeriodicRule struct {
	Setting    string         `json:"setting"`
	Action     PeriodicAction `json:"action"`
	Expression Expression     `json:"expression"`
	Reason     Expression     `json:"reason,omitempty"`
	Subcode    Expression     `json:"subcode,omitempty"`
}

// PeriodicAction is what a [PeriodicRule] does to a job for which it is true.
type PeriodicAction string

// The actions, in the order in which they are tried.
const (
	PeriodicRemove  PeriodicAction = "remove"
	PeriodicHold    PeriodicAction = "hold"
	PeriodicRelease PeriodicAction = "release"
)
