package host

import (
	"encoding/json"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/rooms"
)

// A resumption stands in a seat's reservation for the data of a client that already has a peer.
type resumption []byte

// sessionOf returns the session that a hello asks to resume, or nil.
func sessionOf(hello []byte) []byte {
	var fields struct{ Resume []byte }
	if json.Unmarshal(hello, &fields) != nil || len(fields.Resume) == 0 {
		return nil
	}
	return fields.Resume
}

// hand gives a door a connection.
func hand(door rooms.Acceptor, conn afterimage.Conn, data any) {
	session, resuming := data.(resumption)
	if !resuming {
		door.Accept(conn, data)
	} else if resumer, ok := door.(rooms.Resumer); ok {
		resumer.Resume(conn, session)
	} else {
		conn.Close()
	}
}
