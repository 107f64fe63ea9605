package sdk

import (
	"context"
	"net/http"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
)

// reloadTime is how long a config file may take to be read, with the commands that it includes.
const reloadTime = 10 * time.Second

// Reload has every server read its config file again, as SIGHUP does.
func (c *Client) Reload(ctx context.Context) (api.Reloaded, error) {
	return answerOf[api.Reloaded](ctx, c, transport.Request{Method: http.MethodPost, Path: "/v1/reload", Wait: reloadTime})
}

// ReloadHost does so for a host's agent. A bad file gives [ErrConflict], and leaves the old config in force.
func (c *Client) ReloadHost(ctx context.Context, name events.HostName) error {
	return c.call(ctx, transport.Request{Method: http.MethodPost, Path: hostPath(name) + "/reload", Wait: reloadTime}, nil)
}
