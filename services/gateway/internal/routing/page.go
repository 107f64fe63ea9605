package routing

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
	"github.com/roost-sched/roost/services/gateway/internal/problem"
)

const (
	defaultPageSize = 1000
	// A page ends early, with a cursor, past this size or after this much searching.
	maxPageBytes = 64 << 20
	searchTime   = 5 * time.Second
)

// PageInput is embedded in the input of each list.
type PageInput struct {
	Limit Optional[int] `query:"limit" doc:"The most items on the page, up to 10,000. The default is 1,000."`
	After Text[cursor]  `query:"after" doc:"The next of the page before."`
}

func (in *PageInput) paging() *PageInput { return in }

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

// ErrCursor refuses the cursor of another list.
func ErrCursor() error { return problem.Invalid("after", "it is not the next of a page of this list") }

// Page gathers an [api.Page] as JSON.
type Page[T any] struct {
	// After is the key that the page starts after, or empty.
	After   string
	room    int
	until   time.Time
	text    bytes.Buffer
	encoder *json.Encoder
	// last is the key that the page has come to, and more says that it ended there.
	last string
	more bool
	err  error
}

// Lists makes a route whose answer is a page.
func Lists[T, In any, P interface {
	*In
	paging() *PageInput
}](op Operation, fill func(*Call, P, *Page[T]) error) Route {
	r := Streams(op, func(c *Call, in *In) error {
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

func newPage[T any](in *PageInput) (*Page[T], error) {
	p := &Page[T]{After: string(in.After.Value), room: defaultPageSize}
	if in.Limit.Given {
		if p.room = in.Limit.Value; p.room < 1 || p.room > api.MaxPageSize {
			return nil, problem.Invalid("limit", "it must be from 1 to 10,000, not %d", p.room)
		}
	}
	p.text.WriteString(`{"items":[`)
	p.encoder = json.NewEncoder(&p.text)
	return p, nil
}

// Add reports false, and leaves the item for the next page, if this one is full.
func (p *Page[T]) Add(key string, item *T) bool {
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

// Pass notes that nothing more is wanted up to key. It reports false if the page
// has searched for long enough.
func (p *Page[T]) Pass(key fmt.Stringer) bool {
	if p.until.IsZero() {
		p.until = time.Now().Add(searchTime)
	}
	if p.more = time.Now().After(p.until); p.more {
		p.last = key.String()
	}
	return !p.more
}

func (p *Page[T]) write(w http.ResponseWriter) error {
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

// AddNamed fills a page from a whole list that is in order of key.
func AddNamed[T any](p *Page[T], items []T, key func(*T) string) {
	for i := range items {
		if name := key(&items[i]); name > p.After && !p.Add(name, &items[i]) {
			return
		}
	}
}
