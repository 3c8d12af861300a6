#nullable enable
using System.Diagnostics;
using System.Runtime.CompilerServices;
#if NET8_0_OR_GREATER
using System.Runtime.Intrinsics.X86;
#endif

namespace Afterimage
{
    /// <summary>
    /// Asks the processor for memory ahead of its use. A large world does not fit its caches, and waiting for one
    /// object at a time would be a third of a frame. A fetch changes only speed, whatever its address, so it does not
    /// matter if the object moves. Only .NET 8 has the instruction, and elsewhere the calls are compiled out.
    /// </summary>
    internal static class Prefetch
    {
        /// <summary>How many entities lie between fetching an object and reading what it refers to.</summary>
        public const int Ahead = 4;

        /// <summary>The name to make a caller conditional on.</summary>
        public const string Available = "NET8_0_OR_GREATER";

        public const int Line = 64;

        /// <summary>Where an array's items start.</summary>
        public const int Items = 16;

        /// <summary>Fetches some bytes of an object, which may be null.</summary>
        [Conditional(Available)]
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static void Bytes(object? of, int length = 1, int from = 0)
        {
#if NET8_0_OR_GREATER
            if (!Sse.IsSupported) return;
            unsafe
            {
                byte* start = (byte*)Unsafe.As<object?, nint>(ref of) + from;
                for (int at = 0; at < length - 1; at += Line) Sse.Prefetch0(start + at);
                Sse.Prefetch0(start + length - 1);
            }
#endif
        }
    }
}
