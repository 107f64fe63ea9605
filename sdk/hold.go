package sdk

import (
	"context"
	"net/http"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
)

// HoldWith is [Client.Hold] with a subcode, which expressions read as HoldReasonSubCode.
func (c *Client) HoldWith(ctx context.Context, target events.Target, hold api.HoldRequest) (api.Changed, error) {
	return answerOf[api.Changed](ctx, c, transport.Request{Method: http.MethodPost, Path: jobPath(target) + "/hold", JSON: hold, Repeatable: true})
}
