package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// storeTimeout limits one read or write.
	storeTimeout = 2 * time.Second
	// markerLifetime is how long a removed key leaves a trace.
	markerLifetime = time.Minute
)

// errConflict means that a key has changed since it was read.
var errConflict = jetstream.ErrKeyRevisionMismatch

// A store is the fleet's key-value bucket. Every change to it is a compare-and-set.
type store struct {
	js     jetstream.JetStream
	config jetstream.KeyValueConfig
	bucket jetstream.KeyValue
}

// An entry has a nil value if its key is not set. Its revision is what the next write must name.
type entry struct {
	value    []byte
	revision uint64
}

func openStore(ctx context.Context, js jetstream.JetStream, name string, replicas int) (s *store, err error) {
	config := jetstream.KeyValueConfig{Bucket: name, Replicas: replicas, LimitMarkerTTL: markerLifetime}
	s = &store{js: js, config: config}
	s.bucket, err = s.ensure(ctx)
	return s, err
}

// ensure leaves a bucket that exists as it is, so that an operator can change its replicas.
func (s *store) ensure(ctx context.Context) (jetstream.KeyValue, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*storeTimeout)
	defer cancel()
	bucket, err := s.js.KeyValue(ctx, s.config.Bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return s.js.CreateKeyValue(ctx, s.config)
	}
	return bucket, err
}

// read asks the bucket's leader. KeyValue.Get would ask any replica, which may be behind.
func (s *store) read(ctx context.Context, key string) (entry, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	question := fmt.Appendf(nil, `{"last_by_subj":"$KV.%s.%s"}`, s.config.Bucket, key)
	reply, err := s.js.Conn().RequestWithContext(ctx, "$JS.API.STREAM.MSG.GET.KV_"+s.config.Bucket, question)
	if err != nil {
		return entry{}, err
	}
	var answer struct {
		Error   *jetstream.APIError
		Message struct {
			Seq  uint64
			Data []byte // none in the marker of a removal
		}
	}
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return entry{}, err
	}
	if answer.Error != nil && answer.Error.ErrorCode != jetstream.JSErrCodeMessageNotFound {
		return entry{}, answer.Error
	}
	return entry{answer.Message.Data, answer.Message.Seq}, nil
}

// write sets a key to a value that is not empty. After any error but errConflict, it may or may not have.
func (s *store) write(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return s.bucket.Update(ctx, key, value, revision)
}

// remove takes the revision of a key that is set.
func (s *store) remove(ctx context.Context, key string, revision uint64) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return s.bucket.Purge(ctx, key, jetstream.LastRevision(revision), jetstream.PurgeTTL(markerLifetime))
}

// watch calls each with the keys that match, then nil, then every change, until ctx ends or the watch fails.
func (s *store) watch(ctx context.Context, keys string, each func(jetstream.KeyValueEntry)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	slow := time.AfterFunc(2*storeTimeout, cancel)
	watcher, err := s.bucket.Watch(ctx, keys)
	slow.Stop()
	if err != nil {
		return err
	}
	for {
		select {
		case update, open := <-watcher.Updates():
			if !open {
				return nats.ErrBadSubscription
			}
			each(update)
		case <-ctx.Done():
			go func() {
				for range watcher.Updates() {
					continue // the watcher cannot end while it waits to deliver
				}
			}()
			return ctx.Err()
		}
	}
}
