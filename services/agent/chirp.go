package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"github.com/roost-sched/roost/internal/chirp"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// A job's requests wait once it has made chirpBurst of them, since each change is an event.
const (
	chirpBurst    = 100
	chirpEvery    = time.Second
	chirpPatience = time.Minute
)

// addChirp tells a job how condor_chirp reaches the agent.
func (s *session) addChirp(variables map[string]string, r *run) map[string]string {
	if s.launchers == nil {
		return variables
	}
	if variables == nil {
		variables = map[string]string{}
	}
	variables[chirp.Variable] = strconv.FormatInt(int64(r.id), 10) + " " + s.launchers.Addr().String()
	return variables
}

func (s *session) answerChirp(ctx context.Context, conn *net.UnixConn, id hostapi.RunID, request *chirp.Request) (answer chirp.Answer) {
	ctx, cancel := context.WithTimeout(ctx, chirpPatience)
	defer cancel()
	_, err := s.jobOfPeer(ctx, conn, id)
	switch {
	case err != nil:
		err = errors.New("only a job's own processes may use it")
	case s.chirpPace(id).Wait(ctx) != nil:
		err = errors.New("the job has too many requests waiting")
	default:
		err = s.client.JSON(ctx, transport.Request{
			Method: http.MethodPost, Path: s.path(fmt.Sprintf("runs/%d/chirp", id)), JSON: request, Repeatable: true, Patience: chirpPatience,
		}, &answer)
	}
	if err != nil {
		answer.Error = err.Error()
	}
	return answer
}

func (s *session) chirpPace(id hostapi.RunID) *rate.Limiter {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.runs[id]
	if r == nil {
		return rate.NewLimiter(0, 0)
	}
	if r.chirps == nil {
		r.chirps = rate.NewLimiter(rate.Every(chirpEvery), chirpBurst)
	}
	return r.chirps
}
