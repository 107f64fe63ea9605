package submitfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/roost-sched/roost/internal/macro"
)

// commandLine is what messages call the lines that came from [Options].
const commandLine = "command line"

// parser reads one description. Each queue statement turns the definitions as
// they then stand into entries of the cluster.
type parser struct {
	name      string
	opts      Options
	disk      *disk
	table     *macro.Table
	reader    *macro.Reader
	variables *variables
	job       *job
	cluster   cluster
	warnings  *warnings

	appended   bool
	statements int
	itemBytes  int
}

func newParser(name string, opts Options, disk *disk) *parser {
	p := &parser{name: name, opts: opts, disk: disk, warnings: &warnings{}}
	p.table = &macro.Table{Dir: disk.dir, Getenv: p.getenv}
	p.reader = &macro.Reader{
		Table:          p.table,
		Statement:      p.statement,
		Warn:           func(pos macro.Pos, text string) { p.warnings.add("warning "+text, pos, "%s", text) },
		PlusAttributes: true,
		Dir:            disk.dir,
		Open:           func(path string) (io.ReadCloser, error) { return disk.open(path) },
		Run:            disk.run,
	}
	p.variables = newVariables(p.table)
	p.job = newJob(p.variables, disk, p.warnings)
	p.cluster.job = p.job
	return p
}

func (p *parser) getenv(name string) (string, bool) {
	for _, entry := range slices.Backward(p.opts.Environ) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value, true
		}
	}
	return "", false
}

// read takes the whole description. Its path is "" if it is not a file.
func (p *parser) read(text, path string) error {
	p.variables.setFile(path)
	if err := p.readOptionLines(p.opts.Definitions); err != nil {
		return err
	}
	if err := p.reader.ReadString(p.name, text); err != nil {
		return err
	}
	if err := p.readAppended(); err != nil {
		return err
	}
	if err := p.readQueueOption(); err != nil {
		return err
	}
	if p.statements == 0 {
		return errors.New(`there is no queue statement; end the file with the line "queue"`)
	}
	if p.cluster.jobs == 0 {
		p.warnings.add("no jobs", macro.Pos{File: p.name}, "no job is queued")
		return nil
	}
	if p.cluster.parallelJobs > 1 && !p.cluster.isGang() {
		p.warnings.add("mixed", macro.Pos{File: p.name},
			"the file mixes universes, so each of its %d parallel jobs is a gang of its own; to make them one gang, give them their own file",
			p.cluster.parallelJobs)
	}
	return p.job.reportUnused()
}

func (p *parser) readOptionLines(lines []string) error {
	return p.reader.ReadString(commandLine, strings.Join(lines, "\n"))
}

func (p *parser) readAppended() error {
	if p.appended {
		return nil
	}
	p.appended = true
	return p.readOptionLines(p.opts.Append)
}

func (p *parser) readQueueOption() error {
	text := strings.TrimSpace(p.opts.Queue)
	if text == "" {
		return nil
	}
	if p.statements > 0 {
		return errors.New("the file has a queue statement, so none can be given on the command line")
	}
	if !strings.EqualFold(strings.Fields(text)[0], "queue") {
		text = "queue " + text
	}
	return p.readOptionLines([]string{text})
}

func (p *parser) statement(s macro.Statement) error {
	switch {
	case s.Keyword == "queue":
		return p.queue(s)
	case strings.ContainsAny(s.Text[:1], "(&|"):
		return fmt.Errorf(`%w; to continue a line, end the one before with \`, macro.ErrUnknownStatement)
	case macro.Suggest(s.Keyword, []string{"queue"}) != "":
		return fmt.Errorf("%w; did you mean queue?", macro.ErrUnknownStatement)
	}
	return fmt.Errorf("%w, or a queue statement", macro.ErrUnknownStatement)
}

func (p *parser) queue(s macro.Statement) error {
	if err := p.readAppended(); err != nil {
		return err
	}
	p.statements++
	text, err := p.table.Expand(s.Rest, s.Pos)
	if err != nil {
		return err
	}
	q, err := parseQueue(text)
	if err != nil {
		return fmt.Errorf("queue %s: %w", macro.Excerpt(text), err)
	}
	items, err := p.items(&q, s)
	if err != nil {
		return err
	}
	first, selected := q.slice.of(len(items))
	if p.cluster.jobs+selected*q.count > maxJobs {
		return errTooManyJobs
	}
	defer p.job.endStatement()
	defer p.variables.beginLoop(q.variables, s.Pos)()
	if err := p.job.bind(); err != nil {
		return err
	}
	p.variables.stepIsProcess = p.cluster.jobs == 0 && selected == 1
	header := -1
	if q.kind == loopFrom {
		header = findHeader(items, q.variables)
	}
	for n := range selected {
		row := first + n*q.slice.step
		p.setItem(&q, row, items[row], row == header)
		if err := p.queueItem(q.count, selected-n); err != nil {
			return inItem(err, &q, items[row])
		}
	}
	return nil
}

func (p *parser) setItem(q *queueStatement, row int, it item, isHeader bool) {
	values := p.variables.setItem(row, it.text, q.kind == loopFrom)
	if q.kind != loopFrom {
		return
	}
	doubt := doubtAboutRow(it.text, q.variables, values)
	if isHeader {
		doubt = fmt.Sprintf("this row looks like a header, and makes a job; to start below it, write from [%d:]", row+1)
	}
	if doubt != "" {
		p.warnings.add(doubt, it.pos, "%s", doubt)
	}
}

// queueItem adds the jobs of one item: all at once, unless they differ by more
// than the pool expands itself.
func (p *parser) queueItem(count, itemsLeft int) error {
	for step := 0; step < count; {
		p.variables.setJob(p.cluster.jobs, step)
		changed, reach, err := p.job.update()
		if err != nil {
			return err
		}
		like, ahead := count-step, itemsLeft
		if reach == perJob {
			like, ahead = 1, itemsLeft*count-step
		}
		if err := p.cluster.add(changed, like, ahead); err != nil {
			return err
		}
		step += like
	}
	return nil
}

// inItem adds the item to an error that it may have caused.
func inItem(err error, q *queueStatement, it item) error {
	if placed, ok := errors.AsType[*macro.Error](err); ok && q.kind != loopNone {
		return placed.Pos.Errorf("%w (for the item %q at %s)", placed.Err, macro.Excerpt(it.text), it.pos)
	}
	return err
}
