package host

import (
	"encoding/json"

	"github.com/afterimage/afterimage"
)

// A resumption stands in a seat's reservation for the data of a client that already has a peer.
type resumption []byte

// A resumer is a Server whose sessions outlive their connections.
type resumer interface {
	Resume(conn afterimage.Conn, session []byte)
}

// sessionOf returns the session that a hello asks to resume, or nil.
func sessionOf(hello []byte) []byte {
	var fields struct{ Resume []byte }
	if json.Unmarshal(hello, &fields) != nil || len(fields.Resume) == 0 {
		return nil
	}
	return fields.Resume
}

// hand gives the server a connection.
func (h *Host) hand(conn afterimage.Conn, data any) {
	session, resuming := data.(resumption)
	if !resuming {
		h.server.Accept(conn, data)
	} else if server, ok := h.server.(resumer); ok {
		server.Resume(conn, session)
	} else {
		conn.Close()
	}
}
