package submitfile

import (
	"testing"

	"github.com/roost-sched/roost/internal/unhonoured"
)

func TestUnhonouredCommands(t *testing.T) {
	check(t, []example{
		{text: "notification = Never / when_to_transfer_output = ON_EXIT / stream_output = False / use_x509userproxy = false / docker_image ="},
		{text: "email_attributes = $(Item) / queue in (A, B)", jobs: "[{},{}]", warnings: []string{"job.sub:2: email_attributes = A: no effect; a mail is about a whole cluster"}},
		{text: "jar_files = a.jar", warnings: []string{"a universe that Roost does not have"}},
		{text: "+JobMaterializeLimit = 0", err: "must be 1 or more"},
		{text: `+WhenToTransferOutput = "ON_EXIT" / +WantFTOnCheckpoint = false / +CronHour = undefined`},
		{text: `+EmailAttributes = "A"`, jobs: `[{"attributes":{"EmailAttributes":"\"A\""}}]`, warnings: []string{"lists no attributes"}},
		{text: "max_job_retirement_time = 60", jobs: `[{"attributes":{"MaxJobRetirementTime":"60"}}]`},
		{text: "docker_network_type = none", err: "job.sub:2: docker_network_type = none: not supported"},
		{text: `+DockerNetworkType = "none"`, err: "job.sub:2: +DockerNetworkType"},
		{text: "queue / checkpoint_destination = a / queue", err: "job.sub:3: checkpoint_destination"},
		{text: `+Owner = "bob" / +User = undefined`, jobs: `[{"attributes":null}]`, warnings: []string{"the pool sets this attribute"}},
		{text: "skip_if_dataflow = true", err: "Roost would run the job"},
	})
}

func TestAnAttributeGetsTheAnswerOfItsCommand(t *testing.T) {
	var examples []example
	for c := range unhonoured.Commands() {
		for _, name := range []string{c.Name, "+" + c.Attribute} {
			switch e := (example{text: name + " = 7"}); {
			case len(name) < 2:
			case c.Refused:
				e.err = "job.sub:2: " + e.text + ": " + c.Objection()
				examples = append(examples, e)
			default:
				e.warnings = []string{"job.sub:2: " + e.text + ": " + c.Objection()}
				examples = append(examples, e)
			}
		}
	}
	check(t, examples)
}
