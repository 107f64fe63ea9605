package condor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// drain is condor_drain.
type drain struct {
	*call
	request api.Drain
	checks  constraints
	cancel  bool
}

func declareDrain(c *call, flags *flagSet) action {
	d := &drain{call: c}
	flags.when("g|raceful", "let the jobs finish (the default)", func() { d.request.Evict = false })
	flags.toggle("q|uick", "evict the jobs, with their time to save their work", &d.request.Evict)
	flags.text("rea|son", "TEXT", "what the host's status shows", &d.request.Reason)
	flags.toggle("ca|ncel", "let the host take jobs again", &d.cancel)
	flags.on("ch|eck", "EXPR", "do nothing unless this is true of each of the host's slots", func(operands []string) error {
		t, err := parseTerm(operands[0])
		if err == nil {
			d.checks = append(d.checks, t.expr.String())
		}
		return err
	})
	return d.run
}

// hostOf takes the name of a host, or of one of its slots.
func hostOf(word string) events.HostName {
	if slot, host, ok := strings.Cut(word, "@"); ok && strings.HasPrefix(slot, "slot") {
		return events.HostName(host)
	}
	return events.HostName(word)
}

func (d *drain) run(ctx context.Context, words []string) error {
	if len(words) != 1 {
		d.warnf("ERROR: must specify one target machine")
		return exitStatus(2)
	}
	if d.cancel && (d.request != api.Drain{} || len(d.checks) > 0) {
		return errors.New("-cancel goes with no other option")
	}
	if err := d.connect(); err != nil {
		return err
	}
	host := hostOf(words[0])
	if d.cancel {
		_, err := d.client.Undrain(ctx, host)
		if err == nil {
			d.sayf("Sent request to cancel draining on %s", host)
		}
		return err
	}
	if err := d.check(ctx, host); err != nil {
		return err
	}
	d.request.Reason = cmp.Or(d.request.Reason, "by command")
	_, err := d.client.Drain(ctx, host, d.request)
	if err == nil {
		d.sayf("Sent request to drain the startd <%s:0> with %[1]s.", host)
	}
	return err
}

func (d *drain) check(ctx context.Context, host events.HostName) error {
	if len(d.checks) == 0 {
		return nil
	}
	for slot, err := range d.client.Slots(ctx, sdk.SlotFilter{Host: host, Constraint: "(" + d.checks.and() + ") =!= true"}) {
		return cmp.Or(err, fmt.Errorf("-check is not true of %s, so nothing is drained", slot.Name))
	}
	return nil
}
