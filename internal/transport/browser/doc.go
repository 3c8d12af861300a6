// Package browser is the client's side of WebTransport and WebSocket under js/wasm, on the browser's own objects.
// On other systems it is empty. A wasm program has one thread, so nothing here needs a lock, and no callback from the
// browser may block. Start at DialWebTransport and DialWebSocket.
package browser
