package execute

import (
	"context"
	"path"
	"time"

	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// lastStream is how long the end of a stream may take, since all of it follows with the outputs.
const lastStream = 2 * time.Second

// startStreaming has what a job on copies prints written to its files as it runs. One in place does so anyway.
func (j *Job) startStreaming(context.Context) error {
	spec := &j.run.Task.Spec
	if j.sandbox == nil || !spec.StreamOutput && !spec.StreamError {
		return nil
	}
	stdout, stderr := manifest.Printed(spec)
	merged := path.Clean(stdout) == path.Clean(stderr)
	wanted := [2]bool{stdout != "" && (spec.StreamOutput || merged), stderr != "" && spec.StreamError && !merged}
	ctx, cancel := context.WithCancel(context.Background())
	j.cancelStreaming = cancel
	for i, stream := range hostapi.Streams() {
		if wanted[i] {
			file := j.spooled[i]
			j.streaming.Go(func() { j.runner.mover.Stream(ctx, j.run.ID, stream, file, j.Gone()) })
		}
	}
	return nil
}

// finishStreaming lets whoever follows the file see its end, before the whole takes its place.
func (j *Job) finishStreaming(context.Context, *Ending) {
	if j.cancelStreaming != nil {
		defer time.AfterFunc(lastStream, j.cancelStreaming).Stop()
		j.streaming.Wait()
	}
}

func (j *Job) stopStreaming() {
	if j.cancelStreaming != nil {
		j.cancelStreaming()
		j.streaming.Wait()
	}
}
