// This folder holds what every layer uses, and depends on none of them: these helpers, errors, JSON and bit packing.

#nullable enable
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Afterimage
{
    internal static class Util
    {
        /// <summary>Unlike Math.Clamp, it allows bounds that cross.</summary>
        public static double Clamp(double v, double low, double high) => v < low ? low : v > high ? high : v;

        /// <summary>A remainder that is never negative.</summary>
        public static long Mod(long v, long n) => ((v % n) + n) % n;

        public static int BitLength(long n)
        {
#if NET8_0_OR_GREATER
            return 64 - System.Numerics.BitOperations.LeadingZeroCount((ulong)n);
#else
            int length = 0;
            for (ulong rest = (ulong)n; rest != 0; rest >>= 1) length++;
            return length;
#endif
        }

        public static long Unzig(long n) => (n >> 1) ^ -(n & 1);

        public static uint Zig(int n) => (uint)((n << 1) ^ (n >> 31));

        public static double Round(double v) => Math.Round(v, MidpointRounding.AwayFromZero);

        /// <summary>
        /// Rounds a result to float32. C# lets a runtime compute with more precision, as Unity's Mono does, except at a
        /// cast.
        /// </summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static float F(float v) => (float)v;

        public static bool Same(List<long> a, List<long> b)
        {
            if (a.Count != b.Count) return false;
            for (int i = 0; i < a.Count; i++)
            {
                if (a[i] != b[i]) return false;
            }
            return true;
        }

        public static bool Same(ReadOnlySpan<byte> a, ReadOnlySpan<byte> b) => a.SequenceEqual(b);

        /// <summary>Replaces a list's items. AddRange allocates on Mono.</summary>
        public static void Assign<T>(this List<T> to, List<T> from)
        {
            to.Clear();
            foreach (T item in from) to.Add(item);
        }

        public static void Truncate<T>(this List<T> list, int count) => list.RemoveRange(count, list.Count - count);

        /// <summary>
        /// A Mono that was built with its own compiler, as Debian's is, lacks a ReadOnlySpan's indexer.
        /// </summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static byte At(this ReadOnlySpan<byte> bytes, int i) => MemoryMarshal.GetReference(bytes.Slice(i, 1));

        public static string ToText(ReadOnlySpan<byte> bytes) => Encoding.UTF8.GetString(bytes);

        /// <summary>Returns text as UTF-8, cut between characters if it takes more than the limit.</summary>
        public static ReadOnlySpan<byte> ToUtf8(string text, int limit = int.MaxValue)
        {
            byte[] bytes = Encoding.UTF8.GetBytes(text);
            int end = Math.Min(bytes.Length, limit);
            while (end < bytes.Length && (bytes[end] & 0xc0) == 0x80) end--;
            return bytes.AsSpan(0, end);
        }

        /// <summary>Milliseconds on a clock that never goes back.</summary>
        public static double Now() => Stopwatch.GetTimestamp() * (1000.0 / Stopwatch.Frequency);

        /// <summary>TimeSpan.FromMilliseconds rounds to whole ones on Mono.</summary>
        public static TimeSpan Duration(double ms) => new((long)Round(ms * TimeSpan.TicksPerMillisecond));
    }
}
