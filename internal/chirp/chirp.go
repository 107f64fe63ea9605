// Package chirp is condor_chirp, with which a running job reads and sets its own attributes.
//
// The program hands a [Request] to its host's agent, over the agent's Unix socket.
// The agent checks that it comes from one of the job's processes, and passes it on:
//
//	POST /v1/hosts/{name}/runs/{run}/chirp  Request → Answer
package chirp

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/events"
)

const (
	// ProgramName is the name by which the binary knows that it is this program.
	ProgramName = "condor_chirp"
	// Variable has the job's run and the agent's socket, with a blank between them. Neither is a secret.
	Variable = "ROOST_CHIRP"
	// MaxValue is the longest expression that a job may set, in bytes.
	MaxValue = 1024
	// MaxMessage is more than the JSON of a [Message] needs, however its texts are escaped.
	MaxMessage = 16 << 10

	maxName = 128
)

// Request reads an attribute, or with a Value sets it.
type Request struct {
	Name  string            `json:"name"`
	Value events.Expression `json:"value,omitempty"`
}

// Message is all that the program sends to the agent.
type Message struct {
	Run   int64    `json:"run"`
	Chirp *Request `json:"chirp"`
}

// Answer has the value that was asked for, or why the request failed.
type Answer struct {
	Value events.Expression `json:"value,omitempty"`
	Error string            `json:"error,omitempty"`
}

// AlwaysAllowed reports whether a job may set an attribute without want_io_proxy, as in HTCondor.
func AlwaysAllowed(name string) bool { return strings.HasPrefix(strings.ToLower(name), "chirp") }

const usage = "Usage: " + ProgramName + " get_job_attr NAME | set_job_attr NAME VALUE\n" +
	"Within a job, reads or sets one of its attributes. VALUE is a ClassAd expression, so a\n" +
	"string needs its double quotes. With _delayed at its end, a command does the same."

// Run runs the program, and returns its exit status.
func Run(args []string, stdout, stderr io.Writer) int {
	if len(args) == 1 && (args[0] == "-h" || strings.TrimLeft(args[0], "-") == "help") {
		fmt.Fprintln(stdout, usage)
		return 0
	}
	request, err := parse(args)
	var answer Answer
	if err == nil {
		answer, err = ask(request)
	}
	if err == nil && request.Value == "" {
		_, err = fmt.Fprintln(stdout, answer.Value)
	}
	if err != nil {
		fmt.Fprintln(stderr, ProgramName+":", err)
		return 1
	}
	return 0
}

func parse(args []string) (*Request, error) {
	if len(args) == 0 {
		return nil, fmt.Errorf("it needs a command\n%s", usage)
	}
	var request Request
	switch verb := strings.TrimSuffix(args[0], "_delayed"); {
	case verb != "get_job_attr" && verb != "set_job_attr":
		return nil, fmt.Errorf("%.100q is not supported; Roost has only the commands for a job's own attributes\n%s", args[0], usage)
	case verb == "get_job_attr" && len(args) == 2:
		request.Name = args[1]
	case verb == "set_job_attr" && len(args) == 3 && strings.TrimSpace(args[2]) != "":
		request.Name, request.Value = args[1], events.Expression(args[2])
	default:
		return nil, fmt.Errorf("%s has too few arguments, too many, or an empty one\n%s", args[0], usage)
	}
	if len(request.Name) > maxName || len(request.Value) > MaxValue {
		return nil, fmt.Errorf("a name has at most %d bytes, and a value %d", maxName, MaxValue)
	}
	if text := request.Name + string(request.Value); strings.ToValidUTF8(text, "") != text {
		return nil, errors.New("the text is not UTF-8")
	}
	return &request, nil
}

// ask tries again if the agent ends meanwhile. The socket stays open, so that waits for the next one.
func ask(request *Request) (answer Answer, err error) {
	const tries, patience = 3, 2 * time.Minute
	number, socket, _ := strings.Cut(os.Getenv(Variable), " ")
	run, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return answer, errors.New("it works only within a job, with the job's " + Variable + " variable")
	}
	deadline := time.Now().Add(patience)
	for range tries {
		if answer, err = exchange(socket, Message{run, request}, deadline); err == nil {
			break
		}
	}
	if err != nil {
		return answer, fmt.Errorf("the host's agent does not answer: %w", err)
	} else if answer.Error != "" {
		return answer, errors.New(answer.Error)
	}
	return answer, nil
}

func exchange(socket string, message Message, deadline time.Time) (answer Answer, _ error) {
	conn, err := (&net.Dialer{Deadline: deadline}).Dial("unix", socket)
	if err != nil {
		return answer, err
	}
	defer conn.Close()
	if err := errors.Join(conn.SetDeadline(deadline), json.NewEncoder(conn).Encode(message)); err != nil {
		return answer, err
	}
	err = json.NewDecoder(conn).Decode(&answer)
	return answer, err
}
