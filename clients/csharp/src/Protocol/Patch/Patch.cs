#nullable enable
using System;

namespace Afterimage
{
    /// <summary>
    /// Codes bytes as a change to a base, so that a small edit to a large blob stays small. A patch is the new length;
    /// how many bytes at the end are those at the end of the base; then runs of (bytes to keep, bytes to replace, those
    /// bytes) over the rest, where the base counts as padded with zeros. Apply undoes Make exactly.
    /// </summary>
    internal static class Patch
    {
        /// <summary>A new run costs two bytes, so shorter stretches of equal bytes are not worth one.</summary>
        private const int WorthKeeping = 3;

        /// <summary>Returns the patch that turns a base into a result.</summary>
        public static byte[] Make(byte[] result, byte[] baseline)
        {
            int most = result.Length == baseline.Length ? 0 : Math.Min(result.Length, baseline.Length), tail = 0;
            while (tail < most && result[result.Length - 1 - tail] == baseline[baseline.Length - 1 - tail]) tail++;
            Writer patch = new Writer().Varint(result.Length).Varint(tail);
            int length = result.Length - tail;
            int NextDifference(int at)
            {
                while (at < length && result[at] == (at < baseline.Length ? baseline[at] : 0)) at++;
                return at;
            }
            for (int done = 0, start = NextDifference(0); start < length;)
            {
                int end = start, next = start;
                while (next < length && next - end < WorthKeeping)
                {
                    end = next + 1;
                    next = NextDifference(end);
                }
                patch.Varint(start - done).Bytes(result.AsSpan(start, end - start));
                (done, start) = (end, next);
            }
            return patch.Finish();
        }

        public static byte[] Apply(byte[] baseline, ReadOnlySpan<byte> patch, int maxBytes)
        {
            var from = new Reader(patch);
            byte[] result = new byte[from.Varint(maxBytes)];
            int tail = (int)from.Varint(Math.Min(result.Length, baseline.Length)), end = result.Length - tail;
            Array.Copy(baseline, result, Math.Min(end, baseline.Length));
            Array.Copy(baseline, baseline.Length - tail, result, end, tail);
            for (int at = 0; from.BitsLeft > 0;)
            {
                at += (int)from.Varint(end - at);
                var run = from.Take(from.Varint(end - at));
                run.CopyTo(result.AsSpan(at));
                at += run.Length;
            }
            return result;
        }
    }
}
