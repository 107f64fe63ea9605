package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/macro"
)

const maxWarnings = 1000

func hostSettings() []string {
	names := append(attributeLists(),
		"NUM_CPUS", "MAX_NUM_CPUS", "MEMORY", "RESERVED_MEMORY", "DISK", "RESERVED_DISK", "NUM_SLOTS",
		"ASSIGN_CPU_AFFINITY", "STARTER_HIDE_GPU_DEVICES", "MACHINE_RESOURCE_GPUs", resourceNames, "EXECUTE", "FILE_CACHE_MB", "POLLING_INTERVAL", "FILESYSTEM_DOMAIN", "CLAIM_WORKLIFE")
	names = append(names, "CONTAINER_RUNTIME", "CONTAINER_CACHE_MB", "CONTAINER_MOUNTS", "ENABLE_SSH_TO_JOB")
	for _, s := range new(Policy).settings() {
		names = append(names, s.name)
	}
	return names
}

func fileSettings() []string {
	return []string{"LOCAL_CONFIG_FILE", "LOCAL_CONFIG_DIR", "LOCAL_CONFIG_DIR_EXCLUDE_REGEXP", "REQUIRE_LOCAL_CONFIG_FILE"}
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// review reads the configuration as each of Roost's parts would, refuses runaway
// macros, and works out the warnings. It asks what a name means rather than what
// this machine's slots would read, so that every machine warns alike.
func (c *Config) review() error {
	c.referenced = map[string]bool{}
	var views []*view
	for _, as := range []subsystem{startd, negotiator, schedd} {
		v, err := c.read(as, c.options)
		if err == nil {
			err = v.findReferences(c.referenced)
		}
		if err != nil {
			return err
		}
		views = append(views, v)
	}
	r := newReviewer(views[0], c.referenced)
	var err error
	if r.ofRules, err = c.reviewGuards(); err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, v := range views {
		r.warnOfUnset(v)
		r.warnOfUnread(v)
		for _, note := range v.notes {
			if !seen[note] {
				seen[note], c.warnings = true, append(c.warnings, note)
			}
		}
	}
	if len(c.warnings) > maxWarnings {
		c.warnings = append(c.warnings[:maxWarnings], fmt.Sprintf("%s: more than %d warnings; the rest are left out", c.path, maxWarnings))
	}
	return nil
}

// findReferences adds the names that conditions, includes and other settings use.
func (v *view) findReferences(referenced map[string]bool) error {
	for def := range v.table.All() {
		if def.Pos.File == predefined {
			continue
		}
		// Any other fault is for whoever reads the setting: it may be meant for an HTCondor daemon.
		read := def.Read
		if _, err := v.table.Value(def); errors.Is(err, macro.ErrRunaway) {
			return err
		}
		def.Read = read
	}
	for def := range v.table.All() {
		if def.Read {
			referenced[strings.ToLower(def.Name)] = true
		}
	}
	return nil
}

// reviewer knows which names Roost reads.
type reviewer struct {
	startd     *view
	referenced map[string]bool
	// ofRules has the lower-case names that the server's rules read or have a warning about.
	ofRules map[string]bool
	// attributes are the lower-case names that some slot advertises.
	attributes                 map[string]bool
	pool, host, file, policies []string
}

func newReviewer(v *view, referenced map[string]bool) *reviewer {
	r := &reviewer{startd: v, referenced: referenced, attributes: map[string]bool{}, pool: poolSettings(), host: hostSettings(), file: fileSettings()}
	r.host = append(r.host, v.probeSettingNames()...)
	for _, s := range new(Policy).settings() {
		r.policies = append(r.policies, s.name)
	}
	defined := map[string]bool{}
	var lists []string
	for def := range v.table.All() {
		_, name := splitSubsystem(def.Name)
		defined[strings.ToLower(name)], defined[strings.ToLower(withoutSlot(name))] = true, true
		if containsFold(attributeLists(), withoutSlot(name)) {
			lists = append(lists, name)
		}
	}
	for _, list := range lists {
		text, def := v.text(list)
		for _, name := range splitList(text) {
			key := strings.ToLower(name)
			r.attributes[key], referenced[key] = true, true
			if !defined[key] && !containsFold(r.policies, name) {
				v.warn(def.Pos, fmt.Sprintf("%s lists %s, which nothing defines", macro.Excerpt(def.Name), macro.Excerpt(name)))
			}
		}
	}
	return r
}

func withoutSlot(name string) string {
	if match := slotSetting().FindStringSubmatch(name); match != nil {
		return match[2]
	}
	return name
}

func (r *reviewer) warnOfUnread(v *view) {
	for def := range v.table.All() {
		if def.Pos.File == predefined || v.useLines[def.Pos] || r.referenced[strings.ToLower(def.Name)] || r.ofRules[strings.ToLower(def.Name)] || len(v.notes) > maxWarnings {
			continue
		}
		if cause := r.whyUnread(def.Name); cause != "" {
			v.warn(def.Pos, macro.Excerpt(def.Name)+" has no effect"+cause)
		}
	}
}

var slotTypeSetting = lazy.Regexp(`(?i)^(?:NUM_SLOTS_TYPE_([1-9]\d*)|SLOT_TYPE_(\d+)(?:_PARTITIONABLE)?)$`)

// whyUnread returns the end of a warning, or "" for a setting that is read.
func (r *reviewer) whyUnread(fullName string) string {
	as, name := splitSubsystem(fullName)
	kind, _ := classify(strings.ToLower(name))
	forPool := kind != notNamed || containsFold(r.pool, name)
	_, isResource := resourceOf(name)
	forHost := isResource || isDeviceSetting(name) || containsFold(r.host, name) || r.attributes[strings.ToLower(name)] || r.isSlotSetting(name)
	switch {
	case forHost && (as == "" || as == startd):
		return r.whyOverruled(name)
	case forPool && (as == "" || as == negotiator || as == schedd), containsFold(r.file, name):
		return ""
	case forHost || forPool:
		return " with this prefix: hosts read STARTD., and servers NEGOTIATOR. and SCHEDD."
	}
	return r.explain(name)
}

func (r *reviewer) isSlotSetting(name string) bool {
	bare := withoutSlot(name)
	return slotTypeSetting().MatchString(name) ||
		r.attributes[strings.ToLower(bare)] || containsFold(r.policies, bare) || containsFold(attributeLists(), bare)
}

// whyOverruled explains the slot settings that others make void.
func (r *reviewer) whyOverruled(name string) string {
	if match := slotTypeSetting().FindStringSubmatch(name); match != nil && strings.Trim(match[2], "0") != "" {
		if count := "NUM_SLOTS_TYPE_" + match[2]; r.startd.table.Lookup(count) == nil {
			return " without " + count
		}
	}
	return ""
}

var (
	digits          = lazy.Regexp(`\d+`)
	securitySetting = lazy.Regexp(`(?i)^(SEC_|AUTH_|GSI_|KERBEROS_|TRUST_DOMAIN)`)
	addressSetting  = lazy.Regexp(`(?i)^(CONDOR_HOST|COLLECTOR_HOST|NEGOTIATOR_HOST|NETWORK_INTERFACE|(IN_|OUT_)?(LOW|HIGH)PORT)$`)
	resourceSetting = lazy.Regexp(`(?i)^MACHINE_RESOURCE_INVENTORY_[^g]`)
	launcherSetting = lazy.Regexp(`(?i)^(MPI_CONDOR_RSH_PATH|CONDOR_SSHD|CONDOR_SSH_KEYGEN)$`)
)

func (r *reviewer) explain(name string) string {
	switch {
	case securitySetting().MatchString(name):
		return ": " + reasonTokens
	case addressSetting().MatchString(name):
		return ": addresses are given with --listen and --server"
	case launcherSetting().MatchString(name):
		return ": Roost starts MPI ranks itself"
	case resourceSetting().MatchString(name):
		return ": give a count or a list of ids in MACHINE_RESOURCE_<name>"
	case strings.EqualFold(name, "DAEMON_LIST"), containsFold(subsystems(), name):
		return ": " + reasonRoles
	}
	return ": nothing in Roost reads it" + r.suggest(name)
}

func (r *reviewer) suggest(name string) string {
	known := slices.Concat(r.pool, r.host, r.file)
	if n := digits().FindString(name); n != "" {
		known = append(known, "SLOT_TYPE_"+n, "NUM_SLOTS_TYPE_"+n, "SLOT_TYPE_"+n+"_PARTITIONABLE")
	}
	// Only the last word is compared, or MAX_FOO_LIST would pass for a limit.
	if i := strings.LastIndexByte(name, '_'); i > 0 && macro.Suggest(name[i+1:], []string{"LIMIT"}) != "" {
		known = append(known, name[:i]+"_LIMIT")
	}
	return didYouMean(name, known)
}
