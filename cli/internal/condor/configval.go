package condor

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// configVal is condor_config_val.
type configVal struct {
	*call
	file string
	// pool has the settings that the running pool decides by, if they are asked for.
	pool map[string]string
}

func declareConfigVal(c *call, flags *flagSet) action {
	v := &configVal{call: c, file: os.Getenv("CONDOR_CONFIG")}
	var askPool bool
	flags.text("root-config", "FILE", "the config file (default $CONDOR_CONFIG)", &v.file)
	flags.toggle("sch|edd neg|otiator col|lector", "prefer the running pool's value to the file's", &askPool)
	return func(ctx context.Context, names []string) error {
		if len(names) == 0 {
			return errors.New("name a setting")
		}
		if askPool || v.file == "" {
			// Without a file or a pool there are still the defaults.
			if err := v.askPool(ctx); err != nil && (askPool || !errors.Is(err, sdk.ErrUnavailable)) {
				return err
			}
		}
		return v.print(names)
	}
}

func (v *configVal) askPool(ctx context.Context) error {
	if err := v.connect(); err != nil {
		return err
	}
	config, err := v.client.PoolConfig(ctx)
	if err != nil {
		return err
	}
	v.pool = map[string]string{}
	set := func(name string, n float64) { v.pool[strings.ToUpper(name)] = strconv.FormatFloat(n, 'f', -1, 64) }
	for name, seconds := range map[string]events.Seconds{
		"CLAIM_WORKLIFE": config.ClaimWorklife, "UNUSED_CLAIM_TIMEOUT": config.UnusedClaimTimeout,
		"PRIORITY_HALFLIFE": config.PriorityHalflife, "JOB_DEFAULT_LEASE_DURATION": config.JobLease,
	} {
		set(name, float64(seconds))
	}
	set("DEFAULT_PRIO_FACTOR", config.DefaultPrioFactor)
	for family, size := range config.LimitDefaults {
		set(strings.TrimSuffix("CONCURRENCY_LIMIT_DEFAULT_"+string(family), "_"), float64(size))
	}
	limits, err := sdk.Collect(v.client.Limits(ctx))
	for _, limit := range limits {
		if limit.Limit != nil {
			set(string(limit.Name)+"_LIMIT", float64(*limit.Limit))
		}
	}
	return err
}

func (v *configVal) print(names []string) (failure error) {
	for _, name := range names {
		value, defined := v.pool[strings.ToUpper(name)]
		if !defined {
			var err error
			if value, defined, err = v.Setting(v.file, name); err != nil {
				return err
			}
		}
		if !defined {
			v.warnf("Not defined: %s", name)
			failure = errReported
			continue
		}
		for line := range strings.SplitSeq(value, "\n") {
			v.sayf("%s", strings.ReplaceAll(line, "\t", " "))
		}
	}
	return failure
}
