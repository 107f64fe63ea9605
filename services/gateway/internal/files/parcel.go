package files

import (
	"context"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/filestore"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/gateway/internal/routing"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func (s *Service) parcelRoutes() []routing.Route {
	return []routing.Route{routing.Streams(routing.Operation{
		Pattern: "POST /v1/hosts/{name}/files", ID: "storeParcel", Summary: "Store small files that a host's runs left", Who: routing.Agents, Status: http.StatusNoContent,
	}, s.takeParcel)}
}

type parcelInput struct {
	routing.HostInput
	Parcel hostapi.Parcel `body:"open"`
}

func (s *Service) takeParcel(c *routing.Call, in *parcelInput) error {
	if err := c.Caller.ActsFor(in.Name); err != nil {
		return err
	}
	owner := in.Parcel.Owner
	works, err := s.worksFor(c.Ctx, in.Name, owner)
	if err != nil {
		return err
	} else if !works {
		return problem.New(http.StatusForbidden, "%s runs no job of %q, and may not store that owner's files", in.Name, owner)
	}
	if err := s.storeEnclosed(c.Ctx, owner, in.Parcel.Enclosed); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (s *Service) storeEnclosed(ctx context.Context, owner events.UserName, files []hostapi.Enclosure) error {
	if !new(hostapi.Envelope).AdmitAll(files) {
		return problem.Invalid("enclosed", "the files are too many, or one is too large or empty")
	}
	var storing errgroup.Group
	for _, file := range files {
		storing.Go(func() error { return s.store.PutSmall(ctx, owner, useOf(file.Printed, file.Copied), file.Content) })
	}
	if err := storing.Wait(); err != nil {
		return fileProblem(filestore.Key{Owner: owner}, err)
	}
	return nil
}
