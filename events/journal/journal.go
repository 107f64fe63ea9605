// Package journal reads the exports and backups of a pool's log, and checks
// them as it goes. docs/log-format.md describes both.
package journal

import (
	"io"

	"github.com/roost-sched/roost/internal/logformat"
)

type (
	// Commit is events that were stored together, from First to End. Its Events
	// method decodes them, and Lines yields their stored JSON.
	Commit = logformat.Commit
	// Position is the end of a commit: Seq is its last event, and Hash covers
	// every event up to that one.
	Position = logformat.Position
	// DamageError says that the log cannot be trusted from the event Seq on.
	DamageError = logformat.DamageError
)

// ReadExport calls each for the commits of an export, and checks their chain.
// They have no secrets. If a line was changed, dropped, repeated or moved, the
// error is a [*DamageError].
func ReadExport(r io.Reader, each func(*Commit) error) error { return logformat.ReadExport(r, each) }

// ReadBackup calls each for the commits of a backup, and checks their chain,
// the files' digests, and that the backup is whole.
func ReadBackup(r io.Reader, each func(*Commit) error) error {
	return logformat.ReadBackup(r, each, logformat.CheckFile)
}
