#nullable enable
using System;
using static Afterimage.Util;

namespace Afterimage
{
    /// <summary>
    /// A ray in space. Each test returns the distance to the first point of a solid shape: 0 from inside it, and null
    /// for a miss.
    /// </summary>
    public readonly struct Ray3
    {
        /// <summary>The direction may have any length.</summary>
        public Ray3(Vec3 from, Vec3 dir) => (From, Dir) = (from, dir);

        /// <summary>Where it starts.</summary>
        public Vec3 From { get; }

        /// <summary>Its direction.</summary>
        public Vec3 Dir { get; }

        /// <summary>The point at a distance along the ray.</summary>
        public Vec3 At(float distance) => From + Dir.Normalize() * distance;

        /// <summary>Tests against a sphere.</summary>
        public float? Sphere(Vec3 centre, float radius) => Approach(From - centre, Dir.Normalize(), radius);

        /// <summary>Tests against all that is within a radius of the line from a to b.</summary>
        public float? Capsule(Vec3 a, Vec3 b, float radius)
        {
            Vec3 axis = (b - a).Normalize(), from = From - a, dir = Dir.Normalize();
            if (Approach(from - axis * from.Dot(axis), dir - axis * dir.Dot(axis), radius) is not float distance)
            {
                return null;
            }
            // The ray has met an endless tube. Beyond either end, only that end's cap can be the first thing that it
            // meets.
            float along = (from + dir * distance).Dot(axis);
            if (along < 0) return Sphere(a, radius);
            return along > a.Distance(b) ? Sphere(b, radius) : distance;
        }

        /// <summary>Tests against a box that reaches half each way from its place, along its own axes.</summary>
        public float? Box(Transform3 place, Vec3 half)
        {
            Quat back = place.Rot.Conjugate();
            Vec3 from = back.Rotate(From - place.Pos), dir = back.Rotate(Dir.Normalize());
            float enter = 0, leave = float.PositiveInfinity;
            bool Slab(float start, float speed, float reach)
            {
                if (speed == 0) return Math.Abs(start) <= reach;
                float a = F(F(-reach - start) / speed), b = F(F(reach - start) / speed);
                enter = Math.Max(enter, Math.Min(a, b));
                leave = Math.Min(leave, Math.Max(a, b));
                return true;
            }
            bool within = Slab(from.X, dir.X, half.X) && Slab(from.Y, dir.Y, half.Y) && Slab(from.Z, dir.Z, half.Z);
            return within && enter <= leave ? enter : null;
        }

        /// <summary>
        /// Returns the first t at which from + t × dir is within a radius of the origin. It goes by the nearest point,
        /// because the quadratic formula loses a small, far target to rounding.
        /// </summary>
        private static float? Approach(Vec3 from, Vec3 dir, float radius)
        {
            if (from.Dot(from) <= F(radius * radius)) return 0;
            float speed2 = dir.Dot(dir);
            float nearestAt = F(-from.Dot(dir) / speed2);
            Vec3 nearest = from + dir * nearestAt;
            float depth2 = F(F(radius * radius) - nearest.Dot(nearest));
            return nearestAt > 0 && depth2 >= 0
                ? Math.Max(F(nearestAt - (float)Math.Sqrt(F(depth2 / speed2))), 0)
                : null;
        }
    }

    /// <summary>A ray in the plane, whose tests are as those of Ray3.</summary>
    public readonly struct Ray2
    {
        /// <summary>The direction may have any length.</summary>
        public Ray2(Vec2 from, Vec2 dir) => (From, Dir) = (from, dir);

        /// <summary>Where it starts.</summary>
        public Vec2 From { get; }

        /// <summary>Its direction.</summary>
        public Vec2 Dir { get; }

        private Ray3 Spatial => new(InSpace(From), InSpace(Dir));

        /// <summary>The point at a distance along the ray.</summary>
        public Vec2 At(float distance) => From + Dir.Normalize() * distance;

        /// <summary>Tests against a circle.</summary>
        public float? Circle(Vec2 centre, float radius) => Spatial.Sphere(InSpace(centre), radius);

        /// <summary>
        /// Tests against a rectangle that reaches half each way from its centre, turned anticlockwise by angle.
        /// </summary>
        public float? Rect(Vec2 centre, Vec2 half, float angle) =>
            Spatial.Box(new Transform3(InSpace(centre), Quat.AxisAngle(new Vec3(0, 0, 1), angle)), InSpace(half, 1));

        private static Vec3 InSpace(Vec2 v, float z = 0) => new(v.X, v.Y, z);
    }
}
