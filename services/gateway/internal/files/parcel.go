package files

import (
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
	if err := s.storeParcel(c, in.Name, in.Parcel); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (s *Service) storeParcel(c *routing.Call, host events.HostName, parcel hostapi.Parcel) error {
	var room hostapi.Envelope
	var allowed events.UserName
	for _, file := range parcel.Enclosed {
		if !room.Admit(int64(len(file.Content))) || file.Owner == "" {
			return problem.Invalid("enclosed", "the files are too many, or one is too large, is empty or has no owner")
		}
		if file.Owner == allowed {
			continue
		}
		if works, err := s.worksFor(c.Ctx, host, file.Owner); err != nil {
			return err
		} else if !works {
			return problem.New(http.StatusForbidden, "%s runs no job of %s, and may not store that owner's files", host, file.Owner)
		}
		allowed = file.Owner
	}
	var storing errgroup.Group
	for _, file := range parcel.Enclosed {
		storing.Go(func() error {
			if err := s.store.PutSmall(c.Ctx, file.Owner, useOf(file.Printed, file.Copied), file.Content); err != nil {
				return fileProblem(filestore.Key{Owner: file.Owner}, err)
			}
			return nil
		})
	}
	return storing.Wait()
}
