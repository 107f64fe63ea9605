package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/internal/macro"
)

// Setting is the name of one of DAGMan's settings.
type Setting string

// The settings that a command line can give.
const (
	MaxJobs              Setting = "DAGMAN_MAX_JOBS_SUBMITTED"
	MaxIdle              Setting = "DAGMAN_MAX_JOBS_IDLE"
	MaxPre               Setting = "DAGMAN_MAX_PRE_SCRIPTS"
	MaxPost              Setting = "DAGMAN_MAX_POST_SCRIPTS"
	Priority             Setting = "DAGMAN_DEFAULT_PRIORITY"
	AlwaysRunPost        Setting = "DAGMAN_ALWAYS_RUN_POST"
	AutoRescue           Setting = "DAGMAN_AUTO_RESCUE"
	SuppressNotification Setting = "DAGMAN_SUPPRESS_NOTIFICATION"
)

const (
	settingPrefix = "DAGMAN_"
	// variablePrefix makes a variable of the environment a setting.
	variablePrefix = "_CONDOR_"

	// withoutEffect are the settings that only tune DAGMan's own machinery.
	withoutEffect = `USE_STRICT USE_OLD_FILE_PARSER STARTUP_CYCLE_DETECT USE_SHARED_PORT DISABLE_PORT USE_DIRECT_SUBMIT
		PRODUCE_JOB_CREDENTIALS USE_JOIN_NODES NODE_RECORD_INFO METRICS_FILE_VERSION REPORT_GRAPH_METRICS MAX_HOLD_SCRIPTS
		DISABLE_ADMIN_THROTTLE_LIMITING REMOVE_JOBS_AFTER_LIMIT_CHANGE USER_LOG_SCAN_INTERVAL MAX_SUBMITS_PER_INTERVAL
		MAX_SUBMIT_ATTEMPTS RETRY_SUBMIT_FIRST HOLD_CLAIM_TIME REMOVE_NODE_JOBS AGGRESSIVE_SUBMIT ABORT_ON_SCARY_SUBMIT
		DEFAULT_NODE_LOG LOG_ON_NFS_IS_ERROR ALLOW_EVENTS DEBUG VERBOSITY DEBUG_CACHE_ENABLE DEBUG_CACHE_SIZE
		PENDING_REPORT_INTERVAL CHECK_QUEUE_INTERVAL QUEUE_UPDATE_INTERVAL PRINT_JOB_TABLE_INTERVAL WRITE_PARTIAL_RESCUE
		ALLOW_ANY_NODE_NAME_CHARACTERS`
)

// settings say how a workflow runs. A limit of 0 is none.
type settings struct {
	// maxJobs limits the nodes that have jobs in the queue, and maxPre and maxPost the scripts that run.
	maxJobs, maxPre, maxPost int
	// No node is submitted while maxIdle jobs wait, or for submitDelay seconds after another.
	maxIdle, submitDelay int
	// maxHolds is how often a node's jobs may be held before they are removed.
	maxHolds int
	// priority is added to each node's.
	priority int
	// maxRescue is the highest number of a rescue file. With 0 there are none.
	maxRescue int

	autoRescue, alwaysRunPost, depthFirst, retryFirst, appendVars, oneJobEach, suppressLogs, suppressMail bool
}

// readers has, for each setting that Roost knows, what takes its value.
func (s *settings) readers() map[Setting]func(string) error {
	count := func(into *int) func(string) error { return wholeNumber(into, 0) }
	return map[Setting]func(string) error{
		MaxJobs: count(&s.maxJobs), MaxIdle: count(&s.maxIdle), MaxPre: count(&s.maxPre), MaxPost: count(&s.maxPost),
		Priority: wholeNumber(&s.priority, -largest), AlwaysRunPost: truth(&s.alwaysRunPost), AutoRescue: truth(&s.autoRescue),
		SuppressNotification: truth(&s.suppressMail),

		"DAGMAN_SUBMIT_DELAY":        count(&s.submitDelay),
		"DAGMAN_MAX_JOB_HOLDS":       count(&s.maxHolds),
		"DAGMAN_MAX_RESCUE_NUM":      count(&s.maxRescue),
		"DAGMAN_SUBMIT_DEPTH_FIRST":  truth(&s.depthFirst),
		"DAGMAN_RETRY_NODE_FIRST":    truth(&s.retryFirst),
		"DAGMAN_DEFAULT_APPEND_VARS": truth(&s.appendVars),
		"DAGMAN_PROHIBIT_MULTI_JOBS": truth(&s.oneJobEach),
		"DAGMAN_SUPPRESS_JOB_LOGS":   truth(&s.suppressLogs),

		"DAGMAN_ABORT_DUPLICATES":           always(true),
		"DAGMAN_GENERATE_SUBDAG_SUBMITS":    always(true),
		"DAGMAN_MUNGE_NODE_NAMES":           always(true),
		"DAGMAN_REMOVE_JOB_LIST_ON_FAILURE": always(true),
		"DAGMAN_RESET_RETRIES_UPON_RESCUE":  always(true),
		"DAGMAN_PUT_FAILED_JOBS_ON_HOLD":    always(false),
	}
}

func wholeNumber(into *int, least int64) func(string) error {
	return func(text string) error {
		if expr, err := classad.Parse(text); err == nil {
			value := expr.Eval(new(classad.Env))
			if n, _ := value.Int(); value.Kind() == classad.KindInt && n >= least && n <= largest {
				*into = int(n)
				return nil
			}
		}
		return fmt.Errorf("%q is not a whole number from %d to %d", macro.Excerpt(text), least, largest)
	}
}

func truth(into *bool) func(string) error {
	return func(text string) error {
		value, ok := macro.Bool(text)
		if !ok && text != "0" && text != "1" {
			return fmt.Errorf("%q is not true or false", macro.Excerpt(text))
		}
		*into = value || text == "1"
		return nil
	}
}

// always is a setting of which Roost has only one value.
func always(only bool) func(string) error {
	return func(text string) error {
		var value bool
		if err := truth(&value)(text); err != nil || value == only {
			return err
		}
		return fmt.Errorf("in Roost it is always %v", only)
	}
}

// set reports whether the setting has an effect.
func (s *settings) set(name Setting, value string) (effect bool, err error) {
	readers := s.readers()
	switch read, known := readers[name]; {
	case known && value == "":
		return true, nil
	case known:
		if err := read(value); err != nil {
			return false, fmt.Errorf("%s: %w", name, err)
		}
		return true, nil
	case slices.Contains(strings.Fields(withoutEffect), strings.TrimPrefix(string(name), settingPrefix)):
		return false, nil
	}
	var names []string
	for known := range readers {
		names = append(names, string(known))
	}
	slices.Sort(names)
	return false, fmt.Errorf("%s is not a setting that Roost supports%s", macro.Excerpt(string(name)), suggestion(string(name), names))
}

// settingIn returns the setting that a variable of the environment gives, if any.
func settingIn(variable string) (Setting, bool) {
	name, prefixed := strings.CutPrefix(strings.ToUpper(variable), variablePrefix)
	return Setting(name), prefixed && strings.HasPrefix(name, settingPrefix)
}

// config is the CONFIG command.
func (sc *scope) config(s *statement) {
	path := within(sc.subdir, s.word("the file"))
	if earlier := sc.configFile; earlier != "" && filepath.Clean(within(sc.dir, earlier)) != filepath.Clean(within(sc.dir, path)) {
		s.failf("a workflow has one config file, and %s is named already", earlier)
	}
	sc.configFile, sc.configLine = path, s.pos.String()
}

// configure takes the settings from the config file, then the environment of the workflow's job, then the command line.
func (g *Graph) configure(dir string, environment map[string]string, given map[Setting]string) error {
	g.settings = settings{maxPre: 20, maxPost: 20, maxRescue: largest, autoRescue: true}
	if g.configFile != "" {
		if err := g.readConfig(dir, environment); err != nil {
			return err
		}
	}
	for _, variable := range slices.Sorted(maps.Keys(environment)) {
		if name, ok := settingIn(variable); ok {
			if err := g.take("the environment's "+variable, name, environment[variable]); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := g.take("the command line", name, given[name]); err != nil {
			return err
		}
	}
	return nil
}

func (g *Graph) take(place string, name Setting, value string) error {
	effect, err := g.settings.set(name, strings.TrimSpace(value))
	if err != nil {
		return fmt.Errorf("%s: %w", place, err)
	}
	if !effect {
		g.Warnings = append(g.Warnings, fmt.Sprintf("%s: %s has no effect: it tunes a part of DAGMan that Roost does not have", place, name))
	}
	return nil
}

func (g *Graph) readConfig(dir string, environment map[string]string) error {
	table := &macro.Table{Getenv: func(name string) (string, bool) { value, ok := environment[name]; return value, ok }}
	warn := func(pos macro.Pos, text string) { g.Warnings = append(g.Warnings, fmt.Sprintf("%s: %s", pos, text)) }
	if err := (&macro.Reader{Table: table, Dir: dir, Warn: warn}).ReadFile(g.configFile); err != nil {
		if _, placed := errors.AsType[*macro.Error](err); placed {
			return err
		}
		return fmt.Errorf("%s: %s: %w", cmp.Or(g.configLine, "the command line"), g.configFile, withoutPath(err))
	}
	var others []*macro.Def
	for def := range table.All() {
		name := strings.TrimPrefix(strings.ToUpper(def.Name), "DAGMAN.")
		if !strings.HasPrefix(name, settingPrefix) {
			others = append(others, def)
			continue
		}
		value, err := table.Value(def)
		if err == nil {
			err = g.take(def.Pos.String(), Setting(name), value)
		}
		if err != nil {
			return err
		}
	}
	for _, def := range others {
		if !def.Read {
			warn(def.Pos, macro.Excerpt(def.Name)+" has no effect: it is no setting of a workflow")
		}
	}
	return nil
}
