// The arithmetic of drawing between samples. The server runs the same rules to learn what each client draws, so they
// must match Go's. A pose holds a layout's motions. A shift is the same size, and holds the difference between two
// poses, or that per tick; a rotation's shift is a rotation vector. Start at Between and Move, then read Trajectory.cs.

#nullable enable
using System;
using System.Runtime.CompilerServices;

namespace Afterimage
{
    internal static class Pose
    {
        /// <summary>
        /// Sets shift, which may be either pose, to the shortest way from one to the other, times a scale.
        /// </summary>
        public static void Between(Layout layout, double[] shift, double[] from, double[] to, double scale = 1)
        {
            foreach (Motion motion in layout.Motions)
            {
                int at = motion.Pose;
                if (motion.Floats.IsRotation) RotationBetween(shift, from, to, at, scale);
                else if (motion.Floats.IsAngle) shift[at] = FloatCodec.WrapAngle(to[at] - from[at]) * scale;
                else for (int i = at; i < at + motion.Floats.Dims; i++) shift[i] = (to[i] - from[i]) * scale;
            }
        }

        /// <summary>Sets result, which may be from itself, to from moved by an amount of a shift.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static void Move(Layout layout, double[] result, double[] from, double[] shift, double amount)
        {
            if (layout.HasRotations) MoveEach(layout, result, from, shift, amount);
            else for (int i = 0, end = layout.PoseLength; i < end; i++) result[i] = from[i] + shift[i] * amount;
        }

        private static void MoveEach(Layout layout, double[] result, double[] from, double[] shift, double amount)
        {
            foreach (Motion motion in layout.Motions)
            {
                int at = motion.Pose;
                if (motion.Floats.IsRotation) RotateBy(result, from, shift, at, amount);
                else for (int i = at, end = at + motion.Floats.Dims; i < end; i++)
                    {
                        result[i] = from[i] + shift[i] * amount;
                    }
            }
        }

        /// <summary>Returns how far apart the positions of two poses are.</summary>
        public static double Distance(Layout layout, double[] a, double[] b)
        {
            if (layout.Position is not Motion position) return 0;
            double squared = 0;
            for (int i = position.Pose; i < position.Pose + position.Floats.Dims; i++)
            {
                squared += (a[i] - b[i]) * (a[i] - b[i]);
            }
            return Math.Sqrt(squared);
        }

        public static bool Exceeds(Layout layout, double[] shift, double least)
        {
            for (int i = 0; i < layout.PoseLength; i++)
            {
                if (Math.Abs(shift[i]) > least) return true;
            }
            return false;
        }

        /// <summary>Copies one pose into another, and reports whether that changed it.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static bool Copy(Layout layout, double[] to, double[] from)
        {
            bool changed = false;
            for (int i = 0; i < layout.PoseLength; i++)
            {
                changed |= to[i] != from[i];
                to[i] = from[i];
            }
            return changed;
        }

        /// <summary>Copies the motions that both have from a pose of another layout of the type.</summary>
        public static void CopyMotions(Layout layout, double[] to, Layout other, double[] from)
        {
            foreach (Motion motion in layout.Motions)
            {
                foreach (Motion found in other.Motions)
                {
                    if (found.At == motion.At) Array.Copy(from, found.Pose, to, motion.Pose, motion.Floats.Dims);
                }
            }
        }

        private static void RotationBetween(double[] shift, double[] from, double[] to, int at, double scale)
        {
            Rotation d = Rotation.At(to, at) * Rotation.At(from, at).Conjugate;
            double sine = d.Axis.Length;
            double factor = sine < 1e-12 ? 0 : (d.W < 0 ? -2 : 2) * Math.Atan2(sine, Math.Abs(d.W)) * scale / sine;
            new Rotation(d.Axis * factor, 0).Write(shift, at);
        }

        private static void RotateBy(double[] result, double[] from, double[] by, int at, double amount)
        {
            Vector axis = Rotation.At(by, at).Axis;
            double angle = axis.Length, half = angle * amount / 2;
            var turn = new Rotation(axis * (angle == 0 ? 0 : Math.Sin(half) / angle), Math.Cos(half));
            (turn * Rotation.At(from, at)).Write(result, at);
        }
    }
}
