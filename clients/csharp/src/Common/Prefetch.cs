#nullable enable
using System.Runtime.CompilerServices;

namespace Afterimage
{
    /// <summary>
    /// A large world does not fit the processor's cache, and working on one entity at a time waits for each of its
    /// objects in turn. So a short loop first reads those of a batch, and the waits overlap.
    /// </summary>
    internal static class Prefetch
    {
        public const int Batch = 32;

        /// <summary>Keeps the compiler from dropping the reads that made a sum.</summary>
        [MethodImpl(MethodImplOptions.NoInlining)]
        public static long Use(long sum) => sum;
    }
}
