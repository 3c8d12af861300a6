// Package recording reads and writes the files of recordings. Every later release must read them, so the format shares no
// type or constant with the wire: a value is a flat list of integers, which the file's own header describes. Only
// describe.go and match.go know today's schema too. A change to the format gets a new version and a new golden file in
// record/testdata, and the old ones stay.
//
// Start reading at Writer, then Open and Cursor.
//
// # The file, version 1
//
// Fixed-size integers are little-endian. A uvarint is unsigned LEB128, and a varint is that of the zigzag form. A string is
// a uvarint length and its bytes. A file is the eight bytes "AFTERIMG", the version as a uint32, and blocks:
//
//	Bytes  Part of a block
//	1      Kind
//	4      Length of the body
//	8, 8   First and last tick, or zeros
//	       Body: raw DEFLATE, of at most 128 MiB before and after
//	4      CRC-32 (IEEE) of all the file up to here, but for the earlier checksums
//
// These are the kinds:
//
//   - H is the header, as JSON. It is the first block.
//   - F holds frames, and has the ticks of its first and last. It ends at each tick that is a multiple of the tick rate,
//     or sooner.
//   - S is a snapshot for seeking: one frame that builds, from nothing, the world after the last F. Both ticks are that
//     of the last frame.
//   - P is the name of a player, before the frames that first use it.
//   - G is empty. Frames are missing between its ticks: the last frame's, and the next one's if any.
//   - E is empty. The file is complete.
//
// # The header
//
// "game" is a name, "tickRate" and "sendRate" are per second, and "entities" and "messages" list the types, each as a field
// of kind struct. A field has a "name", a "kind", and perhaps a "role": position, orientation or parent. Keys that are zero
// or empty are left out. A value is a flat list of 64-bit integers, by its kind:
//
//   - int, uint: the value, or its bits. A bool is 0 or 1. If there are "names", it indexes them.
//   - choice: an index of "names".
//   - time: nanoseconds since 1970, or the least int64 for the zero time.
//   - ref: an entity's id. Zero, or an id that is not alive, names none.
//   - float, angle, rotation: "count" components, which are x, y, z, w, or radians. With a "step" each stands for
//     "origin" + "step" × the integer. Otherwise it is the pattern of an IEEE 754 float of "bits" bits. A rotation may
//     need normalizing.
//   - text: the length, then each byte.
//   - array: "count" times "elem".
//   - list: the length, then that many times "elem".
//   - map: the length, then "key" and "elem" for each entry, in the order of the keys.
//   - struct: each of "fields". Members that would take no integers are left out.
//
// # A frame
//
//  1. The time: a uvarint of the ticks since the frame before, or 0 for the first of a block.
//  2. What is gone: a uvarint count, then a uvarint id for each.
//  3. What has changed: a uvarint count, then for each a varint id, less the one before it in this list; uvarint flags; a
//     uvarint type if flag 1 (new); the strings owner and team if flag 4; and a value. Flag 2 is a teleport.
//  4. Messages: a uvarint count, then for each a uvarint type, the recipient as a string (empty for several), and a value.
//
// A value is written as a uvarint count and then varints. Each is the wrapping difference from the integer at the same
// index of that entity's previous value, or from 0 where there is none.
package recording
