package store

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func (o *objects) infoSubjects() string { return "$O." + o.bucket + ".M.>" }

func (o *objects) infoSubject(name string) string {
	return "$O." + o.bucket + ".M." + base64.URLEncoding.EncodeToString([]byte(name))
}

// infoMessage is the stored message that describes an object.
type infoMessage struct {
	Seq  uint64
	Data []byte
	Time time.Time
}

// description is what that message holds. A small object may have its content there, and no chunks.
type description struct {
	jetstream.ObjectInfo
	Content []byte `json:"content,omitempty"`
}

func (m *infoMessage) info() (*jetstream.ObjectInfo, error) {
	info := new(jetstream.ObjectInfo)
	err := json.Unmarshal(m.Data, info)
	info.ModTime = m.Time
	return info, err
}

// lastInfo asks the stream's leader, since a replica may not know yet of a Put
// that has returned. Where there is no message, Seq is 0.
func (o *objects) lastInfo(ctx context.Context, subject string) (last infoMessage, err error) {
	err = retryBriefly(ctx, func(ctx context.Context) error {
		msg, err := o.s.nc.RequestWithContext(ctx, jetstream.DefaultAPIPrefix+"STREAM.MSG.GET."+o.stream(), []byte(`{"last_by_subj":"`+subject+`"}`))
		if err != nil && o.s.Room() == NoRoom {
			return ErrFull // NATS has stopped for want of room.
		} else if err != nil {
			return err
		}
		var answer struct {
			Error   *jetstream.APIError
			Message infoMessage
		}
		if err = json.Unmarshal(msg.Data, &answer); answer.Error != nil && answer.Error.ErrorCode != jetstream.JSErrCodeMessageNotFound {
			return answer.Error
		}
		last = answer.Message
		return err
	})
	return last, err
}

func (o *objects) GetInfo(ctx context.Context, name string, opts ...jetstream.GetObjectInfoOpt) (*jetstream.ObjectInfo, error) {
	if len(opts) > 0 || name == "" {
		return o.ObjectStore.GetInfo(ctx, name, opts...)
	}
	d, _, err := o.describe(ctx, name)
	if err != nil {
		return nil, err
	}
	return &d.ObjectInfo, nil
}

// describe also reports whether the name has a message, which that of a deleted object does.
func (o *objects) describe(ctx context.Context, name string) (_ *description, known bool, _ error) {
	last, err := o.lastInfo(ctx, o.infoSubject(name))
	if err != nil {
		return nil, false, err
	}
	if last.Seq > 0 {
		d := new(description)
		if err := json.Unmarshal(last.Data, d); err != nil || !d.Deleted {
			d.ModTime = last.Time
			return d, true, err
		}
	}
	return nil, last.Seq > 0, jetstream.ErrObjectNotFound
}

// publish stores a description. Without replace, the name must never have had one, or the error is [ErrNeedsPut].
// That spares NATS the search for the messages to drop.
func (o *objects) publish(ctx context.Context, d *description, replace bool) (err error) {
	msg := nats.NewMsg(o.infoSubject(d.Name))
	if replace {
		msg.Header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject)
	} else {
		msg.Header.Set(jetstream.ExpectedLastSubjSeqHeader, "0")
	}
	if msg.Data, err = json.Marshal(d); err == nil {
		err = o.store(ctx, msg)
	}
	if code := errorCode(err); code == jetstream.JSErrCodeStreamWrongLastSequence || code == codeAppendPending || code == codeSubjectPending {
		return ErrNeedsPut
	}
	return err
}

// UpdateMeta sets an object's metadata and its time. It does not rename.
func (o *objects) UpdateMeta(ctx context.Context, name string, meta jetstream.ObjectMeta) error {
	d, _, err := o.describe(ctx, name)
	if err != nil {
		return err
	}
	d.Metadata = meta.Metadata
	return o.publish(ctx, d, true)
}

func (o *objects) Each(ctx context.Context, visit func(*jetstream.ObjectInfo)) error {
	// A change moves an object's message to the end, so the end is asked for until it has been reached.
	for next := uint64(1); ; {
		last, err := o.lastInfo(ctx, o.infoSubjects())
		if err != nil || last.Seq < next {
			return err
		}
		batch, err := o.s.fetchSome(ctx, o.stream(), o.infoSubjects(), next, fetchMessages)
		if err != nil {
			return err
		}
		for _, msg := range batch {
			stored, _ := time.Parse(time.RFC3339Nano, msg.Header.Get(jetstream.TimeStampHeaer))
			info, err := (&infoMessage{Data: msg.Data, Time: stored}).info()
			if err != nil {
				return err
			}
			visit(info)
			next = sequence(msg) + 1
		}
	}
}

// list returns the objects in no order.
func (o *objects) list(ctx context.Context) ([]*jetstream.ObjectInfo, error) {
	live := map[string]*jetstream.ObjectInfo{}
	err := o.Each(ctx, func(info *jetstream.ObjectInfo) {
		if live[info.Name] = info; info.Deleted {
			delete(live, info.Name)
		}
	})
	return slices.Collect(maps.Values(live)), err
}
