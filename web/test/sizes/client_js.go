package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"syscall/js"
	"time"

	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/transport"
)

// Only a case that fails waits this long.
const patience = time.Minute

// main gives the page a function of a case, a URL, a transport and a callback, which gets the text of any error.
func main() {
	cases := map[string]func(connect.Dialer, string) error{"play": play, "echo": echo}
	js.Global().Set("runInGo", js.FuncOf(func(_ js.Value, args []js.Value) any {
		go func() {
			dialer, text := connect.Dialer{Transport: transport.Kind(args[2].String())}, ""
			if err := cases[args[0].String()](dialer, args[1].String()); err != nil {
				text = err.Error()
			}
			args[3].Invoke(text)
		}()
		return nil
	}))
	select {}
}

func noise(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

// play is as in page.mjs.
func play(dialer connect.Dialer, url string) error {
	client, err := dialer.Dial(context.Background(), url, game)
	if err != nil {
		return err
	}
	defer client.Close()
	parcel, note, input, drawing := noise(100000), noise(918), noise(120), noise(930)
	if err := parcels.Tell(client, Parcel{parcel}); err != nil {
		return err
	}
	awaited := map[string]bool{"crowd": true, "parcel": true, "note": true, "input": true, "slate": true}
	arrives := func(what string, arrived bool) {
		if arrived {
			delete(awaited, what)
		}
	}
	for deadline := time.Now().Add(patience); len(awaited) > 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("these never came: %v", slices.Sorted(maps.Keys(awaited)))
		}
		keys.Outbox(client).Set(Keys{input})
		for _, slate := range slates.View(client).Delegated() {
			slate.Data = bytes.Clone(drawing)
		}
		if err := errors.Join(notes.Tell(client, Note{note}), client.Update(time.Now())); err != nil {
			return err
		}
		arrives("crowd", dots.View(client).Len() == crowd)
		for heard := range parcels.Heard(client) {
			arrives("parcel", bytes.Equal(heard.Data, parcel))
		}
		for heard := range notes.Heard(client) {
			arrives("note", bytes.Equal(heard.Data, note))
		}
		for _, receipt := range receipts.View(client).Owned() {
			arrives("input", bytes.Equal(receipt.Keys, input))
			arrives("slate", bytes.Equal(receipt.Slate, drawing))
		}
	}
	return nil
}

// echo is as in page.mjs.
func echo(dialer connect.Dialer, url string) error {
	conn, _, err := dialer.Open(context.Background(), url+"?echo", fmt.Appendf(nil, `{"protocol":%d}`, wire.Version))
	if err != nil {
		return err
	}
	defer conn.Close()
	deadline := time.Now().Add(patience)
	for _, size := range []int{1, 1024, 1025, 1157, 1158, 1195, transport.MaxPayload} {
		for payload, arrived := noise(size), false; !arrived; {
			if time.Now().After(deadline) {
				return fmt.Errorf("%d bytes never came back", size)
			}
			conn.Send(payload)
			time.Sleep(20 * time.Millisecond)
			for heard, _, _ := conn.Receive(); heard != nil; heard, _, _ = conn.Receive() {
				arrived = arrived || bytes.Equal(heard, payload)
			}
		}
	}
	return nil
}
