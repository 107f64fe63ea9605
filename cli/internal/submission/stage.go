package submission

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/sdk"
)

// surroundings is how the pool's hosts stand to the submitter's files.
type surroundings struct {
	// near says that an agent sees them, home that one handles them for other hosts, and foreign that a host with slots does not see them.
	near, home, foreign bool
}

// stage uploads a cluster's inputs, unless every host sees them anyway, and
// names them in the spec. It reports whether no agent could write outputs back.
func stage(ctx context.Context, client *sdk.Client, spec *api.ClusterSpec) (stranded bool, err error) {
	if !slices.ContainsFunc(spec.Jobs, func(entry api.JobSpec) bool { return mayTravel(new(entry.Over(&spec.Common))) }) {
		return false, nil
	}
	pool, err := survey(ctx, client, &spec.Common)
	if err != nil || pool.near && !pool.foreign {
		return false, err
	}
	u := &uploader{client: client, owner: cmp.Or(spec.Common.Owner, spec.Jobs[0].Owner), mustRead: !pool.home}
	return pool.foreign && !pool.home && path.IsAbs(cmp.Or(spec.Common.InitialDir, spec.Jobs[0].InitialDir)), u.cluster(ctx, spec)
}

func mayTravel(spec *api.JobSpec) bool {
	return spec.ShouldTransferFiles != events.TransferNever && spec.Universe != events.Local &&
		(spec.InitialDir != "" || len(manifest.Sources(spec)) > 0)
}

// survey finds the submitter's domain as the pool will.
func survey(ctx context.Context, client *sdk.Client, spec *api.JobSpec) (pool surroundings, err error) {
	hosts, err := sdk.Collect(client.Hosts(ctx))
	if err != nil {
		return pool, err
	}
	owner := spec.Owner
	if owner == "" && slices.ContainsFunc(hosts, func(h api.Host) bool { return h.Account != "" }) {
		me, err := client.WhoAmI(ctx)
		if owner = me.Name; err != nil {
			return pool, err
		}
	}
	var neighbours manifest.Neighbours
	for i := range hosts {
		if h := &hosts[i]; h.Machine == spec.SubmitHost {
			neighbours.Add(h.Machine, h.FilesystemDomain, h.CPUs > 0, manifest.Handles(h.Account, owner))
		}
	}
	domain := cmp.Or(spec.FilesystemDomain, neighbours.Domain())
	if domain == "" {
		config, err := client.PoolConfig(ctx)
		if err != nil {
			return pool, err
		}
		domain = cmp.Or(config.FilesystemDomain, spec.SubmitHost)
	}
	for i := range hosts {
		h := &hosts[i]
		near := h.FilesystemDomain == domain && h.State != api.Absent
		pool.near, pool.home = pool.near || near, pool.home || near && manifest.Handles(h.Account, owner)
		pool.foreign = pool.foreign || h.FilesystemDomain != domain && h.CPUs > 0
	}
	return pool, nil
}
