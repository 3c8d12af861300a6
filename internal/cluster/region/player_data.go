package region

import (
	"errors"
	"reflect"

	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/server"
)

// A player's data is stored as nothing at all for nil, or as one of these bytes and then the value.
const (
	textData = iota
	ownData
)

// canCarry reports whether a player's data can be stored.
func (r *Region) canCarry(data any) bool {
	_, isText := data.(string)
	return data == nil || isText || reflect.TypeOf(data) == r.config.PlayerData
}

func (r *Region) writeData(data any) ([]byte, error) {
	if data == nil || !r.canCarry(data) { // such a player has been kicked
		return nil, nil
	}
	format, value := byte(ownData), reflect.ValueOf(data)
	if _, isText := data.(string); isText {
		format = textData
	}
	if value.Kind() != reflect.Pointer {
		pointer := reflect.New(value.Type())
		pointer.Elem().Set(value)
		value = pointer
	} else if value.IsNil() {
		return []byte{format}, nil
	}
	encoded, err := persist.Marshal(value.Interface())
	return append([]byte{format}, encoded...), err
}

func (r *Region) readData(state *server.PlayerState) (data any, unknown persist.Unknown, err error) {
	stored := state.Data
	if len(stored) == 0 {
		return nil, nil, nil
	}
	t := r.config.PlayerData
	if stored[0] == textData {
		t = reflect.TypeFor[string]()
	}
	switch {
	case t == nil:
		return nil, nil, errors.New("the world has no PlayerData")
	case len(stored) == 1:
		return reflect.Zero(t).Interface(), nil, nil
	}
	read := reflect.New(t).Elem()
	value := read
	if t.Kind() == reflect.Pointer {
		read.Set(reflect.New(t.Elem()))
		value = read.Elem()
	}
	reader := persist.NewReader(stored[1:])
	reader.KeepAppended = true
	unknown, err = reader.GetKeeping(value, state.Unknown)
	return read.Interface(), unknown, err
}
