package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/submitfile"
)

// placeholder is the executable of a description that has none of its own.
const placeholder = "/placeholder"

// readSettings reads "name=value" commands of a submit file that were typed as
// arguments. What a file would only be warned of is an error here.
func readSettings(settings ...string) (api.JobSpec, error) {
	for _, setting := range settings {
		if !strings.Contains(setting, "=") || strings.ContainsAny(setting, "\r\n") {
			return api.JobSpec{}, fmt.Errorf("%q is not one name=value", setting)
		}
	}
	description := "executable = " + placeholder + "\nskip_filechecks = true\nqueue\n"
	parsed, err := submitfile.Parse("arguments", strings.NewReader(description), submitfile.Options{Append: settings})
	if fault, ok := errors.AsType[*submitfile.Error](err); ok {
		return api.JobSpec{}, fault.Err
	} else if err != nil {
		return api.JobSpec{}, err
	}
	if doubt, ok := parsed.Doubt(); ok {
		return api.JobSpec{}, errors.New(doubt.Text)
	}
	return parsed.Cluster.Jobs[0].Over(&parsed.Cluster.Common), nil
}
