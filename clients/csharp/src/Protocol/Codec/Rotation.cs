#nullable enable
using System;

namespace Afterimage
{
    /// <summary>
    /// A rounded quaternion is folded: it is stored as the index of its largest component, and the other three. A
    /// record names that index first. The other three are then a vector like any other, once the basis is folded the
    /// same way.
    /// </summary>
    internal static class FoldedRotations
    {
        /// <summary>
        /// Reads which component each rotation leaves out, into a row that holds the base, and folds the basis as the
        /// row is.
        /// </summary>
        public static void Read(SymbolDecoder symbols, Layout layout, int[] row, Basis basis)
        {
            foreach (Motion motion in layout.Motions)
            {
                if (!motion.Floats.IsFolded) continue;
                int lane = motion.Lane;
                if (symbols.Flag(1365)) row[lane] = (row[lane] + 1 + (int)symbols.Uniform(2)) & 3;
                if (IsFoldedAs(basis, lane, row[lane])) continue;
                basis.MoveToScratch(layout.MotionLanes);
                Refold(basis, lane, row[lane], motion.Floats.Reach);
            }
        }

        private static bool IsFoldedAs(Basis basis, int lane, int largest)
        {
            for (int n = 0; n < basis.Count; n++)
            {
                if (basis.Lanes[basis.At[n] + lane] != largest) return false;
            }
            return true;
        }

        /// <summary>Of q and -q, each sample takes the one nearer to the sample after it.</summary>
        private static void Refold(Basis basis, int lane, int largest, double reach)
        {
            Span<double> q = stackalloc double[4], newer = stackalloc double[4];
            newer[largest] = 1;
            for (int n = 0; n < basis.Count; n++)
            {
                int at = basis.At[n] + lane, was = basis.Lanes[at];
                double rest = 2 * reach * reach;
                for (int i = 0; i < 3; i++)
                {
                    double component = basis.Lanes[at + 1 + i];
                    q[i < was ? i : i + 1] = component;
                    rest -= component * component;
                }
                q[was] = Math.Floor(Math.Sqrt(Math.Max(rest, 0)) + 0.5);
                double dot = q[0] * newer[0] + q[1] * newer[1] + q[2] * newer[2] + q[3] * newer[3];
                for (int i = 0; i < 4; i++)
                {
                    newer[i] = dot < 0 ? -q[i] : q[i];
                    if (i != largest) basis.Lanes[++at] = (int)newer[i];
                }
            }
        }
    }
}
