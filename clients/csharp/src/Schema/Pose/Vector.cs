#nullable enable
using System;

namespace Afterimage
{
    /// <summary>A position or a move in the world.</summary>
    internal readonly struct Vector
    {
        public readonly double X, Y, Z;

        public Vector(double x, double y, double z) => (X, Y, Z) = (x, y, z);

        public double Length => Math.Sqrt(Dot(this));

        public static Vector operator +(Vector a, Vector b) => new(a.X + b.X, a.Y + b.Y, a.Z + b.Z);

        public static Vector operator -(Vector a, Vector b) => new(a.X - b.X, a.Y - b.Y, a.Z - b.Z);

        public static Vector operator *(Vector a, double s) => new(a.X * s, a.Y * s, a.Z * s);

        public double Dot(Vector b) => X * b.X + Y * b.Y + Z * b.Z;

        public Vec3 ToVec3() => new((float)X, (float)Y, (float)Z);
    }

    /// <summary>A quaternion of doubles.</summary>
    internal readonly struct Rotation
    {
        public readonly double X, Y, Z, W;

        public Rotation(double x, double y, double z, double w) => (X, Y, Z, W) = (x, y, z, w);

        public Rotation(Vector axis, double w) : this(axis.X, axis.Y, axis.Z, w) { }

        public Vector Axis => new(X, Y, Z);
        public Rotation Conjugate => new(-X, -Y, -Z, W);

        public static Rotation operator *(Rotation a, Rotation b) => new(
            a.W * b.X + a.X * b.W + a.Y * b.Z - a.Z * b.Y,
            a.W * b.Y - a.X * b.Z + a.Y * b.W + a.Z * b.X,
            a.W * b.Z + a.X * b.Y - a.Y * b.X + a.Z * b.W,
            a.W * b.W - a.X * b.X - a.Y * b.Y - a.Z * b.Z);

        public static Rotation At(double[] pose, int at) => new(pose[at], pose[at + 1], pose[at + 2], pose[at + 3]);

        public void Write(double[] pose, int at) => (pose[at], pose[at + 1], pose[at + 2], pose[at + 3]) = (X, Y, Z, W);

        public Vector Rotate(Vector v) => (this * new Rotation(v, 0) * Conjugate).Axis;
    }
}
