// Go's package geom, for steps that both ends run. Each operation is rounded to float32, in the same order as there.

#nullable enable
using System;
using System.Numerics;
using static Afterimage.Util;

namespace Afterimage
{
    /// <summary>A point or a direction in the plane.</summary>
    [Serializable]
    public struct Vec2 : IEquatable<Vec2>
    {
        /// <summary>A component.</summary>
        public float X, Y;

        /// <summary>Makes a vector of its components.</summary>
        public Vec2(float x, float y) => (X, Y) = (x, y);

        /// <summary>Its distance from the origin.</summary>
        public readonly float Length => (float)Math.Sqrt(Dot(this));

        /// <summary>The sum.</summary>
        public static Vec2 operator +(Vec2 v, Vec2 w) => new(F(v.X + w.X), F(v.Y + w.Y));

        /// <summary>The difference.</summary>
        public static Vec2 operator -(Vec2 v, Vec2 w) => new(F(v.X - w.X), F(v.Y - w.Y));

        /// <summary>The opposite.</summary>
        public static Vec2 operator -(Vec2 v) => v * -1;

        /// <summary>The vector, scaled.</summary>
        public static Vec2 operator *(Vec2 v, float s) => new(F(v.X * s), F(v.Y * s));

        /// <summary>Whether all components are equal.</summary>
        public static bool operator ==(Vec2 v, Vec2 w) => v.X == w.X && v.Y == w.Y;

        /// <summary>Whether any component differs.</summary>
        public static bool operator !=(Vec2 v, Vec2 w) => !(v == w);

        /// <summary>Converts to .NET's vector.</summary>
        public static implicit operator Vector2(Vec2 v) => new(v.X, v.Y);

        /// <summary>Converts from .NET's vector.</summary>
        public static implicit operator Vec2(Vector2 v) => new(v.X, v.Y);

        /// <summary>The dot product.</summary>
        public readonly float Dot(Vec2 w) => F(F(X * w.X) + F(Y * w.Y));

        /// <summary>The signed area that the two span: positive if w lies anticlockwise of this.</summary>
        public readonly float Cross(Vec2 w) => F(F(X * w.Y) - F(Y * w.X));

        /// <summary>The distance to a point.</summary>
        public readonly float Distance(Vec2 w) => (this - w).Length;

        /// <summary>The vector at length 1. The zero vector stays zero.</summary>
        public readonly Vec2 Normalize() => this * Vec3.InverseSqrt(Dot(this));

        /// <summary>A fraction t of the way to w. Outside 0 to 1 it extrapolates.</summary>
        public readonly Vec2 Lerp(Vec2 w, float t) => this + (w - this) * t;

        /// <summary>Whether all components are equal.</summary>
        public readonly bool Equals(Vec2 other) => X.Equals(other.X) && Y.Equals(other.Y);

        /// <summary>Whether the other is an equal vector.</summary>
        public override readonly bool Equals(object? obj) => obj is Vec2 other && Equals(other);

        /// <summary>A hash of the components.</summary>
        public override readonly int GetHashCode() => HashCode.Combine(X, Y);

        /// <summary>The components, as text.</summary>
        public override readonly string ToString() => FormattableString.Invariant($"({X}, {Y})");
    }

    /// <summary>A point or a direction in space.</summary>
    [Serializable]
    public struct Vec3 : IEquatable<Vec3>
    {
        /// <summary>A component.</summary>
        public float X, Y, Z;

        /// <summary>Makes a vector of its components.</summary>
        public Vec3(float x, float y, float z) => (X, Y, Z) = (x, y, z);

        /// <summary>Its distance from the origin.</summary>
        public readonly float Length => (float)Math.Sqrt(Dot(this));

        /// <summary>The sum.</summary>
        public static Vec3 operator +(Vec3 v, Vec3 w) => new(F(v.X + w.X), F(v.Y + w.Y), F(v.Z + w.Z));

        /// <summary>The difference.</summary>
        public static Vec3 operator -(Vec3 v, Vec3 w) => new(F(v.X - w.X), F(v.Y - w.Y), F(v.Z - w.Z));

        /// <summary>The opposite.</summary>
        public static Vec3 operator -(Vec3 v) => v * -1;

        /// <summary>The vector, scaled.</summary>
        public static Vec3 operator *(Vec3 v, float s) => new(F(v.X * s), F(v.Y * s), F(v.Z * s));

        /// <summary>Whether all components are equal.</summary>
        public static bool operator ==(Vec3 v, Vec3 w) => v.X == w.X && v.Y == w.Y && v.Z == w.Z;

        /// <summary>Whether any component differs.</summary>
        public static bool operator !=(Vec3 v, Vec3 w) => !(v == w);

        /// <summary>Converts to .NET's vector.</summary>
        public static implicit operator Vector3(Vec3 v) => new(v.X, v.Y, v.Z);

        /// <summary>Converts from .NET's vector.</summary>
        public static implicit operator Vec3(Vector3 v) => new(v.X, v.Y, v.Z);

        /// <summary>The dot product.</summary>
        public readonly float Dot(Vec3 w) => F(F(F(X * w.X) + F(Y * w.Y)) + F(Z * w.Z));

        /// <summary>The cross product, by the right-hand rule.</summary>
        public readonly Vec3 Cross(Vec3 w) =>
            new(F(F(Y * w.Z) - F(Z * w.Y)), F(F(Z * w.X) - F(X * w.Z)), F(F(X * w.Y) - F(Y * w.X)));

        /// <summary>The distance to a point.</summary>
        public readonly float Distance(Vec3 w) => (this - w).Length;

        /// <summary>The vector at length 1. The zero vector stays zero.</summary>
        public readonly Vec3 Normalize() => this * InverseSqrt(Dot(this));

        /// <summary>A fraction t of the way to w. Outside 0 to 1 it extrapolates.</summary>
        public readonly Vec3 Lerp(Vec3 w, float t) => this + (w - this) * t;

        /// <summary>Whether all components are equal.</summary>
        public readonly bool Equals(Vec3 other) => X.Equals(other.X) && Y.Equals(other.Y) && Z.Equals(other.Z);

        /// <summary>Whether the other is an equal vector.</summary>
        public override readonly bool Equals(object? obj) => obj is Vec3 other && Equals(other);

        /// <summary>A hash of the components.</summary>
        public override readonly int GetHashCode() => HashCode.Combine(X, Y, Z);

        /// <summary>The components, as text.</summary>
        public override readonly string ToString() => FormattableString.Invariant($"({X}, {Y}, {Z})");

        /// <summary>Maps 0 to 0, so that normalizing nothing never yields NaN.</summary>
        internal static float InverseSqrt(float a) => a == 0 ? 0 : (float)(1 / Math.Sqrt(a));
    }
}
