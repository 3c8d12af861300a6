#nullable enable
using System;

namespace Afterimage
{
    /// <summary>A position and an orientation, within a parent or in the world.</summary>
    internal readonly struct Transform
    {
        public static readonly Transform Identity = new(default, new Rotation(0, 0, 0, 1));
        public readonly Vector Pos;
        public readonly Rotation Rot;

        public Transform(Vector pos, Rotation rot) => (Pos, Rot) = (pos, rot);

        /// <summary>Returns the world transform of a child.</summary>
        public static Transform operator *(Transform parent, Transform local) =>
            new(parent.Rot.Rotate(local.Pos) + parent.Pos, parent.Rot * local.Rot);

        public static Transform Of(Layout layout, double[] pose)
        {
            Span<double> position = stackalloc double[3], orientation = stackalloc double[4];
            if (layout.Position is Motion p) pose.AsSpan(p.Pose, p.Floats.Dims).CopyTo(position);
            if (layout.Orientation is Motion o) pose.AsSpan(o.Pose, o.Floats.Dims).CopyTo(orientation);
            return Of(layout, position, orientation);
        }

        /// <summary>Reads a value's fields.</summary>
        public static Transform Of(Layout layout, Value value)
        {
            Span<double> position = stackalloc double[3], orientation = stackalloc double[4];
            for (int i = 0; i < layout.Position?.Floats.Dims; i++) position[i] = value.Float(layout.Position.At + i);
            for (int i = 0; i < layout.Orientation?.Floats.Dims; i++)
            {
                orientation[i] = value.Float(layout.Orientation.At + i);
            }
            return Of(layout, position, orientation);
        }

        public void Write(Layout layout, Value value)
        {
            double[] pose = new double[layout.PoseLength];
            Write(layout, pose);
            layout.Position?.Floats.FromComponents(pose, layout.Position.Pose, value, layout.Position.At);
            layout.Orientation?.Floats.FromComponents(pose, layout.Orientation.Pose, value, layout.Orientation.At);
        }

        /// <summary>Stores it in a pose. An angle keeps only the rotation about its axis.</summary>
        public void Write(Layout layout, double[] pose)
        {
            if (layout.Position is Motion position)
            {
                (pose[position.Pose], pose[position.Pose + 1]) = (Pos.X, Pos.Y);
                if (position.Floats.Dims > 2) pose[position.Pose + 2] = Pos.Z;
            }
            if (layout.Orientation is not Motion orientation) return;
            if (orientation.Floats.IsRotation) Rot.Write(pose, orientation.Pose);
            else pose[orientation.Pose] = FloatCodec.WrapAngle(2 * Math.Atan2(IsPlanar(layout) ? Rot.Z : Rot.Y, Rot.W));
        }

        /// <summary>Returns this world transform relative to a parent's.</summary>
        public Transform Within(Transform parent) =>
            new(parent.Rot.Conjugate.Rotate(Pos - parent.Pos), parent.Rot.Conjugate * Rot);

        public Transform3 ToPublic() =>
            new(Pos.ToVec3(), new Quat((float)Rot.X, (float)Rot.Y, (float)Rot.Z, (float)Rot.W));

        /// <summary>An angle turns about y in space, and z in the plane.</summary>
        private static bool IsPlanar(Layout layout) => layout.Position?.Floats.Dims == 2;

        private static Transform Of(Layout layout, Span<double> position, Span<double> q)
        {
            if (layout.Orientation?.Floats.IsAngle == true)
            {
                double half = q[0] / 2;
                (q[0], q[IsPlanar(layout) ? 2 : 1], q[3]) = (0, Math.Sin(half), Math.Cos(half));
            }
            Layout.Normalize(q);
            return new Transform(
                new Vector(position[0], position[1], position[2]), new Rotation(q[0], q[1], q[2], q[3]));
        }
    }
}
