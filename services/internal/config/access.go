package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/macro"
)

// guardSetting matches the settings that keep users or jobs out of a pool.
var guardSetting = lazy.Regexp(`(?i)^(?:` +
	`(?:HOST)?(?:ALLOW|DENY)(?:_(?:READ|WRITE|ADMINISTRATOR|OWNER|CONFIG|DAEMON|NEGOTIATOR|CLIENT|ADVERTISE)(?:_\w+)?)?|` +
	`(?:SUBMIT_REQUIREMENT|JOB_TRANSFORM|SYSTEM_PERIODIC|SYSTEM_ON_EXIT)_\w+|APPEND_REQ\w+|(?:SYSTEM_)?(?:IMMUTABLE|PROTECTED|SECURE)_JOB_ATTRS|` +
	`MAX_JOBS_(?:SUBMITTED|RUNNING|PER_OWNER|PER_SUBMISSION))$`)

// writers reads the users in ALLOW_WRITE and DENY_WRITE. An entry is user@domain,
// a host, or user@domain/host. Roost knows users, and not where they call from.
func (v *view) writers() (allow, deny []string) {
	anyone := false
	for _, entry := range v.accessEntries("ALLOW_WRITE") {
		if entry.host != "*" {
			v.unapply(entry.def, entry.text+" names a host, and Roost knows only users; list user@* and give out tokens")
		}
		anyone = anyone || entry.user == "*"
		allow = append(allow, entry.user)
	}
	if anyone {
		allow = nil
	}
	own, _ := v.text("UID_DOMAIN")
	for _, entry := range v.accessEntries("DENY_WRITE") {
		name, domain, _ := strings.Cut(entry.user, "@")
		switch {
		case name == "*" && entry.host != "*":
			v.unapply(entry.def, entry.text+" names a host, and Roost knows only users; list user@*, or revoke tokens")
		case name == "*" && !slices.Contains([]string{"", "*", "roost", own}, domain):
			v.unapply(entry.def, entry.text+" names another domain, and Roost's users have none; list user@*")
		default:
			deny = append(deny, entry.user)
		}
	}
	return allow, deny
}

type accessEntry struct {
	def              *macro.Def
	text, user, host string
}

func (v *view) accessEntries(setting string) (entries []accessEntry) {
	text, def := v.own(setting)
	for _, item := range splitList(text) {
		entry := accessEntry{def, macro.Excerpt(item), "*", item}
		if user, host, hasHost := strings.Cut(item, "/"); hasHost && (user == "*" || strings.Contains(user, "@")) {
			entry.user, entry.host = user, host
		} else if strings.Contains(item, "@") {
			entry.user, entry.host = item, "*"
		}
		entries = append(entries, entry)
	}
	return entries
}

func (v *view) unapply(def *macro.Def, cause string) {
	if len(v.unapplied) < maxWarnings {
		v.unapplied = append(v.unapplied, fmt.Sprintf("%s: %s is not applied: %s", def.Pos, macro.Excerpt(def.Name), cause))
	}
}

// reviewGuards finds the settings that the server's rules read, and the rules of
// access and admission that they do not.
func (c *Config) reviewGuards() (read map[string]bool, err error) {
	v, err := c.read(schedd, c.options)
	if err != nil {
		return nil, err
	}
	// Faults are for Pool to report.
	v.admission()
	v.periodicRules()
	read = map[string]bool{}
	for def := range v.table.All() {
		_, name := splitSubsystem(def.Name)
		guards := guardSetting().MatchString(name) && def.Pos.File != predefined && !v.useLines[def.Pos]
		overridden := v.table.Lookup(def.Name) != def
		read[strings.ToLower(def.Name)] = def.Read || guards || overridden
		if guards && !def.Read && !overridden && v.err == nil && !c.referenced[strings.ToLower(def.Name)] {
			v.reviewGuard(def, name)
		}
	}
	c.unapplied, c.warnings = v.unapplied, append(c.warnings, v.unapplied...)
	return read, nil
}

func (v *view) reviewGuard(def *macro.Def, name string) {
	value, _ := v.table.Value(def)
	value, upper := strings.TrimSpace(value), strings.ToUpper(name)
	has := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(upper, prefix) })
	}
	switch {
	case value == "", strings.EqualFold(value, "false"), has("ALLOW", "HOSTALLOW") && slices.Contains([]string{"*", "*/*", "*@*/*"}, value):
	case name != def.Name && !strings.EqualFold(def.Name, string(schedd)+"."+name):
		v.unapply(def, "the server reads these rules with the prefix SCHEDD. or with none")
	case has("ALLOW", "DENY", "HOST"):
		v.unapply(def, "Roost reads only the users in ALLOW_WRITE and DENY_WRITE; all else follows a token's role")
	case has(requirementPrefix, transformPrefix, periodicPrefix+"HOLD_", periodicPrefix+"RELEASE_", periodicPrefix+"REMOVE_"):
		v.unapply(def, "it belongs to no rule that a _NAMES setting lists")
	default:
		v.unapply(def, "Roost has no such rule; see SUBMIT_REQUIREMENT_*, JOB_TRANSFORM_* and SYSTEM_PERIODIC_* in the manual")
	}
}

// Unapplied returns those of the warnings that are about a rule of access or admission.
func (c *Config) Unapplied() []string { return slices.Clone(c.unapplied) }
