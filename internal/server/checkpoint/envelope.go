package checkpoint

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
)

// A save is the bytes "AIMS", SaveVersion in one byte, a bundle, and the little-endian CRC-32 of all that. A bundle has no
// checksum of its own, since NATS keeps one.

// SaveVersion changes when an older release would misread a save. Every earlier one must stay readable.
const SaveVersion = 1

const saveMagic = "AIMS"

func wrap(bundle []byte) []byte {
	save := slices.Concat([]byte(saveMagic), []byte{SaveVersion}, bundle)
	return binary.LittleEndian.AppendUint32(save, crc32.ChecksumIEEE(save))
}

func unwrap(save []byte) (bundle []byte, err error) {
	const start = len(saveMagic) + 1
	end := len(save) - crc32.Size
	switch {
	case len(save) == 0:
		return nil, errors.New("it is empty")
	case !bytes.HasPrefix(save, []byte(saveMagic)):
		return nil, errors.New("it is not a saved world, or its start is damaged")
	case end < start:
		return nil, errors.New("it is damaged: it is cut short")
	case save[start-1] > SaveVersion:
		return nil, fmt.Errorf("it has format version %d, and this server reads up to %d; update the server, unless it is damaged",
			save[start-1], SaveVersion)
	case crc32.ChecksumIEEE(save[:end]) != binary.LittleEndian.Uint32(save[end:]):
		return nil, errors.New("it is damaged or cut short: its checksum does not match")
	}
	return save[start:end], nil
}
