package gateway

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
)

const (
	defaultPageSize = 1000
	// A page ends early, with a cursor, past this size or after this much searching.
	maxPageBytes = 64 << 20
	searchTime   = 5 * time.Second
)

// pageInput is embedded in the input of each list.
type pageInput struct {
	Limit *int    `query:"limit" doc:"The most items on the page, up to 10,000. The default is 1,000."`
	After *cursor `query:"after" doc:"The next of the page before."`
}

func (in *pageInput) paging() *pageInput { return in }

// cursor is the key of the last item that a page covered, so it holds however the list changes.
type cursor string

func (c *cursor) UnmarshalText(text []byte) error {
	key, err := base64.RawURLEncoding.DecodeString(string(text))
	if err != nil || !bytes.HasPrefix(key, []byte(cursorMark)) {
		return fmt.Errorf("%.80q is not the next of a page", text)
	}
	*c = cursor(key[len(cursorMark):])
	return nil
}

// cursorMark tells a cursor from a name that happens to be base64.
const cursorMark = "r:"

func errCursor() error { return invalid("after", "it is not the next of a page of this list") }

// page gathers an [api.Page] as JSON.
type page[T any] struct {
	// after is the key that the page starts after, or empty.
	after   string
	room    int
	until   time.Time
	text    bytes.Buffer
	encoder *json.Encoder
	// last is the key that the page has come to, and more says that it ended there.
	last string
	more bool
	err  error
}

// lists makes a route whose answer is a page.
func lists[T, In any, P interface {
	*In
	paging() *pageInput
}](op operation, fill func(*call, P, *page[T]) error) route {
	r := streams(op, func(c *call, in *In) error {
		p, err := newPage[T](P(in).paging())
		if err == nil {
			err = fill(c, in, p)
		}
		if err != nil {
			return err
		}
		return p.write(c.Response())
	})
	r.answer = reflect.TypeFor[api.Page[T]]()
	return r
}

func newPage[T any](in *pageInput) (*page[T], error) {
	p := &page[T]{room: defaultPageSize}
	if in.Limit != nil {
		if p.room = *in.Limit; p.room < 1 || p.room > api.MaxPageSize {
			return nil, invalid("limit", "it must be from 1 to 10,000, not %d", p.room)
		}
	}
	if in.After != nil {
		p.after = string(*in.After)
	}
	p.text.WriteString(`{"items":[`)
	p.encoder = json.NewEncoder(&p.text)
	return p, nil
}

// add reports false, and leaves the item for the next page, if this one is full.
func (p *page[T]) add(key string, item *T) bool {
	if p.more = p.room == 0 || p.text.Len() > maxPageBytes; p.more {
		return false
	}
	p.room, p.last = p.room-1, key
	if p.err = p.encoder.Encode(item); p.err != nil {
		return false
	}
	p.text.Bytes()[p.text.Len()-1] = ','
	return true
}

// pass notes that nothing more is wanted up to key. It reports false if the page
// has searched for long enough.
func (p *page[T]) pass(key fmt.Stringer) bool {
	if p.until.IsZero() {
		p.until = time.Now().Add(searchTime)
	}
	if p.more = time.Now().After(p.until); p.more {
		p.last = key.String()
	}
	return !p.more
}

func (p *page[T]) write(w http.ResponseWriter) error {
	if p.err != nil {
		return p.err
	}
	text := append(bytes.TrimSuffix(p.text.Bytes(), []byte(",")), ']')
	if p.more {
		text = fmt.Appendf(text, `,"next":%q`, base64.RawURLEncoding.EncodeToString([]byte(cursorMark+p.last)))
	}
	w.Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	w.Header().Set(echo.HeaderXContentTypeOptions, "nosniff")
	_, err := w.Write(append(text, "}\n"...))
	return err
}

// constraint is a ClassAd expression that selects the items for which it is true.
type constraint struct{ expr *classad.Expr }

func (c *constraint) UnmarshalText(text []byte) (err error) {
	c.expr, err = classad.Parse(string(text))
	return err
}

func (c *constraint) admits(ad classad.Scope, now time.Time) bool {
	return c == nil || c.expr.Eval(&classad.Env{My: ad, Now: now.UTC()}).IsTrue()
}
