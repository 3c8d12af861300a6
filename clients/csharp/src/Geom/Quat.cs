#nullable enable
using System;
using System.Numerics;
using static Afterimage.Util;

namespace Afterimage
{
    /// <summary>A rotation, as a unit quaternion. Angles are in radians, and follow the right-hand rule.</summary>
    [Serializable]
    public struct Quat : IEquatable<Quat>
    {
        /// <summary>A component.</summary>
        public float X, Y, Z, W;

        /// <summary>Makes a quaternion of its components.</summary>
        public Quat(float x, float y, float z, float w) => (X, Y, Z, W) = (x, y, z, w);

        private Quat(Vec3 v, float w) : this(v.X, v.Y, v.Z, w) { }

        /// <summary>No rotation.</summary>
        public static Quat Identity => new(0, 0, 0, 1);

        private readonly Vec3 Axis => new(X, Y, Z);

        /// <summary>The rotation that applies r first and then q.</summary>
        public static Quat operator *(Quat q, Quat r) => new(
            F(F(F(F(q.W * r.X) + F(q.X * r.W)) + F(q.Y * r.Z)) - F(q.Z * r.Y)),
            F(F(F(F(q.W * r.Y) - F(q.X * r.Z)) + F(q.Y * r.W)) + F(q.Z * r.X)),
            F(F(F(F(q.W * r.Z) + F(q.X * r.Y)) - F(q.Y * r.X)) + F(q.Z * r.W)),
            F(F(F(F(q.W * r.W) - F(q.X * r.X)) - F(q.Y * r.Y)) - F(q.Z * r.Z)));

        /// <summary>Whether all components are equal.</summary>
        public static bool operator ==(Quat q, Quat r) => q.Axis == r.Axis && q.W == r.W;

        /// <summary>Whether any component differs.</summary>
        public static bool operator !=(Quat q, Quat r) => !(q == r);

        /// <summary>Converts to .NET's quaternion.</summary>
        public static implicit operator Quaternion(Quat q) => new(q.X, q.Y, q.Z, q.W);

        /// <summary>Converts from .NET's quaternion.</summary>
        public static implicit operator Quat(Quaternion q) => new(q.X, q.Y, q.Z, q.W);

        /// <summary>The axis may have any length. A zero axis gives the identity.</summary>
        public static Quat AxisAngle(Vec3 axis, float angle) =>
            axis == default
                ? Identity
                : new(axis.Normalize() * (float)Math.Sin(angle / 2.0), (float)Math.Cos(angle / 2.0));

        /// <summary>
        /// Returns a − b the short way round, from −π to π: the turn that takes heading b to heading a.
        /// </summary>
        public static float AngleDiff(float a, float b)
        {
            double d = (double)a - b;
            return (float)(d - 2 * Math.PI * Math.Floor(d / (2 * Math.PI) + 0.5));
        }

        /// <summary>The rotation that undoes this.</summary>
        public readonly Quat Conjugate() => new(-Axis, W);

        /// <summary>The dot product.</summary>
        public readonly float Dot(Quat r) => F(Axis.Dot(r.Axis) + F(W * r.W));

        /// <summary>The quaternion at length 1. Zero becomes the identity.</summary>
        public readonly Quat Normalize()
        {
            float s = Vec3.InverseSqrt(Dot(this));
            return s == 0 ? Identity : Scale(s);
        }

        /// <summary>Turns a vector.</summary>
        public readonly Vec3 Rotate(Vec3 v)
        {
            Vec3 t = Axis.Cross(v) * 2;
            return v + t * W + Axis.Cross(t);
        }

        /// <summary>A fraction t of the way to r, along the shortest arc and at constant speed.</summary>
        public readonly Quat Slerp(Quat r, float t)
        {
            double cos = Dot(r);
            // Between close rotations the sines vanish, and a straight line is as good.
            float Weigh(float share) =>
                Math.Abs(cos) < 0.9999 ? (float)Math.Sin(share * Math.Acos(Math.Abs(cos))) : share;
            Quat a = Scale(Weigh(F(1 - t))), b = r.Scale(cos < 0 ? -Weigh(t) : Weigh(t));
            return new Quat(a.Axis + b.Axis, F(a.W + b.W)).Normalize();
        }

        /// <summary>The angle of the smallest rotation to r, from 0 to π.</summary>
        public readonly float Angle(Quat r)
        {
            Quat d = Conjugate() * r;
            return 2 * (float)Math.Atan2(d.Axis.Length, Math.Abs(d.W));
        }

        /// <summary>Whether all components are equal.</summary>
        public readonly bool Equals(Quat other) => Axis.Equals(other.Axis) && W.Equals(other.W);

        /// <summary>Whether the other is an equal quaternion.</summary>
        public override readonly bool Equals(object? obj) => obj is Quat other && Equals(other);

        /// <summary>A hash of the components.</summary>
        public override readonly int GetHashCode() => HashCode.Combine(X, Y, Z, W);

        /// <summary>The components, as text.</summary>
        public override readonly string ToString() => FormattableString.Invariant($"({X}, {Y}, {Z}, {W})");

        private readonly Quat Scale(float s) => new(Axis * s, F(W * s));
    }
}
