// Package submission is the one way by which commands queue jobs. It adds to a
// spec what only the submitting machine knows, uploads inputs, sends it, and warns of jobs that
// can never run.
package submission

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// Options say how to submit.
type Options struct {
	// IdempotencyKey, if set, makes a repeat of the submission queue nothing.
	IdempotencyKey string
	// InPlace says that the paths are those of whichever host runs the jobs, so that no file travels.
	InPlace bool
	// Warn, if set, is told of each kind of job that the pool as it is can never run.
	Warn func(api.Why)
	// Stranded, if set, is told if no agent is there to write the jobs' outputs to this machine.
	Stranded func(api.Submitted)
}

// Submit queues a cluster whose paths were written on this machine.
func Submit(ctx context.Context, client *sdk.Client, spec api.ClusterSpec, options Options) (api.Submitted, error) {
	spec.Common.Umask = cmp.Or(spec.Common.Umask, ownUmask())
	var stranded bool
	if !options.InPlace {
		err := originate(&spec.Common)
		if err == nil {
			stranded, err = stage(ctx, client, &spec)
		}
		if err != nil {
			return api.Submitted{}, err
		}
	}
	submitted, err := client.SubmitCluster(ctx, spec, sdk.IdempotencyKey(options.IdempotencyKey))
	if err == nil && options.Warn != nil {
		warnOfHopeless(ctx, client, submitted.Cluster, KindsOf(&spec), options.Warn)
	}
	if err == nil && stranded && options.Stranded != nil {
		options.Stranded(submitted)
	}
	return submitted, err
}

// ownUmask reads what the system call would have to change, under the feet of other goroutines.
func ownUmask() events.Umask {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "\nUmask:\t")
	mask, _, _ := strings.Cut(rest, "\n")
	return events.Umask(mask)
}

// Origin returns this machine's name and, if the user has set it, its filesystem domain.
func Origin() (host, domain string, err error) {
	if host, err = os.Hostname(); err != nil {
		return "", "", fmt.Errorf("naming this machine: %w", err)
	}
	return host, os.Getenv("ROOST_FILESYSTEM_DOMAIN"), nil
}

func originate(spec *api.JobSpec) error {
	host, domain, err := Origin()
	spec.SubmitHost, spec.FilesystemDomain = cmp.Or(spec.SubmitHost, host), cmp.Or(spec.FilesystemDomain, domain)
	return err
}

// Shared reports whether every host with slots sees this machine's files.
func Shared(ctx context.Context, client *sdk.Client) (bool, error) {
	var here api.JobSpec
	if err := originate(&here); err != nil {
		return false, err
	}
	pool, err := survey(ctx, client, &here)
	return pool.home && !pool.foreign, err
}
