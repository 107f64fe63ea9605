// Package manual uses the Go names that the manual of fe8a05d shows, with the
// types that they had. It stands for users' programs, so it is never edited.
package manual

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"net"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/sdk"
)

type client interface {
	Submit(context.Context, api.JobSpec, ...sdk.SubmitOption) (api.Submitted, error)
	SubmitCluster(context.Context, api.ClusterSpec, ...sdk.SubmitOption) (api.Submitted, error)

	Jobs(context.Context, sdk.JobFilter, ...sdk.ReadOption) iter.Seq2[api.Job, error]
	Job(context.Context, events.JobID, ...sdk.ReadOption) (api.Job, error)
	Why(context.Context, events.JobID, ...sdk.ReadOption) (api.Why, error)
	Output(context.Context, events.JobID, io.Writer, sdk.OutputOptions) (int64, error)
	Outputs(context.Context, events.JobID) ([]api.OutputFile, error)
	Clusters(context.Context, sdk.ClusterFilter, ...sdk.ReadOption) iter.Seq2[api.Cluster, error]
	Cluster(context.Context, events.ClusterID, ...sdk.ReadOption) (api.Cluster, error)

	Hold(context.Context, events.Target, string) (api.Changed, error)
	Release(context.Context, events.Target, string) (api.Changed, error)
	Remove(context.Context, events.Target, string) (api.Changed, error)
	Edit(context.Context, events.Target, api.JobEdit) (api.Changed, error)

	Wait(context.Context, events.ClusterID) (api.Cluster, error)
	WaitJob(context.Context, events.JobID) (api.Job, error)

	Events(context.Context, sdk.EventFilter) iter.Seq2[events.Event, error]
	Follow(context.Context, sdk.EventFilter) iter.Seq2[events.Event, error]
	Seq(context.Context) (events.Seq, error)

	Hosts(context.Context, ...sdk.ReadOption) iter.Seq2[api.Host, error]
	Host(context.Context, events.HostName, ...sdk.ReadOption) (api.Host, error)
	Slots(context.Context, sdk.SlotFilter, ...sdk.ReadOption) iter.Seq2[api.Slot, error]
	Drain(context.Context, events.HostName, api.Drain) (api.Host, error)
	Undrain(context.Context, events.HostName) (api.Host, error)
	RemoveHost(context.Context, events.HostName) error

	Limits(context.Context, ...sdk.ReadOption) iter.Seq2[api.Limit, error]
	SetLimit(context.Context, events.LimitName, events.Amount) (api.Limit, error)
	Users(context.Context, ...sdk.ReadOption) iter.Seq2[api.User, error]
	SetFactor(context.Context, events.UserName, float64) (api.User, error)
	PoolConfig(context.Context) (events.PoolConfig, error)

	WhoAmI(context.Context) (api.Identity, error)
	CreateToken(context.Context, api.TokenRequest) (api.Token, error)
	Tokens(context.Context) iter.Seq2[api.Token, error]
	RevokeToken(context.Context, events.TokenID) error
	Ready(context.Context) error

	Export(context.Context) (io.ReadCloser, error)
	Usage(context.Context, sdk.UsageFilter) (api.UsageReport, error)
	Backup(context.Context) (io.ReadCloser, error)
}

var _ client = (*sdk.Client)(nil)

func connect() (*sdk.Client, error) {
	return sdk.New(sdk.Config{
		URLs: []string{"unix:///run/roost/roost.sock"}, Token: "", CAFile: "", Dial: new(net.Dialer).DialContext, Logger: slog.Default(),
	})
}

func submit(ctx context.Context) error {
	client, err := sdk.FromEnv()
	if err != nil {
		return err
	}
	submitted, _ := client.Submit(ctx, api.JobSpec{Executable: "/bin/echo", Arguments: []string{"$(Process)"}, Count: 100}, sdk.IdempotencyKey("sweep-march"))
	cluster, _ := client.Wait(ctx, submitted.Cluster)
	fmt.Println(cluster.Failed, "of", cluster.Total, "failed")
	_, _ = client.Hold(ctx, submitted.First.Target(), "")
	_, err = client.Release(ctx, submitted.Cluster.Target(), "")
	return err
}

func submitFile(ctx context.Context, client *sdk.Client, text io.Reader) error {
	parsed, err := submitfile.Parse("job.sub", text, submitfile.Options{})
	if err == nil {
		_, err = client.SubmitCluster(ctx, parsed.Cluster)
	}
	return err
}

func read(ctx context.Context, client *sdk.Client, lastTuesday time.Time, last events.Seq) ([]api.Slot, error) {
	for job := range client.Jobs(ctx, sdk.JobFilter{Owner: "alice"}, sdk.At(lastTuesday)) {
		fmt.Println(job.ID, job.State)
	}
	for event, err := range client.Follow(ctx, sdk.EventFilter{After: last}) {
		if unknown := new(*events.UnknownTypeError); errors.As(err, unknown) {
			continue
		}
		if done, ok := event.Data.(*events.JobCompleted); ok {
			fmt.Println(done.Job, "exited with", done.Code)
		}
		last = event.Seq
	}
	return sdk.Collect(client.Slots(ctx, sdk.SlotFilter{}, sdk.AtSeq(last), sdk.WithAd()))
}

func explain(err error) string {
	for _, kind := range []error{sdk.ErrInvalid, sdk.ErrUnauthorized, sdk.ErrForbidden, sdk.ErrNotFound, sdk.ErrConflict, sdk.ErrUnavailable, sdk.ErrFull} {
		var problem *api.Problem
		if errors.Is(err, kind) && errors.As(err, &problem) {
			return problem.Field
		}
	}
	return ""
}

func audit(export io.Reader) error {
	return journal.ReadExport(export, func(commit *journal.Commit) error {
		all, err := commit.Events()
		for _, event := range all {
			fmt.Println(event.Seq, event.Type)
		}
		return err
	})
}
