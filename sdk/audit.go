package sdk

import (
	"context"
	"io"
	"time"

	"github.com/roost-sched/roost/api"
)

// Export opens the whole log as NDJSON with its hash chain, as "roost audit
// verify" reads it. It has no secrets, and is for auditors and admins.
func (c *Client) Export(ctx context.Context) (io.ReadCloser, error) {
	return c.download(ctx, "/v1/audit/export")
}

// Backup opens a backup of the pool, as "roost restore" reads it. It has every
// job's environment and files, and is for admins.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	return c.download(ctx, "/v1/backup")
}

func (c *Client) download(ctx context.Context, path string) (io.ReadCloser, error) {
	response, err := c.stream(ctx, get(path, nil))
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// UsageFilter says what a usage report covers. The zero value is the whole log, by user.
type UsageFilter struct {
	Since, Until time.Time
	Period       api.Period
	By           []api.UsageKey
	// Zone is where periods start at midnight, such as "Europe/Paris". The default is UTC.
	Zone string
}

// Usage adds up core-hours, waits and the use of limits. It is for auditors and admins.
func (c *Client) Usage(ctx context.Context, filter UsageFilter) (api.UsageReport, error) {
	return answerOf[api.UsageReport](ctx, c, get("/v1/audit/usage", nil,
		onlyIf(!filter.Since.IsZero(), "since", filter.Since.UTC().Format(time.RFC3339Nano)),
		onlyIf(!filter.Until.IsZero(), "until", filter.Until.UTC().Format(time.RFC3339Nano)),
		ReadOption{"period", string(filter.Period)}, commaList("by", filter.By), ReadOption{"zone", filter.Zone}))
}
