//go:build !race

// The race detector makes sync.Pool drop what it holds.

package bind_test

import "testing"

func TestSteadyStateAllocatesNothing(t *testing.T) {
	p, value, seen := compile[everything](t).For(0), sample(), sample()
	row, pose := p.ZeroRow(), make([]float64, p.Layout.PoseLen)
	var packed []byte
	var refs []uint64
	equal(t, testing.AllocsPerRun(100, func() {
		p.Quantize(at(&value), row, nil)
		for i := range p.Layout.Blobs {
			packed = p.AppendBlob(packed[:0], i, at(&value), nil, nil)
		}
		packed = p.AppendInitial(packed[:0], at(&value))
		refs = p.AppendRefs(refs[:0], at(&value))
		p.Layout.Pose(row, pose)
		p.SetPose(at(&seen), pose)
		p.SetDiscrete(at(&seen), row)
		p.SetRefs(at(&seen), refs)
	}), 0)
}
