package browser

import (
	"context"
	"errors"
	"syscall/js"
	"time"

	"github.com/afterimage/afterimage/internal/transport/inbox"
	"github.com/afterimage/afterimage/transport"
)

var (
	uint8Array = js.Global().Get("Uint8Array")
	ignore     = js.FuncOf(func(js.Value, []js.Value) any { return nil })
)

// await waits for a promise to settle, or for ctx to end.
func await(ctx context.Context, promise js.Value) (js.Value, error) {
	settled := make(chan js.Value, 1)
	var report js.Func
	report = js.FuncOf(func(_ js.Value, args []js.Value) any {
		report.Release()
		settled <- args[0].Index(0)
		return nil
	})
	js.Global().Get("Promise").Call("allSettled", []any{promise}).Call("then", report)
	select {
	case outcome := <-settled:
		if outcome.Get("status").String() == "rejected" {
			return js.Undefined(), errors.New(js.Global().Call("String", outcome.Get("reason")).String())
		}
		return outcome.Get("value"), nil
	case <-ctx.Done():
		return js.Undefined(), context.Cause(ctx)
	}
}

// construct calls a global constructor, which may be missing or throw.
func construct(class string, args ...any) (object js.Value, err error) {
	constructor := js.Global().Get(class)
	if constructor.IsUndefined() {
		return object, errors.New("this page has no " + class + "; is it served by https or from localhost?")
	}
	defer func() {
		if thrown := recover(); thrown != nil {
			err = thrown.(js.Error)
		}
	}()
	return constructor.New(args...), nil
}

func toJS(data []byte) js.Value {
	array := uint8Array.New(len(data))
	js.CopyBytesToJS(array, data)
	return array
}

// receiver is the receiving half of either transport's connection.
type receiver struct {
	inbox  *inbox.Inbox
	buffer [transport.MaxPayload + 1]byte // the extra byte shows that a payload is too large
	open   context.Context
	cancel context.CancelFunc
}

func newReceiver() receiver {
	open, cancel := context.WithCancel(context.Background())
	return receiver{inbox: inbox.New(inbox.ClientBacklog), open: open, cancel: cancel}
}

func (r *receiver) Receive() (payload []byte, arrived time.Time, err error) { return r.inbox.Take() }

// fromJS returns the contents of a Uint8Array, valid until the next call.
func (r *receiver) fromJS(array js.Value) []byte {
	return r.buffer[:js.CopyBytesToGo(r.buffer[:], array)]
}

func (r *receiver) put(payload []byte) {
	if inbox.Fits(payload) {
		r.inbox.Put(payload, time.Now())
	}
}

func (r *receiver) end(cause error) {
	r.cancel()
	r.inbox.End(cause)
}
