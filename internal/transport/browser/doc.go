// Package browser is the client's side of WebTransport and WebSocket under js/wasm, on the browser's own objects.
// On other systems it is empty.
package browser
