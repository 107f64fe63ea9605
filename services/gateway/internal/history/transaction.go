package history

import (
	"context"
	"database/sql"
	"errors"
)

const (
	// stepBytes is about the most that one step of a write adds.
	stepBytes = 4 << 20
	// maxUnsaved bounds the rows that wait in memory for room on the disk.
	maxUnsaved = 64 << 20
)

var (
	errNoRoom = errors.New("its disk is full")
	// errLost says that the database is back at an earlier event.
	errLost = errors.New("the rows that waited for room on the disk are lost")
)

// transaction has rows that are not on the disk yet.
type transaction struct {
	*sql.Tx
	bytes int
}

// querier is a database, or a transaction of it.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// change runs a step of a write, all or nothing. While the disk's room is the
// log's, the transaction stays open: SQLite keeps its pages in memory, and reads
// go through it, so those who wait for the queue to finish still hear of it.
func (s *database) change(ctx context.Context, step func(*transaction) error) (err error) {
	tx := s.unsaved
	if tx == nil {
		tx = new(transaction)
		if tx.Tx, err = s.db.BeginTx(ctx, nil); err != nil {
			return err
		}
	} else {
		s.mu.Lock()
		defer s.mu.Unlock()
		if tx.bytes > maxUnsaved && !s.fits(tx) {
			return errNoRoom
		}
	}
	if err = step(tx); err == nil && !s.fits(tx) {
		if s.unsaved == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.unsaved = tx
		}
		return nil
	}
	if err == nil {
		err = tx.Commit()
	}
	if err != nil {
		_ = tx.Rollback()
		s.bases = nil
	}
	if s.unsaved != nil {
		if s.unsaved = nil; err != nil {
			return errors.Join(errLost, err)
		}
	}
	return err
}

// fits counts each byte twice, as it goes through the write-ahead log.
func (s *database) fits(tx *transaction) bool { return s.room(2*tx.bytes + stepBytes) }

// view runs queries on all that is written.
func (s *database) view(ctx context.Context, read func(context.Context, querier) error) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.unsaved != nil {
		// A query that is interrupted could end the transaction.
		return read(context.WithoutCancel(ctx), s.unsaved)
	}
	return read(ctx, s.db)
}

// close drops what is unsaved. The log has it.
func (s *database) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unsaved != nil {
		_ = s.unsaved.Rollback()
	}
	_ = s.db.Close()
}
