#nullable enable
using System;

namespace Afterimage
{
    /// <summary>
    /// A kind of basis, with weights of its own. Sparse samples were sent only when extrapolation had failed.
    /// </summary>
    internal enum BasisClass { AfterJump, Single, SparsePair, Sparse, Pair, Short, Long, Full }

    /// <summary>What both ends know of an entity: its acknowledged samples, newest first.</summary>
    internal sealed class Basis
    {
        /// <summary>The most ticks that a basis counts between two samples.</summary>
        public const int MaxGap = 1 << 30;

        /// <summary>
        /// The lanes that follow the last row, so that any axis can be the first of four that are read at once.
        /// </summary>
        public const int Padding = 3;

        /// <summary>Sample n's row begins at Lanes[At[n]].</summary>
        public readonly int[] At = new int[EntityType.MaxBasis];

        /// <summary>The ticks from each sample to the one after it. After the newest comes the record.</summary>
        public readonly int[] Gaps = new int[EntityType.MaxBasis];

        public int[] Lanes = Array.Empty<int>();

        /// <summary>The ticks from the frame before the record's.</summary>
        public int FrameGap;

        public int Count;
        public BasisClass Class;
        private readonly int[] scratch;

        /// <summary>The width is that of the widest row.</summary>
        public Basis(int width) => scratch = new int[EntityType.MaxBasis * width + Padding];

        /// <summary>
        /// Keeps the samples that tell how the entity is moving now: those since it last rested or teleported.
        /// </summary>
        public void Settle(int[] row, int statusLane, bool onCourse)
        {
            int newest = Lanes[At[0] + statusLane];
            bool jumped = row[statusLane] >> 1 != newest >> 1;
            int count = 1;
            if (!jumped && (newest & 1) == 0)
            {
                while (count < Count && Lanes[At[count] + statusLane] == newest) count++;
            }
            if ((row[statusLane] & 1) != 0) Gaps[0] -= FrameGap; // it did not move in the last frame
            Count = count;
            Class = jumped ? BasisClass.AfterJump : ClassOf(count, onCourse);
        }

        /// <summary>Copies the rows, so that they can be changed.</summary>
        public void MoveToScratch(int width)
        {
            if (Lanes == scratch) return;
            for (int n = 0; n < Count; n++)
            {
                Array.Copy(Lanes, At[n], scratch, n * width, width);
                At[n] = n * width;
            }
            Lanes = scratch;
        }

        private static BasisClass ClassOf(int samples, bool onCourse)
        {
            if (samples == 1) return BasisClass.Single;
            if (onCourse) return samples == 2 ? BasisClass.SparsePair : BasisClass.Sparse;
            if (samples == 2) return BasisClass.Pair;
            if (samples <= 4) return BasisClass.Short;
            return samples < EntityType.MaxBasis ? BasisClass.Long : BasisClass.Full;
        }
    }
}
