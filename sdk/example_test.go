package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// Submit a hundred jobs, once however often this runs, and wait for them.
func Example() { // It needs a running pool.
	ctx := context.Background()
	client, err := sdk.FromEnv()
	if err != nil {
		log.Fatal(err)
	}
	spec := api.JobSpec{Executable: "/bin/echo", Arguments: []string{"$(Process)"}, Count: 100}
	submitted, err := client.Submit(ctx, spec, sdk.IdempotencyKey("sweep-march"))
	if problem, ok := errors.AsType[*api.Problem](err); ok && errors.Is(err, sdk.ErrInvalid) {
		log.Fatalf("the field %s is wrong: %v", problem.Field, err)
	} else if err != nil {
		log.Fatal(err)
	}
	cluster, err := client.Wait(ctx, submitted.Cluster)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cluster.Failed, "of", cluster.Total, "failed")
}

// Ask why each of alice's jobs was waiting two hours ago.
func ExampleClient_Jobs() { // It needs a running pool.
	ctx := context.Background()
	client, err := sdk.FromEnv()
	if err != nil {
		log.Fatal(err)
	}
	then := sdk.At(time.Now().Add(-2 * time.Hour))
	for job, err := range client.Jobs(ctx, sdk.JobFilter{Owner: "alice", States: []events.JobState{events.Idle}}, then) {
		if err != nil {
			log.Fatal(err)
		}
		why, err := client.Why(ctx, job.ID, then)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(why.Summary)
	}
}

// Report every hold from now on.
func ExampleClient_Follow() { // It needs a running pool.
	ctx := context.Background()
	client, err := sdk.FromEnv()
	if err != nil {
		log.Fatal(err)
	}
	now, err := client.Seq(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for event, err := range client.Follow(ctx, sdk.EventFilter{After: now}) {
		if err != nil {
			log.Fatal(err)
		}
		if held, ok := event.Data.(*events.JobHeld); ok {
			fmt.Println(held.Job, "was held by", event.Actor, "because", held.Reason)
		}
	}
}
