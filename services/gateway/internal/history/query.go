package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// maxBytes ends a result early, so that huge specs cannot add up.
const maxBytes = 16 << 20

// Query selects the records that have any job from First to Last.
type Query struct {
	First, Last events.JobID
	// Owner and Narrowing, if set, narrow it.
	Owner     events.UserName
	Narrowing Narrowing
	// Kept selects the jobs whose leave_in_queue was true as they completed, unless they were dismissed.
	Kept       bool
	Descending bool
	Limit      int
}

// Jobs returns the first records that a query selects, in its order. It may
// return fewer than the limit, but none only if there are none.
func (h *History) Jobs(ctx context.Context, q Query) (records []projection.Record, err error) {
	err = h.read(ctx, func(ctx context.Context, from querier) (err error) {
		records, err = q.records(ctx, from)
		return err
	})
	return records, err
}

// Job returns the record of one finished job, or false.
func (h *History) Job(ctx context.Context, id events.JobID) (projection.Record, bool, error) {
	records, err := h.Jobs(ctx, Query{First: id, Last: id, Limit: 1})
	if err != nil || len(records) == 0 {
		return projection.Record{}, false, err
	}
	return records[0].One(id.Proc), true, nil
}

// Cluster returns the tally of a cluster that is done, or false.
func (h *History) Cluster(ctx context.Context, id events.ClusterID) (tally projection.Tally, found bool, err error) {
	err = h.read(ctx, func(ctx context.Context, from querier) error {
		var body []byte
		err := from.QueryRowContext(ctx, `SELECT body FROM clusters WHERE id = ?`, int64(id)).Scan(&body)
		if found = err == nil; found {
			_, err = decode(body, &tally)
		}
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		return err
	})
	if found || err != nil {
		return tally, found, err
	}
	only, found, err := h.Job(ctx, events.JobID{Cluster: id})
	if !found || only.Origin.Total > 1 {
		return tally, false, err
	}
	return tallyOf(&only), true, nil
}

func tallyOf(only *projection.Record) projection.Tally {
	tally := projection.Tally{Origin: *only.Origin}
	switch {
	case only.State == events.Removed:
		tally.Removed = 1
	case only.Succeeded():
		tally.Completed = 1
	default:
		tally.Completed, tally.Failed = 1, 1
	}
	return tally
}

// A row's key is its last job's, so the row that has Last may lie beyond it.
const selectJobs = `SELECT key, base, body FROM jobs
WHERE key BETWEEN ?1 AND coalesce((SELECT min(key) FROM jobs WHERE key >= ?2), ?2)
AND (?3 = '' OR owner = ?3) `

const selectKept = `SELECT kept.key, base, body FROM kept CROSS JOIN jobs ON jobs.key = kept.key
WHERE kept.key BETWEEN ?1 AND ?2 AND (?3 = '' OR owner = ?3) `

type row struct {
	key, base int64
	body      []byte
}

func (q *Query) rows(ctx context.Context, from querier) (found []row, err error) {
	text := selectJobs + q.Narrowing.sql + "ORDER BY key "
	if q.Kept {
		text = selectKept + q.Narrowing.sql + "ORDER BY kept.key "
	}
	if q.Descending {
		text += "DESC "
	}
	rows, err := from.QueryContext(ctx, text+"LIMIT ?4", keyOf(q.First), keyOf(q.Last), string(q.Owner), q.Limit+1)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for size := 0; (size < maxBytes || len(found) < 2) && rows.Next(); {
		var r row
		if err := rows.Scan(&r.key, &r.base, &r.body); err != nil {
			return nil, err
		}
		found, size = append(found, r), size+len(r.body)
	}
	return found, rows.Err()
}

func (q *Query) records(ctx context.Context, from querier) ([]projection.Record, error) {
	rows, err := q.rows(ctx, from)
	if err != nil {
		return nil, err
	}
	records := make([]projection.Record, 0, len(rows))
	bases := baseReader{from: from, read: map[int64]*readBase{}}
	ofRows := 0
	for _, r := range rows {
		var record jobRow
		size, err := decode(r.body, &record)
		if err != nil {
			return nil, err
		}
		if keyOf(record.Last()) != r.key {
			return nil, fmt.Errorf("job %s is in the wrong row", record.ID)
		}
		if record.ID.Compare(q.Last) > 0 || record.Last().Compare(q.First) < 0 {
			continue
		}
		if err := bases.fill(ctx, &record, r.base); err != nil {
			return nil, err
		}
		records, ofRows = append(records, record.Record), ofRows+size
		if len(records) == q.Limit || ofRows+bases.size >= maxBytes {
			break
		}
	}
	return records, nil
}
