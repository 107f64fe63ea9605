package submitfile

import "testing"

func TestUnhonouredCommands(t *testing.T) {
	check(t, []example{
		{text: "notification = Never / when_to_transfer_output = ON_EXIT / stream_output = False / use_x509userproxy = false / docker_image ="},
		{text: "notification = $(Item) / queue in (Always, Error)", jobs: "[{},{}]", warnings: []string{"job.sub:2: notification = Always: no effect; Roost sends no mail"}},
		{text: "gpus_minimum_memory = 8G / jar_files = a.jar", warnings: []string{"does not know their kind", "a universe that Roost does not have"}},
		{text: "container_image = a.sif", err: "job.sub:2: container_image = a.sif: not supported"},
		{text: `+SingularityImage = "/a.sif"`, err: "job.sub:2: +SingularityImage"},
		{text: "queue / deferral_time = 1 / queue", err: "job.sub:3: deferral_time"},
		{text: `+Owner = "bob" / +User = undefined`, jobs: `[{"attributes":null}]`, warnings: []string{"the pool sets this attribute"}},
		{text: "noop_job = true", err: "Roost would run the job"},
	})
}
