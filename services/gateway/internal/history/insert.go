package history

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// keptShared bounds the specs that are remembered as stored, and so kept alive.
const keptShared = 1024

type sharedSpec struct {
	cluster events.ClusterID
	spec    *projection.Spec
}

// insertion is one transaction.
type insertion struct {
	*database
	tx   *sql.Tx
	jobs *sql.Stmt
}

// write stores a batch and its end, all or nothing.
func (s *database) write(ctx context.Context, b *batch) (err error) {
	// The driver starts a goroutine for each statement whose context can end.
	ctx = context.WithoutCancel(ctx)
	in := insertion{database: s}
	if in.tx, err = s.db.BeginTx(ctx, nil); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = in.tx.Rollback()
			s.written = nil
		}
	}()
	if in.jobs, err = in.tx.PrepareContext(ctx, `REPLACE INTO jobs VALUES (?, ?, ?, ?, ?)`); err != nil {
		return err
	}
	defer in.jobs.Close()
	for i := range b.jobs {
		if err := in.job(ctx, b.jobs[i]); err != nil {
			return err
		}
	}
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
	if _, err := in.tx.ExecContext(ctx, `UPDATE position SET seq = ?, message = ?, hash = ?`, b.end.Seq, b.end.Message, b.end.Hash); err != nil {
		return err
	}
	return in.tx.Commit()
}

func (in *insertion) job(ctx context.Context, record projection.Record) (err error) {
	owner := string(record.Origin.Owner)
	if record.LeftInQueue(record.Since, &in.expressions) {
		if _, err := in.tx.ExecContext(ctx, `REPLACE INTO kept VALUES (?)`, keyOf(record.ID)); err != nil {
			return err
		}
	}
	var shared int64
	if record.Origin.Total > 1 {
		if shared, err = in.shared(ctx, &record); err != nil {
			return err
		}
		record.Origin, record.Spec = nil, nil
	}
	body, err := encode(&record)
	if err == nil {
		_, err = in.jobs.ExecContext(ctx, keyOf(record.Last()), owner, string(record.State), shared, body)
	}
	return err
}

// settle notes what became of a finished job's outputs.
func (in *insertion) settle(ctx context.Context, settled *projection.OutputDebt) error {
	var body []byte
	var record projection.Record
	err := in.tx.QueryRowContext(ctx, `SELECT body FROM jobs WHERE key = ?`, keyOf(settled.Job)).Scan(&body)
	if err = cmp.Or(err, decode(body, &record)); err != nil {
		return err
	}
	record.Past.Nodes = settled.Nodes
	if body, err = encode(&record); err == nil {
		_, err = in.tx.ExecContext(ctx, `UPDATE jobs SET body = ? WHERE key = ?`, body, keyOf(settled.Job))
	}
	return err
}

// common is the part of a record that like jobs share.
type common struct {
	Origin *projection.Origin `json:"origin"`
	Spec   *projection.Spec   `json:"spec"`
}

// shared stores the record's origin and spec, and returns their digest, which is never 0.
func (in *insertion) shared(ctx context.Context, record *projection.Record) (int64, error) {
	key := sharedSpec{record.ID.Cluster, record.Spec}
	if digest, ok := in.written[key]; ok {
		return digest, nil
	}
	body, err := encode(&common{record.Origin, record.Spec})
	if err != nil {
		return 0, err
	}
	sum := sha256.Sum256(body)
	digest := int64(binary.LittleEndian.Uint64(sum[:])>>1) | 1
	if in.written == nil || len(in.written) >= keptShared {
		in.written = map[sharedSpec]int64{}
	}
	in.written[key] = digest
	_, err = in.tx.ExecContext(ctx, `INSERT OR IGNORE INTO shared VALUES (?, ?, ?)`, int64(key.cluster), digest, body)
	return digest, err
}

func (in *insertion) cluster(ctx context.Context, tally *projection.Tally) error {
	if tally.Total == 1 {
		return nil
	}
	body, err := encode(tally)
	if err == nil {
		_, err = in.tx.ExecContext(ctx, `REPLACE INTO clusters VALUES (?, ?)`, int64(tally.ID), body)
	}
	return err
}
