package world

import (
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
)

func (f *fixture) attach(t *testing.T, child, parent *Entity) {
	t.Helper()
	if err := f.Attach(child, parent); err != nil {
		t.Fatal(err)
	}
}

// chain returns a new tree of one branch, root first.
func (f *fixture) chain(t *testing.T, length int) (entities []*Entity) {
	for i := range length {
		e, _ := f.spawn(0)
		if i > 0 {
			f.attach(t, e, entities[i-1])
		}
		entities = append(entities, e)
	}
	return entities
}

func TestAChildStaysInPlaceAndThenRidesEvenAsleep(t *testing.T) {
	f := newFixture(t)
	parent, vehicle := f.spawn(50)
	child, rider := f.spawn(53)
	f.run(1)
	f.attach(t, child, parent)
	child.Asleep = true
	f.run(5)
	if rider.Pos.X != 3 || f.CullInfo[child.Index].Pos.X != 53 || child.Teleports() != schema.Reattachment {
		t.Fatalf("it is at %v on its parent and %v in the world, after %d teleports", rider.Pos, f.CullInfo[child.Index].Pos, child.Teleports())
	}
	vehicle.Pos.X++
	f.run(1)
	if at := f.CullInfo[child.Index].Pos; at.X != 54 {
		t.Fatalf("it was left at %v", at)
	}
	f.Destroy(parent)
	f.capture()
	if rider.Parent != 0 || rider.Pos.X != 54 || child.Parent() != nil || !slices.Contains(f.ChangedRoots, child) {
		t.Fatalf("without its parent it is %+v", rider)
	}
}

func TestLinksFollowTheParentFieldsInOrder(t *testing.T) {
	f := newFixture(t)
	parent, _ := f.spawn(0)
	var children []*Entity
	for range 4 {
		child, u := f.spawn(0)
		u.Parent, children = ref(parent.ID), append(children, child)
	}
	if f.RootOf(children[0]) != parent {
		t.Error("RootOf must not wait for a frame")
	}
	f.run(1)
	(*unit)(children[1].Value).Parent = ref(children[3].ID)
	f.Detach(children[0])
	f.run(1)
	f.Detach(children[2])
	f.attach(t, children[0], parent)
	if !slices.Equal(parent.Children(), []*Entity{children[3], children[0]}) || children[1].Root() != parent {
		t.Errorf("the parent has %d children, or the wrong ones", len(parent.Children()))
	}
}

func TestAChangeOfAccessListsTheRootsOnceByID(t *testing.T) {
	f := newFixture(t)
	a, b := f.chain(t, 3), f.chain(t, 2)
	f.chain(t, 2)
	f.run(1)
	for _, e := range []*Entity{b[1], a[2], a[1]} {
		f.Invalidate(e)
	}
	f.capture()
	if !slices.Equal(f.ChangedRoots, []*Entity{a[0], b[0]}) {
		t.Errorf("%d roots are listed, or the wrong ones", len(f.ChangedRoots))
	}
}

func TestABadParentIsRefusedOrIsAFault(t *testing.T) {
	f := newFixture(t)
	long, short := f.chain(t, schema.MaxAncestors), f.chain(t, 2)
	board := f.Spawn(f.scores, unsafe.Pointer(new(score)))
	if f.Attach(board, short[0]) == nil {
		t.Error("a type without a parent field was attached")
	}
	for _, c := range []struct {
		parent *Entity
		want   string
	}{{nil, "does not exist"}, {board, "no position"}, {short[0], "cycle"}, {short[1], "cycle"}, {long[len(long)-1], "ancestors"}} {
		if err := f.Attach(short[0], c.parent); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		u, faults := (*unit)(short[0].Value), f.Faults()
		u.Parent = 12345
		if c.parent != nil {
			u.Parent = ref(c.parent.ID)
		}
		f.run(1)
		if u.Parent != 0 || short[0].Parent() != nil || f.Faults() != faults+1 || !strings.Contains(f.log.String(), c.want) {
			t.Errorf("%q by assignment: the field is %d, after %d faults", c.want, u.Parent, f.Faults()-faults)
		}
	}
	f.attach(t, short[0], long[len(long)-2]) // exactly the limit
}
