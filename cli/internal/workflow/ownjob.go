package workflow

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/events"
)

// amend applies submit commands to the workflow's own job.
func (w *Workflow) amend(lines, environ []string) error {
	const description = "universe = local\nexecutable = " + RunCommand + "\nskip_filechecks = true\nqueue"
	var specs [2]api.JobSpec
	for i, appended := range [][]string{nil, lines} {
		parsed, err := submitfile.Parse("the workflow's job", strings.NewReader(description),
			submitfile.Options{Dir: w.Job.InitialDir, Environ: environ, Append: appended})
		if err != nil {
			return err
		}
		for _, warning := range parsed.Warnings {
			w.Warnings = append(w.Warnings, warning.String())
		}
		specs[i] = parsed.Cluster.Jobs[0].Over(&parsed.Cluster.Common)
	}
	var changes api.JobSpec
	for f := range events.Fields() {
		value := f.In(&specs[1])
		if reflect.DeepEqual(f.In(&specs[0]).Interface(), value.Interface()) {
			continue
		}
		if slices.Contains([]string{"executable", "arguments", "universe", "initial_dir", "count", "machine_count"}, f.Name) {
			command, _, _ := strings.Cut(cmp.Or(f.Commands, f.Name), " ")
			return fmt.Errorf("the workflow's own job needs its %s as it is", command)
		}
		f.In(&changes).Set(value)
	}
	w.Job = changes.Over(&w.Job)
	return nil
}

// needsExtras reports whether the runner of release fe8a05d would refuse something, or pass it over.
func (g *Graph) needsExtras(environment map[string]string, options *Options) bool {
	known := []Setting{MaxJobs, MaxPre, MaxPost, Priority, AlwaysRunPost}
	for name := range options.given {
		if !slices.Contains(known, name) {
			return true
		}
	}
	for variable := range environment {
		if _, ok := settingIn(variable); ok {
			return true
		}
	}
	return options.RescueFrom != 0 || options.UseDagDir || len(options.More)+len(g.Services) > 0 ||
		g.configFile != "" || g.statusFile != nil || g.dotFile != nil || g.stateLog != ""
}
