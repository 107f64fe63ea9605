package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/roost-sched/roost/events/journal"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// format changes with the tables or their contents. Any other is rebuilt.
const format = 5

// A row of jobs stands for like jobs, under the key of the last. What jobs have in
// common is in bases. A cluster of one job has no row in clusters. Kept has the
// keys of the few jobs that leave_in_queue keeps, so that listing them does not
// depend on all the others.
const tables = `
CREATE TABLE position (id INTEGER PRIMARY KEY, format INTEGER, seq INTEGER, message INTEGER, hash TEXT);
CREATE TABLE jobs (key INTEGER PRIMARY KEY, owner TEXT, state TEXT, exit_code INTEGER, exit_signal INTEGER,
  submitted INTEGER, started INTEGER, ended INTEGER, wall INTEGER, workflow INTEGER, base INTEGER, body BLOB);
CREATE TABLE kept (key INTEGER PRIMARY KEY);
CREATE TABLE bases (id INTEGER PRIMARY KEY, body BLOB);
CREATE TABLE clusters (id INTEGER PRIMARY KEY, body BLOB);`

// connections are one for the writer and some for readers.
const connections = 4

// database is one database file.
type database struct {
	db *sql.DB
	// room reports whether so many more bytes leave the log its reserve.
	room        func(size int) bool
	bases       map[baseKey]*storedBase
	expressions projection.Expressions

	// mu keeps readers from unsaved while the writer uses it.
	mu sync.RWMutex
	// unsaved is set while rows wait for room on the disk.
	unsaved *transaction
}

// openStore opens or makes the database, and returns how far it holds the log.
func openStore(ctx context.Context, path string, room func(int) bool) (*database, journal.Position, error) {
	var at journal.Position
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, at, err
	}
	// Jobs' environments are in it. SQLite gives its other files the same mode.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, at, err
	}
	_ = file.Close()
	// With WAL and NORMAL a commit does not sync, and a power cut loses only the last ones.
	// The WAL is kept to a few batches, where by default it grows to 4 MB.
	source := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{
		"mode": {"rw"},
		"_pragma": {
			"busy_timeout(5000)", "journal_mode(WAL)", "synchronous(NORMAL)", "cache_spill(false)",
			"wal_autocheckpoint(48)", "journal_size_limit(262144)",
		},
	}.Encode()}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, at, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	s := &database{db: db, room: room}
	if at, err = s.position(ctx); err != nil {
		s.close()
		return nil, at, err
	}
	return s, at, nil
}

func (s *database) position(ctx context.Context) (at journal.Position, err error) {
	var used bool
	if err := s.db.QueryRowContext(ctx, `SELECT count(*) > 0 FROM sqlite_schema`).Scan(&used); err != nil {
		return at, err
	}
	if !used {
		_, err := s.db.ExecContext(ctx, fmt.Sprintf(`BEGIN; %s INSERT INTO position VALUES (1, %d, 0, 0, ''); COMMIT`, tables, format))
		return at, err
	}
	var found int
	err = s.db.QueryRowContext(ctx, `SELECT format, seq, message, hash FROM position`).Scan(&found, &at.Seq, &at.Message, &at.Hash)
	if err == nil && found != format {
		err = fmt.Errorf("it has format %d, not %d", found, format)
	}
	return at, err
}

func removeStore(path string) error {
	for _, suffix := range []string{"-wal", "-shm", ""} {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// passing reports whether an error is the machine's, which a rebuild would not cure.
func passing(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		_, ofFile := errors.AsType[*fs.PathError](err)
		return ofFile || errors.Is(err, errNoRoom)
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_NOMEM:
		return true
	}
	return false
}
