package config

import (
	"fmt"
	"math"
	"strings"

	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
)

const (
	requirementPrefix = "SUBMIT_REQUIREMENT_"
	transformPrefix   = "JOB_TRANSFORM_"
	periodicPrefix    = "SYSTEM_PERIODIC_"
	defaultPrefix     = "JOB_DEFAULT_REQUEST"
)

// admission reads the rules for what may be queued.
func (v *view) admission() events.Admission {
	a := events.Admission{MaxJobsPerOwner: v.jobLimit("MAX_JOBS_PER_OWNER"), MaxJobsPerSubmission: v.jobLimit("MAX_JOBS_PER_SUBMISSION")}
	a.AllowWrite, a.DenyWrite = v.writers()
	transforms := []events.Transform{v.submitAttributes(), v.defaultRequests(), v.transferLimits()}
	for _, setting := range v.listed(transformPrefix) {
		transforms = append(transforms, v.transform(setting))
	}
	for _, t := range transforms {
		if len(t.Steps) > 0 {
			a.Transforms = append(a.Transforms, t)
		}
	}
	for _, setting := range v.listed(requirementPrefix) {
		a.Requirements = append(a.Requirements, events.SubmitRequirement{
			Setting: setting, Expression: v.jobExpression(setting), Reason: v.jobExpression(setting + "_REASON"), Warns: v.boolean(setting+"_IS_WARNING", false),
		})
	}
	return a
}

func (v *view) jobLimit(setting string) *int {
	if _, def := v.own(setting); def == nil {
		return nil
	}
	return new(int(v.number(setting, 0, between(0, math.MaxInt32))))
}

func (v *view) jobExpression(setting string) events.Expression {
	text, _ := v.expression(setting)
	return events.Expression(text)
}

// listed returns the settings that a list such as JOB_TRANSFORM_NAMES names.
func (v *view) listed(prefix string) (settings []string) {
	text, def := v.text(prefix + "NAMES")
	for _, name := range splitList(text) {
		switch defined := v.table.Lookup(prefix + name); {
		case defined == nil || strings.EqualFold(name, "NAMES"):
			v.failf(def, "it lists %s, and nothing defines %s", macro.Excerpt(name), macro.Excerpt(prefix+name))
		// An empty value is how a later file turns a rule off.
		case strings.TrimSpace(defined.Raw) == "":
			defined.Read = true
		case !containsFold(settings, prefix+name):
			settings = append(settings, prefix+name)
		}
	}
	return settings
}

// submitAttributes gives jobs the attributes of SUBMIT_ATTRS that they do not have.
func (v *view) submitAttributes() events.Transform {
	t := events.Transform{Setting: "SUBMIT_ATTRS"}
	for _, list := range []string{"SUBMIT_ATTRS", "SUBMIT_EXPRS", "SYSTEM_SUBMIT_ATTRS"} {
		text, def := v.text(list)
		for _, name := range splitList(text) {
			name = strings.TrimPrefix(name, "+")
			step := events.TransformStep{Action: events.ActionDefault, Attribute: name, Value: v.jobExpression(name)}
			if step.Value == "" {
				v.warn(def.Pos, fmt.Sprintf("%s lists %s, which nothing defines", list, macro.Excerpt(name)))
			} else if err := checkStep(step); err != nil {
				v.failf(def, "%v", err)
			} else {
				t.Steps = append(t.Steps, step)
			}
		}
	}
	return t
}

// defaultRequests reads JOB_DEFAULT_REQUESTMEMORY and the like, as the submit commands.
func (v *view) defaultRequests() events.Transform {
	t := events.Transform{Setting: defaultPrefix + "*"}
	for _, r := range events.StandardResources() {
		text, def := v.own(defaultPrefix + string(r.Name))
		if def == nil {
			continue
		}
		var edit events.JobEdit
		if err := submitfile.Edit(&edit, r.Command(), text, submitfile.Options{Confined: true}); err != nil {
			v.failf(def, "%v", err)
			continue
		}
		spec := new(events.JobSpec).Edited(&edit)
		value := events.Expression(fmt.Sprint(spec.Requests().Amount(r.Name)))
		for name, expr := range spec.RequestExpressions() {
			if name == r.Name && *expr != "" {
				// HTCondor's own defaults read what a job has used, which is undefined at first.
				value = events.Expression(fmt.Sprintf("(%s) ?: %d", *expr, r.Default))
			}
		}
		t.Steps = append(t.Steps, events.TransformStep{Action: events.ActionDefault, Attribute: "Request" + r.Attribute, Value: value})
	}
	return t
}

// transferLimits reads MAX_TRANSFER_INPUT_MB and its like, over which a job's own limit wins, as in HTCondor.
func (v *view) transferLimits() events.Transform {
	t := events.Transform{Setting: "MAX_TRANSFER_*_MB"}
	for _, f := range []*events.Field{events.FieldNamed("max_transfer_input_mb"), events.FieldNamed("max_transfer_output_mb")} {
		setting := strings.ToUpper(f.Name)
		text, expr := v.expression(setting)
		if expr == nil {
			continue
		}
		if value, constant := expr.Constant(); constant {
			if limit, ok := value.Number(); ok && limit < 0 {
				continue
			} else if !ok || limit < 1 || limit > float64(f.Most) {
				_, def := v.text(setting)
				v.failf(def, "%q is not a number of MiB from 1 to %d, or -1 for no limit", macro.Excerpt(text), f.Most)
			}
		}
		t.Steps = append(t.Steps, events.TransformStep{
			Action: events.ActionDefault, Attribute: f.Attributes, Value: events.Expression("int((" + text + ") ?: -1)"),
		})
	}
	return t
}

// periodicRules reads SYSTEM_PERIODIC_HOLD and the like, each followed by those that its _NAMES lists.
func (v *view) periodicRules() (rules []events.PeriodicRule) {
	for _, action := range []events.PeriodicAction{events.PeriodicRemove, events.PeriodicHold, events.PeriodicRelease} {
		plain := periodicPrefix + strings.ToUpper(string(action))
		for _, setting := range append([]string{plain}, v.listed(plain+"_")...) {
			rule := events.PeriodicRule{Setting: setting, Action: action, Expression: v.jobExpression(setting), Reason: v.jobExpression(setting + "_REASON")}
			if action == events.PeriodicHold {
				rule.Subcode = v.jobExpression(setting + "_SUBCODE")
			}
			if rule.Expression != "" && !strings.EqualFold(string(rule.Expression), "false") {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}
