package wire

import "math"

// Status is what the server tells a client about the connection. It is part of the Model, so it is sent exactly
// while it differs from the basis's, and needs no resending of its own.
type Status struct {
	RoundTripMillis uint16 // 0 until it is known
	// InputMarginMillis is how much earlier the client should send its inputs.
	InputMarginMillis uint8
	// PressesRun counts the presses that the server has run, and wraps.
	PressesRun uint8
	// Guesses counts the ticks that ran without their input, or with a late press, and wraps.
	Guesses uint8
	// Predicted is how many records of entities that the client predicts this frame has in all.
	Predicted uint16
	// Round counts the times that the world was replaced, and wraps.
	Round uint8
	// Slowdown is by how much the server's ticks fall short of their rate, in 256ths.
	Slowdown uint8
	// Loaded is set once the client has everything that it could see when it joined, or when the round began.
	Loaded bool
	Paused bool
	// Resumable is set once the server has the client's session secret.
	Resumable bool
}

// Speed returns the share of its tick rate at which the server runs.
func (s *Status) Speed() float64 { return 1 - float64(s.Slowdown)/256 }

// SetSpeed leaves out a change that is too small to be worth its bytes.
func (s *Status) SetSpeed(speed float64) {
	if speed == 1 || math.Abs(speed-s.Speed()) > speed/100 {
		s.Slowdown = uint8(min(math.Round((1-speed)*256), math.MaxUint8))
	}
}

var statusBits = [...]uint{16, 8, 8, 8, 16, 8, 11}

func (s *Status) fields() [len(statusBits)]uint32 {
	return [...]uint32{
		uint32(s.RoundTripMillis), uint32(s.InputMarginMillis), uint32(s.PressesRun), uint32(s.Guesses), uint32(s.Predicted),
		uint32(s.Round), bit(s.Loaded) | bit(s.Paused)<<1 | bit(s.Resumable)<<2 | uint32(s.Slowdown)<<3,
	}
}

func statusOf(f [len(statusBits)]uint32) Status {
	return Status{
		uint16(f[0]), uint8(f[1]), uint8(f[2]), uint8(f[3]), uint16(f[4]), uint8(f[5]), uint8(f[6] >> 3),
		f[6]&1 != 0, f[6]&2 != 0, f[6]&4 != 0,
	}
}

// Extras writes the fields of the status that differ from the basis's, and any Ack of the client's messages.
func (w *Writer) Extras(status Status, ack []byte) {
	if !w.Flag(&w.Model.extras, status != w.Model.Status || len(ack) > 0) {
		return
	}
	was := w.Model.Status.fields()
	for i, v := range status.fields() {
		w.Bits(bit(v != was[i]), 1)
		if v != was[i] {
			w.Bits(v, statusBits[i])
		}
	}
	w.Model.Status = status
	w.Bits(bit(len(ack) > 0), 1)
	if len(ack) > 0 {
		w.Bits(uint32(len(ack)), 7)
		w.Bytes(ack)
	}
}

// Extras reads the status, and appends any Ack to ack.
func (r *Reader) Extras(ack []byte) (Status, []byte) {
	if !r.Flag(&r.Model.extras) {
		return r.Model.Status, ack
	}
	fields := r.Model.Status.fields()
	for i := range fields {
		if r.Bits(1) != 0 {
			fields[i] = r.Bits(statusBits[i])
		}
	}
	r.Model.Status = statusOf(fields)
	if r.Bits(1) != 0 {
		ack = r.Bytes(ack, int(r.Bits(7)))
	}
	return r.Model.Status, ack
}

func bit(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}
