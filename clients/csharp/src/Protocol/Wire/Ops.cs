#nullable enable
using static Afterimage.Op;

namespace Afterimage
{
    /// <summary>What a packet holds for one slot.</summary>
    internal enum Op { Absent, Delta, OnCourse, Whole, Left, Destroyed, End, DeltaWithRefs, OnCourseWithRefs }

    internal static class Ops
    {
        public const int Unexpected = 0, Expected = 1, Arriving = 2;

        /// <summary>The last op of an order needs no flag.</summary>
        private const int Flags = 8;

        /// <summary>By situation, the ops from likely to unlikely.</summary>
        private static readonly Op[][] Orders = {
            new[] { OnCourse, Delta, Left, Whole, Destroyed, OnCourseWithRefs, DeltaWithRefs, End, Absent },
            new[] { Absent, OnCourse, Left, Whole, Destroyed, DeltaWithRefs, OnCourseWithRefs, End, Delta },
            new[] { Whole, Left, Destroyed, Absent, Delta, OnCourse, DeltaWithRefs, OnCourseWithRefs, End },
        };

        public static Op Read(Packet packet, int situation)
        {
            int rank = 0;
            while (rank < Flags && !packet.Flag(Prob.Ops + Flags * situation + rank)) rank++;
            return Orders[situation][rank];
        }
    }
}
