package bvh

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/afterimage/afterimage/geom"
)

const maxDepth = 256

var channels = map[string]channel{
	"xposition": {geom.Vec3{X: 1}, false}, "xrotation": {geom.Vec3{X: 1}, true},
	"yposition": {geom.Vec3{Y: 1}, false}, "yrotation": {geom.Vec3{Y: 1}, true},
	"zposition": {geom.Vec3{Z: 1}, false}, "zrotation": {geom.Vec3{Z: 1}, true},
}

// A parser keeps its first error, and reads only empty words after it.
type parser struct {
	rest string
	line int
	err  error
	clip Clip
}

// Parse reads a clip. An error names the line.
func Parse(text string) (*Clip, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(text)
	p := &parser{rest: text, line: 1}
	p.expect("HIERARCHY", "ROOT")
	p.joint(-1, 0)
	p.motion()
	if extra := p.word(); extra != "" {
		p.fail("%.32q follows the last frame", extra)
	}
	if p.err != nil {
		return nil, p.err
	}
	return &p.clip, nil
}

func (p *parser) joint(parent, depth int) {
	if depth > maxDepth {
		p.fail("joints nest over %d deep", maxDepth)
	}
	j, index := Joint{Name: p.word(), Parent: parent}, len(p.clip.Joints)
	j.Offset = p.opening()
	p.expect("CHANNELS")
	for range p.count("channels", 0, len(channels)) {
		name := p.word()
		c, known := channels[strings.ToLower(name)]
		if !known {
			p.fail("%.32q is not a channel", name)
		}
		j.channels = append(j.channels, c)
	}
	p.clip.Joints = append(p.clip.Joints, j)
	for p.err == nil {
		switch word := p.word(); strings.ToUpper(word) {
		case "JOINT":
			p.joint(index, depth+1)
			if self := &p.clip.Joints[index]; self.Tip == (geom.Vec3{}) {
				self.Tip = p.clip.Joints[index+1].Offset
			}
		case "END":
			p.expect("Site")
			p.clip.Joints[index].Tip = p.opening()
			p.expect("}")
		case "}":
			return
		default:
			p.unexpected(word, "JOINT, End Site or }")
		}
	}
}

func (p *parser) opening() (offset geom.Vec3) {
	p.expect("{", "OFFSET")
	return geom.Vec3{X: float32(p.number()), Y: float32(p.number()), Z: float32(p.number())}
}

func (p *parser) motion() {
	p.expect("MOTION", "Frames:")
	// The count is bounded by the length of the text, or a short file could ask for any amount of memory.
	frames := p.count("frames", 1, max(len(p.rest)/len(p.clip.Joints), 1))
	p.expect("Frame", "Time:")
	p.clip.FrameSeconds = p.number()
	if p.clip.FrameSeconds < 1e-6 {
		p.fail("the frame time must be at least a microsecond")
	}
	for ; frames > 0 && p.err == nil; frames-- {
		frame := make([]geom.Transform, len(p.clip.Joints))
		for i := range frame {
			frame[i] = p.pose(&p.clip.Joints[i])
		}
		p.clip.Frames = append(p.clip.Frames, frame)
	}
}

// pose reads a joint's channels. A position replaces that part of the offset, and rotations are listed outermost first.
func (p *parser) pose(j *Joint) geom.Transform {
	pose := geom.At(j.Offset)
	for _, c := range j.channels {
		if v := p.number(); c.turns {
			pose.Rot = pose.Rot.Mul(geom.AxisAngle(c.axis, float32(v*math.Pi/180)))
		} else {
			pose.Pos = pose.Pos.Sub(c.axis.Scale(pose.Pos.Dot(c.axis))).Add(c.axis.Scale(float32(v)))
		}
	}
	return pose
}

func (p *parser) word() string {
	const blank = " \t\n"
	text := strings.TrimLeft(p.rest, blank)
	p.line += strings.Count(p.rest[:len(p.rest)-len(text)], "\n")
	end := strings.IndexAny(text, blank)
	if end < 0 {
		end = len(text)
	}
	p.rest = text[end:]
	return text[:end]
}

func (p *parser) expect(words ...string) {
	for _, want := range words {
		if got := p.word(); !strings.EqualFold(got, want) {
			p.unexpected(got, want)
		}
	}
}

func (p *parser) number() float64 {
	word := p.word()
	v, err := strconv.ParseFloat(word, 64)
	if err != nil || !(math.Abs(v) <= math.MaxFloat32) {
		p.unexpected(word, "a finite number")
	}
	return v
}

func (p *parser) count(of string, least, most int) int {
	word := p.word()
	n, err := strconv.Atoi(word)
	if err != nil || n < least || n > most {
		p.unexpected(word, fmt.Sprintf("a count of %s from %d to %d", of, least, most))
		return 0
	}
	return n
}

func (p *parser) unexpected(got, want string) {
	if got == "" {
		p.fail("expected %s, but the file ends", want)
	} else {
		p.fail("expected %s, found %.32q", want, got)
	}
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err, p.rest = fmt.Errorf("line %d: %s", p.line, fmt.Sprintf(format, args...)), ""
	}
}
