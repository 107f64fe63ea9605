package sdk

import (
	"errors"
	"net/http"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

func TestTextThatIsNotUTF8IsNeverSent(t *testing.T) {
	client := clientOf(t, func(http.ResponseWriter, *http.Request) { t.Error("it was sent") })
	latin1 := "caf\xe9"
	refused := func(err error, field string) {
		t.Helper()
		if problem, ok := errors.AsType[*api.Problem](err); !ok || !errors.Is(err, ErrInvalid) || problem.Field != field {
			t.Errorf("got %v, want a fault in %s", err, field)
		}
	}
	for field, spec := range map[string]api.JobSpec{
		"arguments[1]":           {Arguments: []string{"caf\ufffd", latin1}},
		"environment.A":          {Environment: map[string]string{"A": latin1}},
		"transfer_output_remaps": {TransferOutputRemaps: map[string]string{latin1: "a"}},
		"initial_dir":            {InitialDir: latin1},
	} {
		_, err := client.Submit(t.Context(), spec)
		refused(err, field)
		_, err = client.SubmitCluster(t.Context(), api.ClusterSpec{Jobs: []api.JobSpec{{}, spec}})
		refused(err, "jobs[1]."+field)
	}
	_, err := client.Edit(t.Context(), events.ClusterID(1).Target(), api.JobEdit{Output: &latin1})
	refused(err, "output")
}
