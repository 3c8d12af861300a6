package host_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/host"
)

const childSigns = 2000

// TestSavingChild is the server that the other tests start. It saves as often as it can, and prints an ID in each tick.
func TestSavingChild(t *testing.T) {
	path := os.Getenv("SAVING_CHILD_FILE")
	if path == "" {
		t.Skip("only for a child process")
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	config, server := savingTo(path, time.Nanosecond), newSignServer()
	config.Logger = slog.New(slog.NewTextHandler(os.Stdout, nil))
	fmt.Println("ended:", must(host.Listen(server, config)).Run(ctx, func(step *afterimage.Step) {
		signStep("hall", childSigns)(step)
		passing := signs.Table(server).Spawn(Sign{})
		server.Destroy(passing)
		fmt.Println("spawned", passing)
	}))
}

type child struct {
	*exec.Cmd
	t     *testing.T
	lines *bufio.Scanner
}

func startChild(t *testing.T, path string) child {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	c := child{Cmd: exec.CommandContext(ctx, os.Args[0], "-test.run=^TestSavingChild$"), t: t}
	c.Env, c.Stderr = append(os.Environ(), "SAVING_CHILD_FILE="+path), os.Stderr
	c.lines = bufio.NewScanner(must(c.StdoutPipe()))
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { cancel(); _ = c.Wait() })
	return c
}

func (c child) await(text string) string {
	c.t.Helper()
	for c.lines.Scan() {
		if strings.Contains(c.lines.Text(), text) {
			return c.lines.Text()
		}
	}
	c.t.Fatalf("the child ended before it printed %q", text)
	return ""
}

func awaitSaveAfter(t *testing.T, path string, tick int64) {
	t.Helper()
	eventually(t, "there is a newer save", func() bool {
		now, _ := savedSigns(t, path)
		return now > tick
	})
}

func TestTheLastWholeSaveOpensAfterKillNine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "world")
	spawned, last := map[string]bool{}, int64(0)
	note := func(line string) {
		if spawned[line] {
			t.Fatalf("two runs have %s", line)
		}
		spawned[line] = true
	}
	for round := range 12 {
		c := startChild(t, path)
		note(c.await("spawned"))
		if round%3 != 2 { // else it may die before any save of a tick
			awaitSaveAfter(t, path, last)
		}
		// Most rounds aim at a save that is half written.
		for began := time.Now(); round%4 != 0 && time.Since(began) < time.Second; {
			if _, err := os.Stat(path + ".tmp"); err == nil {
				break
			}
		}
		if err := c.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		for c.lines.Scan() {
			note(c.lines.Text())
		}
		_ = c.Wait() // it was killed
		tick, count := savedSigns(t, path)
		if tick < last || count != childSigns {
			t.Fatalf("after tick %d was saved, the file has %d signs of tick %d", last, count, tick)
		}
		last = tick
	}
	must(host.Listen(newSignServer(), savingTo(path, 0))).Close()
	expectFiles(t, filepath.Dir(path), "world", "world.lock")
}

func TestAFullDiskKeepsTheLastSaveAndIsReportedAndRetried(t *testing.T) {
	path := filepath.Join(t.TempDir(), "world")
	c := startChild(t, path)
	limitFiles := func(bytes uint64) {
		var limit unix.Rlimit
		err := unix.Prlimit(c.Process.Pid, unix.RLIMIT_FSIZE, nil, &limit)
		limit.Cur = min(bytes, limit.Max)
		if err := errors.Join(err, unix.Prlimit(c.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil)); err != nil {
			t.Fatal(err)
		}
	}
	c.await("spawned")
	awaitSaveAfter(t, path, 0)
	limitFiles(100)
	expectError(t, errors.New(c.await("could not be saved")), "ERROR", path, "file too large")
	kept, _ := savedSigns(t, path)

	limitFiles(unix.RLIM_INFINITY)
	c.await("being saved again")
	awaitSaveAfter(t, path, kept)

	limitFiles(100)
	if err := c.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	expectError(t, errors.New(c.await("ended:")), "cannot save", "file too large")
	if tick, count := savedSigns(t, path); tick <= kept || count != childSigns {
		t.Errorf("the file has %d signs of tick %d", count, tick)
	}
	expectFiles(t, filepath.Dir(path), "world", "world.lock")
}
