// Command sdk submits three jobs to a running pool, follows their events, and
// prints what each of them printed.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	client, err := sdk.FromEnv()
	if err != nil {
		return err
	}
	defer client.Close()

	submitted, err := client.Submit(ctx, api.JobSpec{
		Executable: "/bin/echo",
		Arguments:  []string{"hello from job $(Process)"},
		Count:      3,
	})
	if err != nil {
		return err
	}

	ends := sdk.EventFilter{Job: submitted.Cluster.Target(), Types: []events.Type{events.TypeJobCompleted}, Limit: submitted.Count}
	for event, err := range client.Follow(ctx, ends) {
		if err != nil {
			return err
		}
		if completed, ok := event.Data.(*events.JobCompleted); ok {
			fmt.Printf("%s exited with %d: ", completed.Job, completed.Code)
			if _, err := client.Output(ctx, completed.Job, os.Stdout, sdk.OutputOptions{}); err != nil {
				return err
			}
		}
	}
	return nil
}
