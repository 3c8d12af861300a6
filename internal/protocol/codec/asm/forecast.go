package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Each function here repeats the codec's of the same name, operation for operation, for eight records.

const (
	vectorSize  = 8
	maxBasis    = 8
	weightRows  = 13
	columnBytes = (maxBasis + 1) * vecBytes
)

// A kernel points to the codec's.
type kernel struct{ reg.Register }

func (k kernel) at(name string) operand.Mem { return field(k.Register, "kernel_"+name) }

func (k kernel) weight(name string) vec { return k.at("weights+weightTable_" + name) }
func (k kernel) ended(i int) vec        { return nth(k.at("ended"), i) }

// A motion points to the codec's axes, and within eachAxis to one's column and trends.
type motion struct {
	kernel
	axes, first    reg.Register
	column, trends reg.Register
}

func (m *motion) trend(name string) operand.Mem { return field(m.trends, "trends_"+name) }
func (m *motion) blend(name string) operand.Mem { return m.at("blend+blends_" + name) }
func (m *motion) sample(i int) operand.Mem      { return nth(operand.Mem{Base: m.column}, i) }
func (m *motion) bound(name string) vec         { return broadcast(field(m.axes, "axes_"+name)) }

func (m *motion) eachAxis(label string, body func()) {
	left, stride := asm.GP64(), asm.GP64()
	m.column, m.trends = address(operand.Mem{Base: m.first}), address(m.at("trends"))
	asm.MOVQ(field(m.axes, "axes_count"), left)
	asm.IMUL3Q(operand.U32(columnBytes), field(m.axes, "axes_stride"), stride)
	asm.Label(label)
	body()
	asm.ADDQ(stride, m.column)
	asm.LEAQ(field(m.trends, "trends__size"), m.trends)
	asm.DECQ(left)
	asm.JNE(operand.LabelRef(label))
}

func forecastMotion() {
	arguments := begin("forecastMotion", "func(k, a, first, into *byte)", "k", "a", "first", "into")
	m, into := &motion{kernel: kernel{arguments[0]}, axes: arguments[1], first: arguments[2]}, arguments[3]
	rough, bend, speed, moving := load(float(0)), load(float(0)), load(float(0)), load(float(0))
	m.eachAxis("trend", func() {
		m.setTrend()
		asm.VADDPS(m.trend("rough"), rough, rough)
		asm.VADDPS(m.trend("bend"), bend, bend)
		asm.VADDPS(abs(m.trend("velocity")), speed, speed)
		asm.VADDPS(unless(m.trend("still"), float(1)), moving, moving)
	})
	moving = atLeast(moving, 1)
	m.setBlend(div(rough, moving), div(bend, moving), div(speed, moving))
	m.eachAxis("axis", func() {
		guess, spread := m.forecast()
		widened := m.widen(spread)
		m.addMiss(sub(toFloat(wrap(subInt(m.sample(maxBasis), m.sample(0)), m.bound("spare"))), guess), spread)
		m.axis(into, guess, widened)
		asm.LEAQ(field(into, "coded__size"), into)
	})
	store(m.at("missed"), scale(m.at("missed"), 0.135))
	store(m.at("expected"), scale(m.at("expected"), 0.135))
	end()
}

func (m *motion) setTrend() {
	var v [maxBasis]vec
	spare := m.bound("spare")
	for i := 1; i < maxBasis; i++ {
		// Where a basis has ended, its samples repeat, so the first velocity needs no choice.
		v[i] = mul(toFloat(wrap(subInt(m.sample(i-1), m.sample(i)), spare)), nth(m.at("perGap"), i))
		if i > 1 {
			v[i] = choose(m.ended(i), v[i-1], v[i])
		}
	}
	change := func(i int) vec { return abs(sub(v[i], v[i+1])) }
	store(m.trend("velocity"), v[1])
	store(m.trend("latest"), change(1))
	rough := scale(m.trend("latest"), 0.3)
	for i, weight := range []float32{0.23, 0.17, 0.13, 0.095, 0.075} {
		rough = add(rough, scale(change(i+2), weight))
	}
	store(m.trend("rough"), rough)
	store(m.trend("still"), unless(m.ended(1), isZero(add(rough, abs(v[1])))))

	middle := add(sub(v[2], v[5]), sub(v[3], v[6]))
	store(m.trend("curve"), add(middle, sub(v[1], v[4])))
	store(m.trend("bend"), scale(add(abs(m.trend("curve")), abs(add(middle, sub(v[4], v[7])))), 0.5))
	slope := add(scale(add(v[1], v[7]), 7), scale(add(v[2], v[6]), 12))
	store(m.trend("slope"), scale(add(slope, scale(add(v[3], v[5]), 15), scale(v[4], 16)), 1.0/84))
	sum := scale(v[1], 7)
	for i := 2; i < 7; i++ {
		sum = add(sum, scale(v[i], float32(8-i)))
	}
	store(m.trend("mean"), scale(add(sum, v[7]), -0.125))
}

func (m *motion) setBlend(rough, bend, speed vec) {
	smoothness := div(add(bend, float(0.51)), add(rough, float(0.51)))
	store(m.blend("rough"), rough)
	store(m.blend("line"), mul(clamp(scale(sub(float(2.75), smoothness), 0.53), 0, 1), m.weight("line")))
	store(m.blend("curve"), mul(clamp(scale(sub(smoothness, float(0.42)), 0.74), 0, 1), m.weight("curve")))
	slow := div(float(3.65), add(mul(speed, speed), float(9.7)))
	store(m.blend("unrest"), add(mul(m.weight("pooledBend"), bend), mul(m.weight("pooledSpeed"), speed), slow))
	noise := and(greater(rough, m.weight("noiseAbove")), greater(scale(rough, 1.6), bend))
	store(m.blend("noise"), and(noise, greater(rough, scale(speed, 0.8))))
}

// forecast needs no choice of guess for an axis that is still, as all of its trend is zero.
func (m *motion) forecast() (guess, spread vec) {
	t, line := m.trend, m.blend("line")
	offset := mul(add(t("mean"), scale(t("slope"), 3.5)), line)
	velocity := add(t("velocity"), mul(sub(t("slope"), t("velocity")), line))
	guess = add(offset, mul(velocity, m.at("lead")), mul(mul(t("curve"), m.blend("curve")), m.at("accelerated")))

	unrest := add(mul(m.weight("rough"), t("rough")), mul(m.weight("latest"), t("latest")))
	unrest = add(atLeast(sub(unrest, float(0.83)), 0), mul(m.weight("bend"), t("bend")), m.blend("unrest"))
	spread = add(m.weight("floor"), mul(unrest, m.at("growth")))

	spread = choose(m.blend("noise"), scale(add(t("rough"), m.blend("rough")), 0.24), spread)
	return choose(m.blend("noise"), t("mean"), guess), choose(t("still"), m.weight("still"), spread)
}

func (m *motion) widen(spread vec) vec {
	widened := div(mul(spread, add(float(2.25), m.at("missed"))), add(float(2.25), m.at("expected")))
	return clamp(widened, 1.0/16, 1<<28)
}

func (m *motion) addMiss(miss, spread vec) {
	store(m.at("missed"), add(m.at("missed"), unless(m.trend("still"), atMost(div(abs(miss), spread), 100))))
	store(m.at("expected"), add(m.at("expected"), unless(m.trend("still"), float(1))))
}

func (m *motion) axis(into reg.Register, guess, spread vec) {
	value, base := m.sample(maxBasis), m.sample(0)
	spiked := and(isZero(m.trend("velocity")), greater(spread, float(4.4)))
	guess = unless(spiked, clamp(guess, -1<<27, 1<<27))
	eighths := addInt(floorToInt(scale(guess, offsets)), integer(offsets/2))
	step, width := shiftRight(eighths, 3), subInt(shiftRight(spread, 21), integer(4*(127-4)))
	residual := wrap(subInt(subInt(value, base), step), m.bound("spare"))

	plain := unless(spiked, shiftRight(maxInt(subInt(width, integer(dropFromWidth)), integer(0)), 2))
	bell := addInt(shiftLeft(subInt(width, shiftLeft(plain, 2)), 3), and(eighths, integer(offsets-1)))
	table := choose(spiked, addInt(shiftRight(width, 2), integer(firstSpike)), bell)
	shape := addInt(shiftLeft(table, plainBits), plain)
	residual = addInt(residual, shiftRight(binary(asm.VPSLLVD, integer(1), plain), 1))

	hopeless := greater(spread, m.bound("hopeless"))
	residual = choose(hopeless, subInt(value, m.bound("least")), residual)
	store(field(into, "coded_residuals"), residual)
	store(field(into, "coded_shapes"), choose(hopeless, addInt(m.bound("bits"), integer(offsets/2<<plainBits)), shape))
}
