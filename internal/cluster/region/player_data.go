package region

import (
	"errors"
	"reflect"

	"github.com/afterimage/afterimage/internal/files/persist"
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

func (r *Region) readData(stored []byte) (any, error) {
	if len(stored) == 0 {
		return nil, nil
	}
	t := r.config.PlayerData
	if stored[0] == textData {
		t = reflect.TypeFor[string]()
	}
	switch {
	case t == nil:
		return nil, errors.New("the world has no PlayerData")
	case len(stored) == 1:
		return reflect.Zero(t).Interface(), nil
	case t.Kind() == reflect.Pointer:
		data := reflect.New(t.Elem()).Interface()
		return data, persist.Unmarshal(stored[1:], data)
	}
	data := reflect.New(t)
	err := persist.Unmarshal(stored[1:], data.Interface())
	return data.Elem().Interface(), err
}
