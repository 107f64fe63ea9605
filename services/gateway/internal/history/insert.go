package history

import (
	"context"
	"database/sql"

	"github.com/roost-sched/roost/services/internal/core/projection"
)

// rowBytes is about what SQLite adds to a row.
const rowBytes = 64

// insertion is one step of a write.
type insertion struct {
	*database
	tx   *transaction
	jobs *sql.Stmt
}

// write stores a batch, and last its end. Rows are keyed by job, so it can be repeated.
func (s *database) write(ctx context.Context, b *batch) (err error) {
	// The driver starts a goroutine for each statement whose context can end.
	ctx = context.WithoutCancel(ctx)
	for rest, done := b.jobs, false; !done && err == nil; {
		err = s.change(ctx, func(tx *transaction) (err error) {
			in := insertion{database: s, tx: tx}
			if in.jobs, err = tx.PrepareContext(ctx, `REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`); err != nil {
				return err
			}
			defer in.jobs.Close()
			for full := tx.bytes + stepBytes; len(rest) > 0 && tx.bytes < full && err == nil; rest = rest[1:] {
				err = in.job(ctx, rest[0])
			}
			if done = len(rest) == 0; !done || err != nil {
				return err
			}
			return in.finish(ctx, b)
		})
	}
	return err
}

// finish stores all of a batch but its jobs.
func (in *insertion) finish(ctx context.Context, b *batch) error {
	for i := range b.clusters {
		if err := in.cluster(ctx, &b.clusters[i]); err != nil {
			return err
		}
	}
	for i := range b.settled {
		if err := in.settle(ctx, &b.settled[i]); err != nil {
			return err
		}
	}
	for _, jobs := range b.dismissed {
		if _, err := in.tx.ExecContext(ctx, `DELETE FROM kept WHERE key >= ?1 AND key < ?1 + ?2`, keyOf(jobs.Job), jobs.Count); err != nil {
			return err
		}
	}
	_, err := in.tx.ExecContext(ctx, `UPDATE position SET seq = ?, message = ?, hash = ?`, b.end.Seq, b.end.Message, b.end.Hash)
	return err
}

func (in *insertion) job(ctx context.Context, record projection.Record) error {
	record.Spec = projection.SpecOf(record.Spec.Parts()...) // It is unpacked once.
	row, f := jobRow{Record: record}, figuresOf(&record)
	if row.LeftInQueue(record.Since, &in.expressions) {
		if _, err := in.tx.ExecContext(ctx, `REPLACE INTO kept VALUES (?)`, keyOf(record.ID)); err != nil {
			return err
		}
	}
	base, err := in.shorten(ctx, &row)
	if err != nil {
		return err
	}
	body, err := encode(&row)
	if err == nil {
		in.tx.bytes += len(body) + rowBytes
		_, err = in.jobs.ExecContext(ctx, keyOf(row.Last()), string(record.Origin.Owner), string(record.State),
			f.exitCode, f.exitSignal, f.submitted, f.started, f.ended, f.wall, f.workflow, base, body)
	}
	return err
}

// settle notes what became of a finished job's outputs.
func (in *insertion) settle(ctx context.Context, settled *projection.OutputDebt) error {
	var body []byte
	var record jobRow
	err := in.tx.QueryRowContext(ctx, `SELECT body FROM jobs WHERE key = ?`, keyOf(settled.Job)).Scan(&body)
	if err == nil {
		_, err = decode(body, &record)
	}
	if err != nil {
		return err
	}
	record.Past.Nodes = settled.Nodes
	if body, err = encode(&record); err == nil {
		_, err = in.tx.ExecContext(ctx, `UPDATE jobs SET body = ? WHERE key = ?`, body, keyOf(settled.Job))
	}
	return err
}

func (in *insertion) cluster(ctx context.Context, tally *projection.Tally) error {
	if tally.Total == 1 {
		return nil
	}
	body, err := encode(tally)
	if err == nil {
		in.tx.bytes += len(body) + rowBytes
		_, err = in.tx.ExecContext(ctx, `REPLACE INTO clusters VALUES (?, ?)`, int64(tally.ID), body)
	}
	return err
}
