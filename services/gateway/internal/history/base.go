package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// keptBases bounds the bases that are remembered, and so kept alive.
const keptBases = 1024

// base is a spec that rows are stored as differences from.
type base struct {
	// Origin is nil where the rows are of several clusters.
	Origin *projection.Origin `json:"origin,omitempty"`
	Spec   *events.JobSpec    `json:"spec"`
}

// baseKey is a cluster, or for all their clusters of one job an owner.
type baseKey struct {
	cluster events.ClusterID
	owner   events.UserName
}

// storedBase is a base that further rows may use.
type storedBase struct {
	base
	id int64
	// credit is how many bytes of differences it takes before the next spec
	// becomes the base, so that what an edit gave to all is not stored for each.
	credit int
}

// jobRow is the body of a row of jobs. One with a base has Parts in place of its spec.
type jobRow struct {
	projection.Record
	Parts json.RawMessage `json:"parts,omitempty"`
}

// shorten takes out of a row what a base has, and returns the base's id, or 0 for none.
func (in *insertion) shorten(ctx context.Context, row *jobRow) (id int64, err error) {
	parts, key := row.Spec.Parts(), baseKey{cluster: row.ID.Cluster}
	fresh := base{row.Origin, parts[0]}
	if row.Origin.Total == 1 {
		if len(parts) == 1 && len(parts[0].Environment) == 0 {
			return 0, nil
		}
		key, fresh.Origin = baseKey{owner: row.Origin.Owner}, nil
	}
	b := in.bases[key]
	if b == nil || b.credit < 0 {
		if b, err = in.addBase(ctx, key, fresh); err != nil {
			return 0, err
		}
	}
	if row.Spec = nil; b.Origin != nil {
		row.Origin = nil
	}
	if len(parts) > 1 || parts[0] != b.Spec {
		row.Parts, err = json.Marshal(differences(b.Spec, parts))
		b.credit -= len(row.Parts)
	}
	return b.id, err
}

func (in *insertion) addBase(ctx context.Context, key baseKey, fresh base) (*storedBase, error) {
	text, err := json.Marshal(&fresh)
	if err != nil {
		return nil, err
	}
	// New bases add a quarter at most to what differences take.
	b, body := &storedBase{base: fresh, credit: 4*len(text) + 4096}, seal(text)
	in.tx.bytes += len(body)
	if err := in.tx.QueryRowContext(ctx, `INSERT INTO bases (body) VALUES (?) RETURNING id`, body).Scan(&b.id); err != nil {
		return nil, err
	}
	if in.bases == nil || len(in.bases) >= keptBases {
		in.bases = map[baseKey]*storedBase{}
	}
	in.bases[key] = b
	return b, nil
}

// baseReader reads each base once for a query.
type baseReader struct {
	from querier
	read map[int64]*readBase
	// size is about how much memory the specs that it has made take.
	size int
}

type readBase struct {
	base
	whole *projection.Spec
	size  int
}

// fill undoes [insertion.shorten].
func (r *baseReader) fill(ctx context.Context, row *jobRow, id int64) error {
	if id == 0 {
		return nil
	}
	b := r.read[id]
	if b == nil {
		b = new(readBase)
		var body []byte
		err := r.from.QueryRowContext(ctx, `SELECT body FROM bases WHERE id = ?`, id).Scan(&body)
		if err == nil {
			b.size, err = decode(body, &b.base)
		}
		if err != nil {
			return fmt.Errorf("the spec of job %s: %w", row.ID, err)
		}
		b.whole = projection.SpecOf(b.Spec)
		r.read[id], r.size = b, r.size+b.size
	}
	row.Origin, row.Spec = cmp.Or(row.Origin, b.Origin), b.whole
	if row.Parts == nil {
		return nil
	}
	var all []difference
	err := json.Unmarshal(row.Parts, &all)
	row.Spec, r.size = projection.SpecOf(partsOf(b.Spec, all)...), r.size+b.size
	return err
}
