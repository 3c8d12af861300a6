package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/cluster/partition"
)

// WorldConfig must be the same on every server of a world.
type WorldConfig struct {
	// Borders cut the world into regions, and cannot change later. The default is one region.
	Borders Borders
	// Server is for the server of each region. It needs a ViewRadius.
	Server afterimage.ServerConfig
	// Margin is how near to a border a client connects to the region beyond, and how far past it a player still sees
	// all around. Make it a second of the fastest player's travel at least. The default is a quarter of the ViewRadius.
	Margin float32
	// CheckpointInterval is about the most play that the crash of a server undoes. The default is 2 s.
	CheckpointInterval time.Duration
	// PlayerData is an example of what host.Config.Authenticate attaches to peers, such as &Account{}, unless that
	// is a string or nil. It travels with the player as an entity's fields do.
	PlayerData any
	// Entrance, if set, says where a player will start, so that it joins that region at once. Authenticate then runs
	// twice if another server holds it. By default a player joins any region, and is moved when its entity appears.
	Entrance func(data any) geom.Vec3
}

// Borders has the places at which each axis is cut, in rising order. Two cuts along X and one along Z make six regions,
// numbered along X first. The outer regions have no end.
type Borders struct{ X, Y, Z []float32 }

func (b Borders) partition() partition.Map {
	return partition.Map{slices.Clone(b.X), slices.Clone(b.Y), slices.Clone(b.Z)}
}

func (c *WorldConfig) complete() error {
	c.Margin = cmp.Or(c.Margin, c.Server.ViewRadius/4)
	c.CheckpointInterval = cmp.Or(c.CheckpointInterval, 2*time.Second)
	borders := c.Borders.partition()
	switch {
	case c.Server.ViewRadius == 0:
		return errors.New("a world needs WorldConfig.Server.ViewRadius, or every server would need every entity")
	case c.Server.IgnoreHeight && len(c.Borders.Y) > 0:
		return errors.New("a world with IgnoreHeight cannot have Borders along Y")
	case !(c.Margin > 0 && c.Margin < 1e18) || c.CheckpointInterval < 0:
		return fmt.Errorf("the Margin, %v, and the CheckpointInterval, %v, must be positive",
			c.Margin, c.CheckpointInterval)
	}
	return borders.Check()
}

func pointOf(v geom.Vec3) partition.Point {
	return partition.Point{float64(v.X), float64(v.Y), float64(v.Z)}
}

func vectorOf(p partition.Point) geom.Vec3 {
	return geom.Vec3{X: float32(p[0]), Y: float32(p[1]), Z: float32(p[2])}
}
