#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    /// <summary>
    /// A type as one viewer receives it. It moves values to and from rows, poses, blobs and references.
    /// </summary>
    internal sealed class Layout
    {
        public readonly Lane[] Lanes;
        public readonly Motion[] Motions;
        public readonly Part[] Blobs;

        /// <summary>The lanes whose every change is delivered.</summary>
        public readonly int[] Reliable;

        public readonly int MotionLanes, PoseLength, MaxRefs, MaxInitialBytes;
        public readonly bool HasRotations, HasLowHalves;
        public readonly Motion? Position, Velocity, Orientation;

        /// <summary>The first reference, if that is a parent.</summary>
        public readonly Part? Parent;

        private readonly Part[] parts, discretes, numbers, initial, referring;
        private readonly Writer packer = new();

        public Layout(Part[] parts)
        {
            this.parts = parts;
            initial = Array.FindAll(parts, part => part.AtSpawn);
            Motions = parts.OfType<Motion>().ToArray();
            discretes = Array.FindAll(parts, part => !part.AtSpawn && !part.Blends && part.Codec is NumberCodec);
            Blobs = Array.FindAll(parts, part => !part.AtSpawn && part.Codec is not (NumberCodec or RefCodec));
            numbers = Motions.Concat(discretes).ToArray();
            referring = Array.FindAll(parts, part => part.Codec.Size.Refs > 0);
            var lanes = new List<Lane>();
            foreach (Part part in numbers)
            {
                part.Lane = lanes.Count;
                lanes.AddRange(((NumberCodec)part.Codec).Lanes);
            }
            foreach (Motion motion in Motions)
            {
                motion.Pose = PoseLength;
                PoseLength += motion.Floats.Dims;
            }
            HasRotations = Motions.Any(motion => motion.Floats.IsRotation);
            HasLowHalves = Motions.Any(motion => motion.Floats.HasLowHalves);
            Lanes = lanes.ToArray();
            MotionLanes = discretes.Length > 0 ? discretes[0].Lane : Lanes.Length;
            Reliable = discretes.Where(part => part.Field.Reliable)
                .SelectMany(part => Enumerable.Range(part.Lane, (int)part.Codec.Size.Lanes)).ToArray();
            MaxRefs = (int)referring.Sum(part => part.Codec.Size.Refs);
            MaxInitialBytes = Size.Sum(initial.Select(part => part.Codec)).MaxBytes;
            Motion? WithRole(string role) => Array.Find(Motions, motion => motion.Field.Role == role);
            (Position, Velocity, Orientation) = (WithRole("position"), WithRole("velocity"), WithRole("orientation"));
            Parent = referring.Length > 0 && referring[0].Field.Role == "parent" ? referring[0] : null;
            Schema.Demand(Position == null || Position.Floats.Dims is 2 or 3, "a position is not a vector");
            Schema.Demand(Orientation == null || Orientation.Floats.IsAngle
                || Orientation.Floats.IsRotation, "an orientation is not a rotation");
        }

        public bool Attachable => Parent != null;

        /// <summary>The most that one record can take.</summary>
        public int MaxRecordBytes => 74 + 10 * Lanes.Length + 4 * MaxRefs
            + Blobs.Sum(part => 32 + 2 * part.Codec.Size.MaxBytes)
                + (MaxInitialBytes > 0 ? 32 + 2 * MaxInitialBytes : 0);

        /// <summary>
        /// A quaternion that is unit to float32 precision keeps its bits, and zero becomes the identity.
        /// </summary>
        public static void Normalize(Span<double> q)
        {
            double length = Math.Sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);
            if (length == 0) q[3] = 1;
            else if (Math.Abs(length * length - 1) >= 1e-6) for (int i = 0; i < 4; i++) q[i] /= length;
        }

        public double[] ReadPose(int[] row, int at, double[] pose)
        {
            foreach (Motion motion in Motions)
            {
                FloatCodec codec = motion.Floats;
                codec.Dequantize(row, at + motion.Lane, pose, motion.Pose);
                if (codec.IsRotation && codec.IsExact) Normalize(pose.AsSpan(motion.Pose, 4));
            }
            return pose;
        }

        public void SetPose(Value value, double[] pose)
        {
            foreach (Motion motion in Motions) motion.Floats.FromComponents(pose, motion.Pose, value, motion.At);
        }

        public void SetDiscrete(Value value, int[] row)
        {
            foreach (Part part in discretes) ((NumberCodec)part.Codec).Set(row, part.Lane, value, part.At);
        }

        /// <summary>
        /// Unlike a pose, this keeps an exact rotation that has drifted from unit length, as a replay needs.
        /// </summary>
        public void SetRow(Value value, int[] rows, int at)
        {
            foreach (Part part in numbers) ((NumberCodec)part.Codec).Set(rows, at + part.Lane, value, part.At);
        }

        public void SetBlob(Value value, int i, byte[] blob) => Blobs[i].Codec.Unpack(blob, value, Blobs[i].At);

        public void SetInitial(Value value, byte[] packed)
        {
            var from = new Reader(packed);
            foreach (Part part in initial) part.Codec.Read(ref from, value, part.At);
        }

        public void GetRefs(Value value, List<long> refs)
        {
            refs.Clear();
            foreach (Part part in referring) part.Codec.GetRefs(value, part.At, refs);
        }

        /// <summary>Writes the references, once the blobs that hold them are set.</summary>
        public void SetRefs(Value value, List<long> refs)
        {
            int next = 0;
            foreach (Part part in referring) part.Codec.SetRefs(value, part.At, refs, ref next);
        }

        /// <summary>Takes a value as the server would send it, without the status lane.</summary>
        public Captured Capture(Value value, Captured into)
        {
            if (into.Layout != this) into.Reset(this);
            foreach (Part part in numbers) ((NumberCodec)part.Codec).Quantize(value, part.At, into.Row, part.Lane);
            GetRefs(value, into.Refs);
            for (int i = 0; i < Blobs.Length; i++)
            {
                object? content = value.Objects[Blobs[i].At];
                if (into.Blobs[i] != null && into.Packed[i] == content) continue;
                Blobs[i].Codec.Write(packer.Clear(), value, Blobs[i].At, false);
                if (into.Blobs[i] == null || !Util.Same(into.Blobs[i], packer.Span)) into.Blobs[i] = packer.Finish();
                into.Packed[i] = content;
            }
            return into;
        }

        /// <summary>Zeroes the fields that only another layout receives.</summary>
        public void ClearOthers(Value value, Layout other)
        {
            if (other == this) return;
            foreach (Part part in other.parts)
            {
                if (!Has(part.At)) value.Clear(part.At, part.Codec.Width);
            }
        }

        private bool Has(int at)
        {
            int low = 0, high = parts.Length;
            while (low < high)
            {
                int middle = (low + high) / 2;
                if (parts[middle].At < at) low = middle + 1;
                else high = middle;
            }
            return low < parts.Length && parts[low].At == at;
        }
    }

    /// <summary>
    /// A value as the server would send it. It is filled again and again, and keeps the blobs that have not changed.
    /// </summary>
    internal class Captured
    {
        public readonly List<long> Refs = new();
        public Layout? Layout;
        public int[] Row = Array.Empty<int>();
        public byte[][] Blobs = Array.Empty<byte[]>();

        /// <summary>The object that each blob was packed from.</summary>
        public object?[] Packed = Array.Empty<object?>();

        public void Reset(Layout layout)
        {
            Layout = layout;
            Row = new int[layout.Lanes.Length];
            Blobs = new byte[layout.Blobs.Length][];
            Packed = new object?[layout.Blobs.Length];
        }
    }
}
