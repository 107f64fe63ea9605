package routing

import (
	"fmt"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
)

type hidden struct {
	Name string `query:"name"`
}

func TestAnInputThatWouldBeBoundWronglyStopsTheServer(t *testing.T) {
	t.Parallel()
	op := Operation{Pattern: "GET /x"}
	for want, route := range map[string]Route{
		"export the struct": Streams(op, func(*Call, *struct{ hidden }) error { return nil }),
		"routing.Text": Streams(op, func(*Call, *struct {
			After cursor `query:"after"`
		}) error {
			return nil
		}),
		"a body tag": Streams(op, func(*Call, *struct{ Body api.Reason }) error { return nil }),
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("the panic is %s", got)
				}
			}()
			newSchemas().register(&route)
		})
	}
}
