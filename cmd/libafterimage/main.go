// Libafterimage is the C interface, which clients/c/afterimage.h documents. Build it with -buildmode=c-shared.
//
// Each export runs its body through guard, which turns a panic into a status and a text. So a check of an argument is
// one line, which panics with a failure; the checks of a call all come before its first change. Start reading at guard,
// then handle.go, and then server.go or client.go.
package main

// #cgo CFLAGS: -I${SRCDIR}/../../clients/c
// #include "bridge.h"
import "C"

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cmd/libafterimage/internal/layout"
)

func main() {}

type status = C.afterimage_status

// A failure ends a call.
type failure struct {
	status status
	text   string
}

func fail(with status, format string, args ...any) {
	panic(failure{with, fmt.Sprintf(format, args...)})
}

// check fails on an error, with the status that the error has, or else the one given.
func check(err error, otherwise status) {
	switch {
	case err == nil:
	case errors.Is(err, afterimage.ErrTooLarge), errors.Is(err, layout.ErrTooLong):
		fail(C.AFTERIMAGE_TOO_LARGE, "%v", err)
	case errors.Is(err, afterimage.ErrQueueFull):
		fail(C.AFTERIMAGE_QUEUE_FULL, "%v", err)
	default:
		fail(otherwise, "%v", err)
	}
}

func guard(body func()) (result status) {
	defer func() {
		if panicked := recover(); panicked != nil {
			f := failureOf(panicked)
			C.bridge_set_error(C.CString(strings.TrimPrefix(f.text, "afterimage: ")))
			result = f.status
		}
	}()
	body()
	return C.AFTERIMAGE_OK
}

// failureOf must be called while the panic's stack is still there.
func failureOf(panicked any) failure {
	if f, ok := panicked.(failure); ok {
		return f
	}
	if text, ok := panicked.(string); ok && strings.HasPrefix(text, "afterimage: ") { // the Go API's refusal of an argument
		return failure{C.AFTERIMAGE_INVALID, text}
	}
	return failure{C.AFTERIMAGE_INTERNAL, fmt.Sprintf("a fault in the library: %v\n%s", panicked, debug.Stack())}
}

// A logSink passes each line to the game's function, or to standard error.
type logSink struct {
	mu   sync.Mutex
	log  C.afterimage_log
	user unsafe.Pointer
}

var (
	sink   logSink
	logger = slog.New(slog.NewTextHandler(&sink, &slog.HandlerOptions{Level: slog.LevelWarn}))
)

func (s *logSink) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.log == nil {
		return os.Stderr.Write(line)
	}
	text := C.CString(strings.TrimSuffix(string(line), "\n"))
	defer C.free(unsafe.Pointer(text))
	C.bridge_log(s.log, s.user, text)
	return len(line), nil
}

//export afterimage_set_log
func afterimage_set_log(log C.afterimage_log, user unsafe.Pointer) C.afterimage_status {
	return guard(func() {
		sink.mu.Lock()
		defer sink.mu.Unlock()
		sink.log, sink.user = log, user
	})
}
