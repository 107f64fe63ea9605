package transfer

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Serve does what a call asks of the submitter's side. It calls accept before it uses the tunnel.
func (m *Mover) Serve(ctx context.Context, who *account.Account, call *hostapi.FilesCall, tunnel io.ReadWriter, accept func() error) error {
	if call.Read != nil {
		return m.read(who, call.Read, tunnel, accept)
	}
	if err := accept(); err != nil {
		return err
	}
	if call.List {
		var sources []manifest.Source
		if err := json.NewDecoder(tunnel).Decode(&sources); err != nil {
			return err
		}
		return json.NewEncoder(tunnel).Encode(m.List(ctx, who, sources))
	}
	delivery, err := m.write(ctx, who, bufio.NewReader(tunnel))
	if err != nil {
		return err
	}
	return json.NewEncoder(tunnel).Encode(delivery)
}

// List scans inputs on this host.
func (m *Mover) List(ctx context.Context, who *account.Account, sources []manifest.Source) (listing hostapi.Listing) {
	for _, source := range sources {
		if !path.IsAbs(source.Path) {
			return hostapi.Listing{Fault: hostapi.FaultOf(fmt.Errorf("%s is relative, and the job has no absolute initial_dir", source.Path))}
		}
		tree, err := m.disk(who).Scan(ctx, source)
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

// write goes on past a file that cannot be written, and tells of the first.
func (m *Mover) write(ctx context.Context, who *account.Account, from *bufio.Reader) (hostapi.Delivery, error) {
	var fault error
	for {
		var file *api.OutputFile
		line, err := from.ReadBytes('\n')
		if err = cmp.Or(err, json.Unmarshal(line, &file)); err != nil || file == nil {
			return hostapi.Delivery{Delivered: fault == nil, Fault: m.fault(who, fault)}, err
		}
		content := io.LimitReader(from, file.Size)
		fault = cmp.Or(fault, m.disk(who).Write(ctx, *file, content))
		if _, err := io.Copy(io.Discard, content); err != nil {
			return hostapi.Delivery{}, err
		}
	}
}
