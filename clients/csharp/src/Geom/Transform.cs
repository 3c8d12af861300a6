#nullable enable

namespace Afterimage
{
    /// <summary>Places something: it turns it by Rot, and then moves it by Pos.</summary>
    public readonly struct Transform3
    {
        /// <summary>Makes a transform of its parts.</summary>
        public Transform3(Vec3 pos, Quat rot) => (Pos, Rot) = (pos, rot);

        /// <summary>The position.</summary>
        public Vec3 Pos { get; }

        /// <summary>The orientation.</summary>
        public Quat Rot { get; }

        /// <summary>The place of something that is at local within t.</summary>
        public static Transform3 operator *(Transform3 t, Transform3 local) =>
            new(t.Apply(local.Pos), t.Rot * local.Rot);

        /// <summary>Moves to pos, and does not turn.</summary>
        public static Transform3 At(Vec3 pos) => new(pos, Quat.Identity);

        /// <summary>Where it puts a point.</summary>
        public Vec3 Apply(Vec3 point) => Pos + Rot.Rotate(point);

        /// <summary>The transform that undoes this.</summary>
        public Transform3 Inverse() => new(Rot.Conjugate().Rotate(-Pos), Rot.Conjugate());
    }
}
