package transfer

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path"
	"sync"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Serve does what a call asks of the submitter's side. It calls accept before it uses the tunnel.
func (m *Mover) Serve(ctx context.Context, who *account.Account, call *hostapi.FilesCall, from *bufio.Reader, to io.Writer, accept func() error) error {
	if call.Read != nil {
		return m.read(who, call.Read, to, accept)
	}
	if err := accept(); err != nil {
		return err
	}
	if call.List {
		var sources []manifest.Source
		if err := ReadLine(from, &sources); err != nil {
			return err
		}
		return m.serveList(ctx, who, sources, call.Impatient, to)
	}
	var delivery hostapi.Delivery
	if err := who.Do(func() (err error) { delivery, err = m.write(ctx, who, from); return err }); err != nil {
		return err
	}
	return json.NewEncoder(to).Encode(delivery)
}

// ReadLine decodes a line of JSON, and leaves what follows it.
func ReadLine[T hostapi.FilesCall | []manifest.Source | *api.OutputFile](from *bufio.Reader, into *T) error {
	line, err := from.ReadBytes('\n')
	return cmp.Or(err, json.Unmarshal(line, into))
}

// serveList answers once. An impatient caller is told of a path that does not open, in place of the listing.
func (m *Mover) serveList(ctx context.Context, who *account.Account, sources []manifest.Source, impatient bool, to io.Writer) (err error) {
	const patience = time.Second
	var once sync.Once
	answer := func(listing hostapi.Listing) { once.Do(func() { err = json.NewEncoder(to).Encode(listing) }) }
	var alarm *time.Timer
	waiting := func(path string) {
		if path != "" && impatient {
			alarm = time.AfterFunc(patience, func() { answer(hostapi.Listing{Blocked: path}) })
		} else if impatient {
			alarm.Stop()
		}
	}
	listing := m.List(ctx, who, sources, waiting)
	listing.Enclose(func(tree string, e api.FileEntry) (io.ReadCloser, error) {
		waiting(tree)
		defer waiting("")
		return m.disk(who).Open(tree, e.Path)
	})
	answer(listing)
	return err
}

// List scans inputs on this host. It tells waiting of each that it opens, and then of "".
func (m *Mover) List(ctx context.Context, who *account.Account, sources []manifest.Source, waiting func(path string)) (listing hostapi.Listing) {
	disk := m.disk(who)
	open := disk.OpenFile
	disk.OpenFile = func(name string) (*os.File, error) {
		waiting(name)
		defer waiting("")
		return open(name)
	}
	for _, source := range sources {
		if !path.IsAbs(source.Path) {
			return hostapi.Listing{Fault: hostapi.FaultOf(fmt.Errorf("%s is relative, and the job has no absolute initial_dir", source.Path))}
		}
		tree, err := disk.Scan(ctx, source)
		if err != nil {
			return hostapi.Listing{Fault: m.fault(who, err)}
		}
		listing.Manifest.Trees = append(listing.Manifest.Trees, tree)
	}
	return listing
}

func (m *Mover) read(who *account.Account, call *hostapi.ReadCall, to io.Writer, accept func() error) error {
	file, err := m.disk(who).Open(call.Source, call.Path)
	if err != nil {
		return m.fault(who, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		err = accept()
	}
	if err == nil {
		_, err = io.Copy(to, io.NewSectionReader(file, call.Offset, max(info.Size()-call.Offset, 0)))
	}
	return err
}

// write goes on past a file that cannot be written, and tells of the first. Call it inside [account.Account.Do].
func (m *Mover) write(ctx context.Context, who *account.Account, from *bufio.Reader) (hostapi.Delivery, error) {
	disk := m.disk(who)
	disk.As, disk.Partials = func(work func() error) error { return work() }, &m.partials
	var fault error
	for {
		var file *api.OutputFile
		if err := ReadLine(from, &file); err != nil || file == nil {
			return hostapi.Delivery{Delivered: fault == nil, Fault: m.fault(who, fault)}, err
		}
		content := io.LimitReader(from, file.Size)
		fault = cmp.Or(fault, disk.Write(ctx, *file, content))
		if _, err := io.Copy(io.Discard, content); err != nil {
			return hostapi.Delivery{}, err
		}
	}
}
